#pragma once

#include <vector>

#include "engine/logical/logical_plan.h"

namespace orrery::planning {

/// Makes each key that is a CASE of constant texts give the number of its text instead. Returns
/// the original keys in terms of the new ones, or nothing if none has changed.
[[nodiscard]] std::vector<NamedExpression> NumberLabels(std::vector<NamedExpression>& groups,
                                                        ColumnRegistry& columns);

}  // namespace orrery::planning
