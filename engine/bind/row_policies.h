#pragma once

#include <vector>

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

// Puts the policies that bind a limited caller into its plans. Nothing changes for other callers.

namespace orrery::binder {

/// A row must pass the policies of each.
using Commands = std::vector<Privilege>;

/// See `FilterNode::is_fence`.
void AddFence(PlanPtr& plan);

/// Requires: `rows` is a scan. Leaves the rows that USING lets the caller have.
void HideRows(Binding& binding, PlanPtr& rows, const Commands& commands = {Privilege::kSelect});

enum class RowAge { kStored, kNew };

/// Fails the statement on a row of `plan` that meets `when`, which may be null, and that the
/// policies refuse. `row` has a value for each of the table's columns, and is made to read what was
/// checked.
void CheckRows(Binding& binding, PlanPtr& plan, const Table& table, ExpressionList& row, RowAge age,
               const Commands& commands, const ExpressionPtr& when = nullptr);

/// A condition on the columns of `scan`, which `rows` gives. `called` names the table in it.
[[nodiscard]] ExpressionPtr BindRowCondition(Binding& binding, PlanPtr& rows, ScanNode& scan,
                                             const QualifiedName& called, const ast::Expr& syntax);
/// The same for one of the table's policies. Errors have no position.
[[nodiscard]] ExpressionPtr BindPolicy(Binding& binding, PlanPtr& rows, ScanNode& scan,
                                       const ViewDefinition& condition);

}  // namespace orrery::binder
