#include "engine/plan/join_relations.h"

#include <algorithm>
#include <utility>

#include "engine/operators/join_keys.h"
#include "engine/operators/merge_join.h"
#include "engine/operators/rounds.h"
#include "engine/plan/key_join.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

Layout JoinOutput(const Layout& left, const Layout& right, const JoinNode& node,
                  const ColumnSet& needed) {
  Layout output = left;
  if (node.kind == JoinKind::kMark) {
    output.push_back(node.mark);
  } else if (node.kind != JoinKind::kSemi && node.kind != JoinKind::kAnti) {
    output.insert(output.end(), right.begin(), right.end());
  }
  return needed.Among(std::move(output));
}

/// Whether the relation is a star whose rows are stored in the order of `key`.
bool IsStoredBy(const Relation& relation, const Expression& key) {
  if (!relation.star || !relation.subqueries.empty() || key.kind != ExpressionKind::kColumn) {
    return false;
  }
  const std::vector<StarTable>& tables = relation.star->tables;
  const std::vector<std::size_t> order = StoredOrder(*tables.front().scan.table);
  if (order.empty()) {
    return false;
  }
  // A table that every row must join by that column repeats it as its primary key.
  const auto repeats_it = [&](const StarTable& table) {
    return table.required && table.parent == 0 && table.key.front() == order.front() &&
           TableColumnOf(table.scan, key.column) == table.scan.table->definition().primary_key[0];
  };
  return TableColumnOf(tables.front().scan, key.column) == order.front() ||
         std::any_of(tables.begin() + 1, tables.end(), repeats_it);
}

/// Whether the held side keeps so few of its rows that their keys should filter the other's scan. A
/// merge would read all of that.
bool IsWorthSieving(const SizedRelation& held, const SizedRelation& streamed,
                    const TaskContext& task) {
  constexpr double kMinStreamedRows = 32'768;
  constexpr double kMaxHeldShare = 0.2;
  constexpr double kBytesPerHeldRow = 1024;
  return held.relation.star && streamed.rows >= kMinStreamedRows &&
         held.rows <
             kMaxHeldShare *
                 static_cast<double>(held.relation.star->tables.front().scan.table->row_count()) &&
         held.rows * kBytesPerHeldRow < static_cast<double>(task.memory.free_bytes());
}

MergeInput MergeInputOf(StarQuery star, ColumnId key, const ColumnSet& read,
                        const TaskContext& task) {
  const Table* table = star.tables.front().scan.table;
  Layout layout = read.Among(ColumnsOf(star));
  auto list = [trimmed = TrimStar(std::move(star), read), layout,
               task](const std::vector<ExpressionPtr>& tests) {
    StarQuery narrowed = trimmed;
    narrowed.filters.insert(narrowed.filters.end(), tests.begin(), tests.end());
    return MakeStarListing(std::move(narrowed), layout, task);
  };
  return {table, std::move(list), std::move(layout), StoredOrder(*table).front(), key};
}

/// A join of which a side changes with each round of a recursion. Where it can, it holds the other
/// side, once for all rounds.
OperatorPtr JoinInRounds(OperatorPtr left, OperatorPtr right, JoinSpec spec,
                         const TaskContext& task) {
  const JoinKind kind = spec.node.kind;
  if (right->repeats() ? !left->repeats() && kind == JoinKind::kInner : kind != JoinKind::kFull) {
    spec.held = right->repeats() ? JoinSide::kLeft : JoinSide::kRight;
    spec.streamed_rows = 0;
    return MakeHashJoin(std::move(left), std::move(right), std::move(spec), task);
  }
  std::vector<OperatorPtr> sides;
  sides.push_back(std::move(left));
  sides.push_back(std::move(right));
  return MakeForEachRound(std::move(sides), task, [spec, task](std::vector<OperatorPtr> rows) {
    return MakeHashJoin(std::move(rows[0]), std::move(rows[1]), spec, task);
  });
}

}  // namespace

OperatorPtr JoinRelations(SizedRelation left, SizedRelation right, JoinNode node,
                          const ColumnSet& needed, const BuildContext& context,
                          std::vector<Layout> equal_columns) {
  ColumnSet read = needed;
  read.AddReadBy(node.condition);
  read.AddReadBy(node.membership);
  const bool may_hold_left = node.kind != JoinKind::kSingle && !node.membership;
  const JoinSide held =
      may_hold_left && left.rows < right.rows ? JoinSide::kLeft : JoinSide::kRight;
  Layout output = JoinOutput(left.columns, right.columns, node, needed);
  JoinSpec spec{std::move(node),
                std::move(output),
                &context.columns,
                held,
                held == JoinSide::kLeft ? right.rows : left.rows,
                std::move(equal_columns)};
  const bool may_merge = !spec.node.membership &&
                         !(held == JoinSide::kLeft ? IsWorthSieving(left, right, context.task)
                                                   : IsWorthSieving(right, left, context.task) &&
                                                         (spec.node.kind == JoinKind::kInner ||
                                                          spec.node.kind == JoinKind::kSemi));
  const JoinKeys keys = JoinKeys::Of(Conjuncts(spec.node.condition), ColumnSet(left.columns));
  for (std::size_t key = 0; key < keys.size() && may_merge; ++key) {
    if (!keys.nulls_match[key] && IsStoredBy(left.relation, *keys.left[key]) &&
        IsStoredBy(right.relation, *keys.right[key])) {
      return context.Step(MakeMergeJoin(
          MergeInputOf(std::move(*left.relation.star), keys.left[key]->column, read, context.task),
          MergeInputOf(std::move(*right.relation.star), keys.right[key]->column, read,
                       context.task),
          std::move(spec), context.task));
    }
  }
  const auto join =
      left.relation.repeats() || right.relation.repeats() ? JoinInRounds : MakeHashJoin;
  return context.Step(join(ListRows(std::move(left.relation), read, context),
                           ListRows(std::move(right.relation), read, context), std::move(spec),
                           context.task));
}

}  // namespace orrery::planning
