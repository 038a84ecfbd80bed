#include "engine/bind/on_conflict.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/bind/bind_table.h"
#include "engine/bind/conflict_keys.h"
#include "engine/bind/merge_branches.h"
#include "engine/bind/row_policies.h"
#include "engine/bind/subqueries.h"
#include "engine/expression/analysis.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

class ConflictBinder {
 public:
  ConflictBinder(Binding& binding, const Environment& environment, const Table& table,
                 const ast::Insert& syntax, NewRows& rows)
      : binding_(binding),
        environment_(environment),
        stored_table_(table),
        table_(table.definition()),
        alias_(syntax.target.alias ? syntax.target.alias->text : table_.name),
        syntax_(*syntax.on_conflict),
        rows_(rows),
        is_dated_(table_.time_key && std::ranges::count(rows.columns, *table_.time_key) > 0) {}

  ConflictHandling Bind() && {
    const std::vector<ConflictKey> keys =
        ConflictKeys(binding_, table_, alias_, syntax_, is_dated_);
    if (syntax_.assignments.empty()) {
      SkipConflicts(keys);
    } else if (keys.front().is_primary && !binding_.context.rights.IsBoundByPolicies(table_)) {
      UpdateByPrimaryKey(keys.front());
    } else {
      UpdateByUniqueKey(keys.front());
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] FromRows StoredRows() const {
    binding_.CountRelation(syntax_.position);
    FromRows stored = RelationOfTable(binding_, stored_table_, alias_);
    if (is_dated_) {
      std::get<ScanNode>(stored.plan->node).versions = Versions::kAll;
    }
    return stored;
  }

  void JoinStoredRows(JoinKind kind, FromRows& stored, const ConflictKey& key) {
    ExpressionList old_row;
    for (const NamedValue& column : WholeRow(binding_, *FirstScan(*stored.plan))) {
      old_row.push_back(column.value);
    }
    const BoundConstraint old_key = key.formulas.For(old_row);
    const BoundConstraint new_key = key.formulas.For(rows_.row);
    ExpressionList conditions;
    for (std::size_t part = 0; part < new_key.key.size(); ++part) {
      const ExpressionPtr& left = new_key.key[part];
      const ExpressionPtr& right = old_key.key[part];
      conditions.push_back(key.nulls_are_equal
                               ? MakeNot(MakeIsDistinctFrom(left, right, binding_.expressions))
                               : MakeCompare(CompareOp::kEqual, left, right, binding_.expressions));
    }
    if (old_key.condition) {
      AddFilter(stored.plan, {old_key.condition});
      conditions.push_back(new_key.condition);
    }
    AddJoin(rows_.plan, kind, std::move(stored.plan), std::move(conditions));
  }

  /// Whether a new row's key can conflict at all.
  [[nodiscard]] ExpressionPtr IsContested(const ConflictKey& key) const {
    const BoundConstraint new_key = key.formulas.For(rows_.row);
    ExpressionList terms;
    if (new_key.condition) {
      terms.push_back(MakeIsTruth(new_key.condition, true));
    }
    for (const ExpressionPtr& part : new_key.key) {
      if (!key.nulls_are_equal) {
        terms.push_back(MakeNot(MakeIsNull(part)));
      }
    }
    return MakeAnd(std::move(terms));
  }

  /// Of the new rows that share a key, the first stays.
  void SkipConflicts(const std::vector<ConflictKey>& keys) {
    if (keys.empty()) {
      return;
    }
    std::vector<SortKey> arrival;
    if (keys.size() > 1 || !keys.front().is_primary) {
      // Only the join to a primary key keeps the order of the rows.
      arrival.push_back({binding_.columns.Add("row_number", kBigIntType)});
      const WindowCall call{arrival[0].id, Aggregate{.name = "row_number", .type = kBigIntType}};
      rows_.plan = MakePlan(WindowNode{{}, {}, {call}}, std::move(rows_.plan));
    }
    for (const ConflictKey& key : keys) {
      FromRows stored = StoredRows();
      JoinStoredRows(JoinKind::kAnti, stored, key);
    }
    if (keys.size() == 1) {
      ExpressionList partition = keys.front().formulas.For(rows_.row).key;
      if (!arrival.empty()) {
        partition.push_back(
            MakeCase({{MakeNot(IsContested(keys.front())), binding_.Read(arrival[0].id)}}, nullptr,
                     binding_.expressions));
      }
      Layout ids = AddColumns(binding_, rows_.plan, partition);
      AddLimitPerPartition(binding_, rows_.plan, std::move(ids), arrival, {.count = 1});
    } else {
      // A row that loses one key claims none of its others, so the writer must go row by row.
      for (const ConflictKey& key : keys) {
        result_.leading_outputs.push_back(IsContested(key));
        std::ranges::move(key.formulas.For(rows_.row).key,
                          std::back_inserter(result_.leading_outputs));
        result_.contested_key_sizes.push_back(key.formulas.key.size());
      }
    }
    if (!arrival.empty()) {
      rows_.plan = MakePlan(SortNode{arrival}, std::move(rows_.plan));
    }
  }

  /// What DO UPDATE sees: the stored row, and the new one as `excluded`.
  Scope ScopeOfUpdate(FromRows& stored) {
    Range& excluded = stored.names.ranges.emplace_back(Range{"excluded"});
    for (std::size_t column = 0; column < rows_.row.size(); ++column) {
      if (binding_.context.rights.MaySee(table_, column)) {
        excluded.columns.push_back({table_.columns[column].name, rows_.row[column]});
      }
    }
    return {&stored.names, {&rows_.plan}, environment_};
  }

  void UpdateByPrimaryKey(const ConflictKey& key) {
    FromRows stored = StoredRows();
    const std::vector<NamedValue> old_row = WholeRow(binding_, *FirstScan(*stored.plan));
    JoinStoredRows(JoinKind::kLeft, stored, key);
    const ExpressionPtr is_new = MakeIsNull(old_row[table_.primary_key[0]].value);
    const Scope scope = ScopeOfUpdate(stored);
    const ExpressionList assigned =
        BindAssignments({binding_, scope, "SET"}, table_, syntax_.assignments, old_row);
    if (syntax_.where) {
      ApplyCondition(binding_, rows_.plan,
                     MakeOr({is_new, BindCondition({binding_, scope, "WHERE"}, *syntax_.where)}));
    }

    result_.upsert = true;
    rows_.columns.clear();
    for (std::size_t column = 0; column < old_row.size(); ++column) {
      const ExpressionPtr proposed = rows_.row[column];
      const ExpressionPtr& updated = assigned[column] ? assigned[column] : old_row[column].value;
      const bool in_key = std::ranges::count(table_.primary_key, column) > 0;
      if ((in_key || column == table_.time_key) && !SameExpression(*updated, *proposed) &&
          !SameExpression(*updated, *old_row[column].value)) {
        Refuse(syntax_.position,
               fmt::format("Changing the key column \"{}\" in DO UPDATE", old_row[column].name));
      }
      if (column != table_.time_key || is_dated_) {
        rows_.row[column] = MakeCast(MakeCase({{is_new, proposed}}, updated, binding_.expressions),
                                     proposed->type, binding_.expressions);
        rows_.columns.push_back(column);
      }
    }
  }

  /// Also under policies, where a hidden row must be a duplicate and not be replaced.
  void UpdateByUniqueKey(const ConflictKey& key) {
    FromRows stored = StoredRows();
    const ChangedTable changed(binding_, stored);
    HideRows(binding_, stored.plan);
    result_.stored_row = changed.old_row();
    JoinStoredRows(JoinKind::kLeft, stored, key);
    const Scope scope = ScopeOfUpdate(stored);
    std::vector<std::size_t> assigned;
    const std::vector<MergeBranch> branches = {
        {changed.is_missing(), table_.time_key ? RowAction::kInsertUndated : RowAction::kInsert,
         rows_.row},
        {syntax_.where ? BindCondition({binding_, scope, "WHERE"}, *syntax_.where) : MakeAnd({}),
         RowAction::kUpdate, changed.BindUpdatedRow(scope, syntax_.assignments, assigned)}};
    MergeStatement& merge = result_.merge.emplace(MergeStatementOf(binding_, changed, branches));
    merge.command = "INSERT";
    merge.assigned = std::move(assigned);

    ExpressionList outputs = ChooseBranches(binding_, rows_.plan, changed, branches);
    const auto row = outputs.end() - static_cast<std::ptrdiff_t>(rows_.row.size());
    rows_.row.assign(row, outputs.end());
    result_.leading_outputs.assign(outputs.begin(), row);
    rows_.columns.resize(rows_.row.size());
    std::iota(rows_.columns.begin(), rows_.columns.end(), 0);
  }

  Binding& binding_;
  const Environment& environment_;
  const Table& stored_table_;
  const TableDefinition& table_;
  const std::string alias_;
  const ast::OnConflict& syntax_;
  NewRows& rows_;
  /// The rows bring their time key.
  const bool is_dated_;
  ConflictHandling result_;
};

}  // namespace

ConflictHandling BindOnConflict(Binding& binding, const Environment& environment,
                                const Table& table, const ast::Insert& syntax, NewRows& rows) {
  return ConflictBinder(binding, environment, table, syntax, rows).Bind();
}

}  // namespace orrery::binder
