#pragma once

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

[[nodiscard]] Statement BindCreateTable(Binding& binding, const ast::CreateTable& syntax);

/// The type of a column that is declared as `type`: an oid is stored as a bigint, and a name as
/// text.
[[nodiscard]] Type StoredType(Type type, std::size_t position);

/// Checks that `table` has room for the column, and no other of its name.
[[nodiscard]] ColumnDefinition BindNewColumn(Binding& binding, const TableDefinition& table,
                                             const ast::ColumnDeclaration& syntax);

}  // namespace orrery::binder
