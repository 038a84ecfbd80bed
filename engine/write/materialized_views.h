#pragma once

#include <vector>

#include "engine/bind/bind.h"
#include "storage/rollups/rollup_store.h"

// A materialized view is read as any view is. The rollup that it declares then serves the query.

namespace orrery {

/// For binding stored text, which has rights of its own.
[[nodiscard]] BindContext ContextOfDefinitions(const Snapshot& snapshot);

/// Throws: kUnsupported, naming what makes its query no star aggregate.
[[nodiscard]] RollupDefinition RollupOfView(const ViewDefinition& view, const Snapshot& snapshot);

/// It leaves out the views that later changes have made something else.
[[nodiscard]] std::vector<DeclaredRollup> DeclaredRollups(const Snapshot& snapshot,
                                                          const TaskContext& task);

}  // namespace orrery
