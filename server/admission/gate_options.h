#pragma once

#include <cstddef>
#include <cstdint>

namespace orrery {

struct GateOptions {
  std::size_t max_running = 64;
  std::size_t max_queued = 512;
  /// A call whose client neither sends nor reads for this long is cancelled.
  std::uint32_t stall_timeout_seconds = 3600;
  /// A request that takes this long is logged as a warning.
  std::uint32_t slow_query_ms = 1000;
};

}  // namespace orrery
