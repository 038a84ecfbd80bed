#pragma once

#include <cstddef>
#include <span>

#include "runtime/task_context.h"
#include "storage/state/database_state.h"

namespace orrery {

/// Renumbers the keys and texts of a plain dimension's first rows in the order of its hierarchy, in
/// its key spaces and in `pieces`, which stay in their order. It does nothing if that gains
/// nothing, if memory is short, or if anyone else may have seen an ordinal.
///
/// The caller holds `lease_count` leases on the dimension's keys, and has used only that of
/// `pieces`.
void OrderFirstRows(const TableLayout& layout, std::span<Batch> pieces, std::size_t lease_count,
                    const DatabaseState& state, const TaskContext& context);

}  // namespace orrery
