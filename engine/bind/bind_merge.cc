#include "engine/bind/bind_merge.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/bind/bind_insert.h"
#include "engine/bind/bind_values.h"
#include "engine/bind/branches.h"
#include "engine/bind/merge_branches.h"
#include "engine/bind/privileges.h"
#include "engine/bind/row_policies.h"
#include "engine/bind/subqueries.h"
#include "engine/bind/written_rows.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/sql_limits.h"

namespace orrery::binder {
namespace {

using MergeAction = ast::MergeClause::Action;

void CheckMergeClauses(const BindContext& context, const ast::Merge& syntax) {
  if (syntax.clauses.size() > kMaxMergeClauses) {
    Reject(syntax.clauses.back().position, "MERGE has more than {} WHEN clauses.",
           kMaxMergeClauses);
  }
  std::set<bool> exhausted;
  for (const ast::MergeClause& clause : syntax.clauses) {
    if (exhausted.contains(clause.matched)) {
      Reject(clause.position, "No row can reach this clause: an earlier WHEN {}MATCHED has no AND.",
             clause.matched ? "" : "NOT ");
    }
    if (!clause.condition) {
      exhausted.insert(clause.matched);
    }
    if (clause.action == MergeAction::kDelete) {
      CheckCanDelete(context, syntax.target);
    }
  }
}

MergeBranch BindMergeInsert(Binding& binding, const Scope& source, const TableDefinition& table,
                            const ast::MergeClause& syntax, ExpressionPtr condition) {
  const std::vector<std::size_t> columns = FilledColumns(
      binding.context.rights, table, syntax.columns, syntax.values.size(), syntax.position);
  ExpressionList values;
  for (const std::size_t column : columns) {
    values.push_back(BindStoredValue({binding, source, "VALUES"}, syntax.values[values.size()],
                                     table.columns[column]));
  }
  return InsertingBranch(binding, std::move(condition), table, columns, values);
}

}  // namespace

MergeStatement BindMerge(Binding& binding, const ast::Merge& syntax) {
  CheckMergeClauses(binding.context, syntax);
  WithClause with(syntax.with, {});
  FromRows target = BindTarget(binding, syntax.target);
  ChangedTable table(binding, target);
  RequirePrivilege(binding.context.rights, Privilege::kSelect, table.definition(),
                   syntax.target.table.name.position);
  HideRows(binding, target.plan);
  FromRows source = BindFrom(binding, with.environment(), {&syntax.source, 1});
  const VisibleNames source_names = source.names;
  const bool inserts =
      std::ranges::count(syntax.clauses, MergeAction::kInsert, &ast::MergeClause::action) > 0;
  FromRows rows = JoinRelations(binding, with.environment(), std::move(source), std::move(target),
                                {.kind = inserts ? ast::Join::Kind::kLeft : ast::Join::Kind::kInner,
                                 .condition = syntax.condition},
                                syntax.source.position);
  table.IncludeAllVersionsIfDated(syntax.target);

  const ExpressionPtr is_unmatched = table.is_missing();
  std::vector<MergeBranch> branches;
  std::vector<std::size_t> assigned;
  for (const ast::MergeClause& clause : syntax.clauses) {
    const Scope scope{
        clause.matched ? &rows.names : &source_names, {&rows.plan}, with.environment()};
    ExpressionPtr condition = clause.matched ? MakeNot(is_unmatched) : is_unmatched;
    if (clause.condition) {
      // Not AND, which may compute its terms in any order.
      const ExpressionPtr written = BindCondition({binding, scope, "WHEN"}, *clause.condition);
      Branches(binding, Branches::Kind::kChoices).Reach(*written, condition);
      condition = MakeCase({{condition, written}}, nullptr, binding.expressions);
    }
    if (clause.action == MergeAction::kInsert) {
      branches.push_back(BindMergeInsert(binding, scope, table.definition(), clause, condition));
    } else if (clause.action == MergeAction::kUpdate) {
      table.RequirePrivilege(Privilege::kUpdate, clause.position);
      branches.push_back({condition, RowAction::kUpdate,
                          table.BindUpdatedRow(scope, clause.assignments, assigned)});
    } else if (clause.action == MergeAction::kDelete) {
      table.RequirePrivilege(Privilege::kDelete, clause.position);
      branches.push_back({condition, RowAction::kDelete});
    } else {
      branches.push_back({condition});
    }
  }
  MergeStatement merge = MergeStatementOf(binding, table, branches);
  merge.assigned = std::move(assigned);
  ExpressionList outputs = ChooseBranches(binding, rows.plan, table, branches);
  const auto new_row = std::span(outputs).last(table.definition().visible_column_count());
  ExpressionList checked(new_row.begin(), new_row.end());
  CheckMergedRows(binding, rows.plan, table.table(), merge, outputs.front(), table.old_row(),
                  checked, /*reads_new_rows=*/false);
  std::ranges::copy(checked, new_row.begin());
  merge.rows = FinishWrittenRows(binding, with, std::move(rows.plan), outputs);
  return merge;
}

}  // namespace orrery::binder
