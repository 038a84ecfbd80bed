#pragma once

#include "proto/types/column.h"
#include "proto/types/value_text.h"

namespace orrery {

/// Between numbers, and between dates and timestamps in UTC. Throws: kBadValue out of range.
[[nodiscard]] Column Convert(const Column& column, Type type);
/// Whether `Convert` succeeds for every value of `from`.
[[nodiscard]] bool AlwaysConverts(Type from, Type to);

}  // namespace orrery
