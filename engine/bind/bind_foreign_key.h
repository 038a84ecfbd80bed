#pragma once

#include "engine/parse/ast.h"
#include "storage/table/snapshot.h"

namespace orrery::binder {

/// A foreign key of `table`, which is being created and already has its other keys.
[[nodiscard]] ForeignKey BindForeignKey(const Snapshot& snapshot, const TableDefinition& table,
                                        const ast::ForeignKey& syntax);

}  // namespace orrery::binder
