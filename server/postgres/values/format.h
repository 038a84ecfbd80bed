#pragma once

#include <cstdint>

namespace orrery::postgres {

/// How a value travels. The numbers are the protocol's.
enum class Format : std::int16_t { kText = 0, kBinary = 1 };

}  // namespace orrery::postgres
