#pragma once

#include <cstdint>

namespace orrery {

/// All but the first are for tests: every shape is learned at first sight, whatever it costs, and
/// pieces have a few blocks.
enum class RollupMode : std::uint8_t {
  kNormal,
  kForced,
  /// The background does nothing, so stale pieces stay until a request has them built.
  kFrozen,
};

}  // namespace orrery
