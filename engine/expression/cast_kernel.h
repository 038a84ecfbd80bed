#pragma once

#include <absl/time/time.h>

#include "proto/types/column.h"

namespace orrery {

/// Between numbers, and between dates and timestamps in UTC. Throws: kBadValue out of range.
[[nodiscard]] Column Convert(const Column& column, Type type);
/// Whether `Convert` succeeds for every value of `from`.
[[nodiscard]] bool AlwaysConverts(Type from, Type to);

/// Each value as results show it.
[[nodiscard]] Column FormatColumn(const Column& column, absl::TimeZone zone);
/// Throws: kBadValue, naming the text.
[[nodiscard]] Column ParseColumn(const Column& texts, Type type, absl::TimeZone zone);

}  // namespace orrery
