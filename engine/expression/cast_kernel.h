#pragma once

#include "proto/types/column.h"
#include "proto/types/value_text.h"

namespace orrery {

enum class OutOfRange { kError, kNull };

/// Between numbers, and between dates and timestamps in UTC. Throws: kBadValue out of range.
[[nodiscard]] Column Convert(const Column& column, Type type,
                             OutOfRange out_of_range = OutOfRange::kError);
/// Whether `Convert` succeeds for every value of `from`.
[[nodiscard]] bool AlwaysConverts(Type from, Type to);
/// Whether an array has the same bytes after its elements are converted.
[[nodiscard]] bool KeepsElementBytes(Type from, Type to);

}  // namespace orrery
