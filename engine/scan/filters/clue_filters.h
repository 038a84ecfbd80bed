#pragma once

#include <optional>

#include "engine/scan/filters/filter.h"

// Filters that spare a block without codes from being decoded.

namespace orrery::scan {

/// For an equality or an IN list on a column: the values that it leaves.
[[nodiscard]] std::optional<Column> ValuesNamedBy(const Expression& condition);

/// Drops each block whose own filter rules out all the values that `condition` names, and keeps
/// every row of the others. Null if no block is likely to have a filter that helps.
[[nodiscard]] FilterPtr MakeLookupFilter(const Extent& extent, const Expression& condition);

/// `exact` tests `condition`. If that compares or searches text, the result shows it only the rows
/// that a search of the coded text leaves in doubt.
[[nodiscard]] FilterPtr WithTextClue(const Extent& extent, const Expression& condition,
                                     FilterPtr exact);

}  // namespace orrery::scan
