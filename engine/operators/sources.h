#pragma once

#include <vector>

#include "engine/execution/batch_store.h"
#include "engine/execution/operator.h"
#include "engine/logical/logical_plan.h"

namespace orrery {

[[nodiscard]] OperatorPtr MakeValues(ValuesNode node);
/// `rows` outlives the operator.
[[nodiscard]] OperatorPtr MakeStoredRows(const BatchStore& rows, Layout layout);

/// The rows of each input in turn. Their columns line up with `layout`.
[[nodiscard]] OperatorPtr MakeAppend(std::vector<OperatorPtr> inputs, Layout layout);

}  // namespace orrery
