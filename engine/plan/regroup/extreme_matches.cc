#include <algorithm>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"
#include "engine/operators/join_keys.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/key_join.h"
#include "engine/plan/regroup/group_sizes.h"
#include "engine/plan/regroup/rules.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/regroup/two_stages.h"

namespace orrery::planning {

bool MatchOnlyExtremes(PlanPtr& plan, ColumnRegistry& columns) {
  auto* join = NodeOf<JoinNode>(*plan);
  if (join == nullptr || join->membership ||
      (join->kind != JoinKind::kSemi && join->kind != JoinKind::kAnti &&
       join->kind != JoinKind::kMark)) {
    return false;
  }
  PlanPtr& rows = plan->inputs[1];
  const JoinKeys keys =
      JoinKeys::Of(Conjuncts(join->condition), ColumnSet(OutputsOf(*plan->inputs[0])));
  if (keys.size() != 1 || keys.rest.size() != 1 || keys.right[0]->kind != ExpressionKind::kColumn ||
      keys.rest[0]->kind != ExpressionKind::kCompare || !IsOfTables(*rows)) {
    return false;
  }
  using enum CompareOp;
  const ColumnSet own(OutputsOf(*rows));
  const Expression& test = *keys.rest[0];
  const std::size_t side = own.Touches(test.arguments[0]) ? 0 : 1;
  const ExpressionPtr& value = test.arguments[side];
  const CompareOp op = side == 0 ? test.compare : Mirrored(test.compare);
  const ColumnSet key(Layout{keys.right[0]->column});
  if (op == kEqual || op == kNotEqual || value->kind != ExpressionKind::kColumn ||
      !own.Covers(value) || key.Covers(value) || own.Touches(test.arguments[1 - side]) ||
      value->type.physical() != Physical::kInt64 || value->type == kBooleanType ||
      IsAmbiguousAsKey(keys.right[0]->type) || IsUniqueIn(*rows, key) || !IsMovable(*plan) ||
      RowsPerGroup(*rows, key) <= kMinRowsPerGroup) {
    return false;
  }
  const std::string name = op == kGreater || op == kGreaterEqual ? "max" : "min";
  const Aggregate extreme = BindAggregate({.name = name, .arguments = {value}}, {});
  const ColumnId id = columns.Add(name + "(" + columns[value->column].name + ")", value->type);
  AggregateNode no_second_stage;
  Substitution renamed =
      AddFirstStage(rows, {keys.right[0]->column}, {{id, extreme}}, no_second_stage, columns);
  renamed.emplace(value->column, ColumnFor(id, columns));
  join->condition = Substitute(join->condition, renamed);
  return true;
}

}  // namespace orrery::planning
