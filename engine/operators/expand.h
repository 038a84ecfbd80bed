#pragma once

#include <optional>

#include "engine/execution/operator.h"
#include "engine/logical/column_set.h"
#include "engine/logical/logical_plan.h"

namespace orrery {

/// Of its input's columns it repeats only those that are `needed`.
[[nodiscard]] OperatorPtr MakeExpand(OperatorPtr input, ExpandNode node, const ColumnSet& needed);
/// The same over one row of no columns. Workers share a long series.
[[nodiscard]] OperatorPtr MakeExpandOnce(ExpandNode node);
/// Into how many morsels that cuts its rows.
[[nodiscard]] std::size_t SharesOfSet(const ExpandNode& node);

/// How many rows each row of the input becomes, if the calls can tell that from constants.
[[nodiscard]] std::optional<SetLength> LengthOfSets(const ExpandNode& node);

}  // namespace orrery
