#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/join_graph.h"
#include "engine/plan/key_join.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

// In a smaller dimension, more filters would cost more than they spare.
constexpr std::uint64_t kMinRowsForColumnTests = 16'384;

/// Whether a test of this column skips blocks of the input's table.
bool LeadsStoredOrder(const JoinInput& input, ColumnId id) {
  const ScanNode& scan = input.star->tables.front().scan;
  const std::vector<std::size_t> order = StoredOrder(*scan.table);
  return !order.empty() && TableColumnOf(scan, id) == order.front();
}

/// Given `from = to`, the plain tests of `from` as tests of `to`.
Conditions TestsAcross(const Conditions& known, const Expression& from, const ExpressionPtr& to) {
  const ColumnSet column(Layout{from.column});
  Conditions tests;
  for (const ExpressionPtr& condition : known) {
    if (IsPlainTest(*condition) && column.Covers(condition)) {
      tests.push_back(Substitute(condition, {{from.column, to}}));
    }
  }
  return tests;
}

/// What an OR implies for single text columns of a dimension. Such a test is made once for each
/// value, and leaves few rows whose text must be read for the OR itself.
Conditions TestsOfSingleColumns(const ExpressionPtr& condition, const ScanNode& scan) {
  Conditions tests;
  const TableDefinition& table = scan.table->definition();
  if (condition->kind != ExpressionKind::kOr || !table.is_resident() ||
      scan.table->row_count() < kMinRowsForColumnTests) {
    return tests;
  }
  for (const auto& [column, id] : scan.columns) {
    const bool has_codes =
        column < table.columns.size() && scan.table->key_space(column) != nullptr;
    if (ExpressionPtr test = has_codes ? ImpliedTest(condition, ColumnSet(Layout{id})) : nullptr) {
      tests.push_back(std::move(test));
    }
  }
  return tests;
}

Conditions DerivedFor(const JoinInput& input, const Conditions& known) {
  const ColumnSet columns(input.Columns());
  const Conditions own = Conjuncts(input.join.condition);
  const ScanNode& scan = input.star->tables.front().scan;
  Conditions derived;
  for (const ExpressionPtr& filter : input.star->filters) {
    AppendConditions(TestsOfSingleColumns(filter, scan), derived);
  }
  for (const ExpressionPtr& condition : input.join.kind == JoinKind::kInner ? known : own) {
    AppendConditions(TestsOfSingleColumns(condition, scan), derived);
    if (ExpressionPtr implied = ImpliedTest(condition, columns)) {
      derived.push_back(std::move(implied));
    }
    for (std::size_t side = 0; side < 2 && IsColumnEquality(*condition); ++side) {
      const ExpressionPtr& to = condition->arguments[side];
      const Expression& from = *condition->arguments[1 - side];
      if (LeadsStoredOrder(input, to->column) && !columns.Has(from.column)) {
        AppendConditions(TestsAcross(known, from, to), derived);
      }
    }
  }
  return derived;
}

}  // namespace

void DeriveFilters(JoinGraph& graph) {
  const Conditions known = graph.conditions;
  for (JoinInput& input : graph.inputs) {
    if (input.star) {
      AppendConditions(DerivedFor(input, known), input.join.kind == JoinKind::kInner
                                                     ? graph.conditions
                                                     : input.star->filters);
    }
  }
}

void FindAntiJoins(JoinGraph& graph, const ColumnSet& needed) {
  for (JoinInput& input : graph.inputs) {
    if (input.join.kind != JoinKind::kLeft) {
      continue;
    }
    const ColumnSet own(input.Columns());
    Conditions others = graph.conditions;
    const Conditions unmatched = TakeIf(others, [&](const ExpressionPtr& condition) {
      return condition->kind == ExpressionKind::kIsNull &&
             condition->arguments[0]->kind == ExpressionKind::kColumn && own.Covers(condition) &&
             RejectsNulls(Conjuncts(input.join.condition), ColumnSet(ColumnsOf(*condition)));
    });
    ColumnSet read = needed;
    read.AddReadBy(others);
    for (const JoinInput& other : graph.inputs) {
      if (&other != &input) {
        read.AddReadBy(other.join.condition);
        read.AddReadBy(other.join.membership);
      }
    }
    if (!unmatched.empty() && !read.HasAny(input.Columns())) {
      input.join.kind = JoinKind::kAnti;
      graph.conditions = std::move(others);
    }
  }
}

std::vector<Layout> EqualColumns(const JoinGraph& graph) {
  std::vector<Layout> sets;
  for (const ExpressionPtr& condition : graph.conditions) {
    if (!IsColumnEquality(*condition)) {
      continue;
    }
    const ColumnSet pair(ColumnsOf(*condition));
    Layout joined = ColumnsOf(*condition);
    std::erase_if(sets, [&](const Layout& set) {
      const bool overlaps = pair.HasAny(set);
      if (overlaps) {
        joined.insert(joined.end(), set.begin(), set.end());
      }
      return overlaps;
    });
    sets.push_back(std::move(joined));
  }
  return sets;
}

}  // namespace orrery::planning
