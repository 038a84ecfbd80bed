#pragma once

#include <cstdint>

#include "proto/types/type.h"

namespace orrery::postgres {

/// PostgreSQL counts from 2000, and Orrery from 1970.
inline constexpr std::int64_t kEpochDays = 10'957;
inline constexpr std::int64_t kEpochMicros = kEpochDays * kMicrosPerDay;

/// The byte before the text of a jsonb.
inline constexpr char kJsonbVersion = 1;

}  // namespace orrery::postgres
