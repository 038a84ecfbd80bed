#pragma once

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

[[nodiscard]] Statement BindCreateTable(Binding& binding, const ast::CreateTable& syntax);

/// Checks that `table` has room for the column, and no other of its name.
[[nodiscard]] ColumnDefinition BindNewColumn(Binding& binding, const TableDefinition& table,
                                             const ast::ColumnDeclaration& syntax);

}  // namespace orrery::binder
