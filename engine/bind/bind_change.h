#pragma once

#include <span>

#include "engine/bind/bind_expression.h"

// UPDATE and DELETE.

namespace orrery::binder {

[[nodiscard]] UpdateStatement BindUpdate(Binding& binding, const ast::Update& syntax);
[[nodiscard]] DeleteStatement BindDelete(Binding& binding, const ast::Delete& syntax);

/// For each visible column, the value that SET gives it, or null.
[[nodiscard]] ExpressionList BindAssignments(const Clause& clause, const TableDefinition& table,
                                             std::span<const ast::Assignment> assignments);

}  // namespace orrery::binder
