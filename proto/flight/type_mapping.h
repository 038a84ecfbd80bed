#pragma once

#include <cstdint>
#include <limits>

#include "proto/flight/arrow_field.h"
#include "proto/types/batch.h"

namespace orrery::flight {

/// Arrow has no infinite times, so `infinity` and `-infinity` travel as plus and minus these.
inline constexpr std::int64_t kArrowInfiniteTimestamp = std::numeric_limits<std::int64_t>::max();
inline constexpr std::int64_t kArrowInfiniteDate = std::numeric_limits<std::int32_t>::max();

enum class ResultTypes {
  kExact,
  /// For clients that read few types: numerics are doubles, dates and times are nanoseconds.
  kSimple,
};

/// With the column metadata that Flight SQL defines.
[[nodiscard]] ArrowField ToArrow(const Field& field, ResultTypes types = ResultTypes::kExact);
[[nodiscard]] ArrowSchema ToArrow(const Schema& schema, ResultTypes types = ResultTypes::kExact);

/// The narrowest SQL type that holds the field's values. Throws: kUnsupported, naming the field.
[[nodiscard]] Type SqlTypeOf(const ArrowField& field);

}  // namespace orrery::flight
