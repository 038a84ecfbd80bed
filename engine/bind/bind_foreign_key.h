#pragma once

#include <span>
#include <string>

#include "engine/bind/bind.h"
#include "engine/parse/ast.h"
#include "storage/table/snapshot.h"

namespace orrery::binder {

/// Whether a column of the one type can be a foreign key to one of the other.
[[nodiscard]] bool CanReference(Type column, Type key);

/// Gives `table`, which already has its primary key, more foreign keys. A time
/// column that it lacks is looked for in the tables that its other keys reference, and first in
/// `parent`, unless that is 0.
void BindForeignKeys(const BindContext& context, std::span<const ast::ForeignKey> syntax,
                     TableId parent, TableDefinition& table);

/// Does nothing if `syntax` has none.
void SetPrimaryKey(const ast::TableElements& syntax, TableDefinition& table);

/// Refuses ON DELETE CASCADE except to the parent. `syntax` is of the table's last foreign keys.
void CheckCascades(std::span<const ast::ForeignKey> syntax, const TableDefinition& table);

/// As a foreign key may name it: `at`, or for a header's column the path `order_id.at`. Empty if
/// the key has no time.
[[nodiscard]] std::string TimeColumnName(const Snapshot& snapshot, const TableDefinition& table,
                                         const ForeignKey& key);

}  // namespace orrery::binder
