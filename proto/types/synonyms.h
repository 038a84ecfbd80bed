#pragma once

#include <string>
#include <string_view>

#include "proto/types/column.h"

// Some equal values are shown differently: `1 day` and `24 hours`, or jsonb's `1.0` and `1.00`. An
// interval keeps the difference in its low word. The other types with synonyms keep it in *idle
// runs*: bytes between two of `kIdleMark`, which they use for nothing else. Whatever compares,
// hashes or sorts values must leave both out.

namespace orrery {

inline constexpr char kIdleMark = '\xFF';

/// `bytes` if they have no idle run, and otherwise a view of `scratch`.
[[nodiscard]] std::string_view WithoutIdleRuns(std::string_view bytes, std::string& scratch);
[[nodiscard]] int CompareWithoutIdleRuns(std::string_view left, std::string_view right);

/// A column whose physical values compare as those of `column` do in SQL. It is not for showing.
[[nodiscard]] Column ComparedValues(const Column& column);

}  // namespace orrery
