#pragma once

#include <cstdint>
#include <span>

#include "engine/logical/logical_plan.h"
#include "storage/rollups/rollup_store.h"

namespace orrery {

/// The rollup that serves a materialized view's query. `for_another` is that query as bound for
/// another user at another time.
/// Throws: kUnsupported, naming what makes the query no star aggregate.
[[nodiscard]] RollupDefinition DefineRollup(Query view_query, Query for_another);

/// See `RollupComputer`. These give the rows sorted by their groups.
void ComputePiece(const RollupDefinition& definition, std::span<const Table* const> tables,
                  std::int64_t now, const TaskContext& context, const RollupRowSink& sink);
void MergePieces(const RollupDefinition& definition, const Table& rows, const TaskContext& context,
                 const RollupRowSink& sink);

}  // namespace orrery
