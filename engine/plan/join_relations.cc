#include "engine/plan/join_relations.h"

#include <algorithm>
#include <utility>

#include "engine/operators/join.h"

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

}  // namespace

OperatorPtr JoinRelations(SizedRelation left, SizedRelation right, JoinNode node,
                          const ColumnSet& needed, const BuildContext& context) {
  ColumnSet read = needed;
  read.AddReadBy(node.condition);
  read.AddReadBy(node.membership);
  const bool may_hold_left = node.kind != JoinKind::kSingle && !node.membership;
  const JoinSide held =
      may_hold_left && left.rows < right.rows ? JoinSide::kLeft : JoinSide::kRight;
  Layout output = JoinOutput(left.columns, right.columns, node, needed);
  JoinSpec spec{std::move(node), std::move(output), &context.columns};
  return context.Step(MakeHashJoin(ListRows(std::move(left.relation), read, context),
                                   ListRows(std::move(right.relation), read, context),
                                   std::move(spec), held, context.task));
}

}  // namespace orrery::planning
