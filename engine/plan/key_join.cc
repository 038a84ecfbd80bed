#include "engine/plan/key_join.h"

#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/operators/join_keys.h"
#include "engine/plan/condition_logic.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

bool IsScanColumn(const Expression& expression, const ScanNode& scan, std::size_t column) {
  return expression.kind == ExpressionKind::kColumn &&
         TableColumnOf(scan, expression.column) == column;
}

/// Without a cast from date to timestamp, which keeps every comparison.
ExpressionPtr WithoutWidening(const ExpressionPtr& time) {
  const bool widens = time->kind == ExpressionKind::kCast && time->type.is_timestamp() &&
                      time->arguments[0]->type.id == TypeId::kDate;
  return widens ? time->arguments[0] : time;
}

struct TimeOrder {
  ExpressionPtr earlier;
  ExpressionPtr later;
};

/// The sides of a comparison by `forward`, or by `backward` the other way round.
std::optional<TimeOrder> OrderOf(const Expression& condition, CompareOp forward,
                                 CompareOp backward) {
  if (condition.kind != ExpressionKind::kCompare ||
      (condition.compare != forward && condition.compare != backward)) {
    return std::nullopt;
  }
  const std::size_t earlier = condition.compare == forward ? 0 : 1;
  return TimeOrder{WithoutWidening(condition.arguments[earlier]),
                   WithoutWidening(condition.arguments[1 - earlier])};
}

bool IsBeforeValidTo(const Expression& condition, const ScanNode& scan, const Expression& time) {
  const auto order = OrderOf(condition, CompareOp::kLess, CompareOp::kGreater);
  return order && SameExpression(*order->earlier, time) &&
         IsScanColumn(*order->later, scan, ScanColumn::kValidTo);
}

bool IsLatestVersionTest(const Expression& condition, const ScanNode& scan) {
  const auto sides = OrderOf(condition, CompareOp::kEqual, CompareOp::kEqual);
  return sides && IsScanColumn(*sides->earlier, scan, ScanColumn::kValidTo) &&
         sides->later->kind == ExpressionKind::kConstant &&
         sides->later->constant == Value::Of(sides->later->type, kTimeInfinity);
}

bool IsBeforeValidToOrLatest(const Expression& condition, const ScanNode& scan,
                             const Expression& time) {
  const Conditions& terms = condition.arguments;
  return condition.kind == ExpressionKind::kOr && terms.size() == 2 &&
         ((IsBeforeValidTo(*terms[0], scan, time) && IsLatestVersionTest(*terms[1], scan)) ||
          (IsBeforeValidTo(*terms[1], scan, time) && IsLatestVersionTest(*terms[0], scan)));
}

bool FindTimeRange(const ScanNode& scan, const Conditions& conditions,
                   const ColumnSet& time_columns, KeyJoin& join) {
  for (const ExpressionPtr& from : conditions) {
    const auto order = OrderOf(*from, CompareOp::kLessEqual, CompareOp::kGreaterEqual);
    if (!order || !IsScanColumn(*order->earlier, scan, *scan.table->definition().time_key) ||
        !time_columns.Covers(order->later) || IsVolatile(*order->later)) {
      continue;
    }
    for (const ExpressionPtr& to : conditions) {
      join.finite_time_only = IsBeforeValidTo(*to, scan, *order->later);
      if (join.finite_time_only || IsBeforeValidToOrLatest(*to, scan, *order->later)) {
        join.time = order->later;
        join.used.insert(join.used.end(), {from, to});
        return true;
      }
    }
  }
  return false;
}

bool FindKeyColumn(const ScanNode& scan, std::size_t column, const Conditions& conditions,
                   const ColumnSet& key_columns, KeyJoin& join) {
  for (const ExpressionPtr& condition : conditions) {
    for (std::size_t side = 0; side < 2 && IsColumnEquality(*condition); ++side) {
      const ColumnId other = condition->arguments[1 - side]->column;
      if (key_columns.Has(other) && IsScanColumn(*condition->arguments[side], scan, column)) {
        join.key.push_back(other);
        join.used.push_back(condition);
        return true;
      }
    }
  }
  return false;
}

/// Whether a filter keeps one row of each partition, and these are by `fixed` columns.
bool KeepsOneRowOfEach(const Plan& filter, const ColumnSet& fixed) {
  const auto* window = NodeOf<WindowNode>(*filter.inputs[0]);
  if (window == nullptr ||
      !std::ranges::all_of(window->partition, [&](ColumnId id) { return fixed.Has(id); })) {
    return false;
  }
  return std::ranges::any_of(
      Conjuncts(NodeOf<FilterNode>(filter)->condition), [&](const ExpressionPtr& test) {
        if (test->kind != ExpressionKind::kCompare || test->compare != CompareOp::kEqual ||
            !IsPlainTest(*test)) {
          return false;
        }
        const auto call =
            std::ranges::find(window->calls, test->arguments[0]->column, &WindowCall::id);
        return call != window->calls.end() && call->function.name == "row_number";
      });
}

}  // namespace

bool IsUniqueIn(const Plan& plan, const ColumnSet& fixed) {
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    const std::vector<std::size_t>& key = scan->table->definition().primary_key;
    const auto is_fixed = [&](std::size_t column) {
      return std::ranges::any_of(scan->columns, [&](const ScanColumn& read) {
        return read.column == column && fixed.Has(read.id);
      });
    };
    return !key.empty() && std::ranges::all_of(key, is_fixed) &&
           (scan->versions == Versions::kCurrent || is_fixed(*scan->table->definition().time_key));
  }
  if (const auto* aggregate = NodeOf<AggregateNode>(plan)) {
    return aggregate->grouping_sets.empty() &&
           std::ranges::all_of(aggregate->groups,
                               [&](const NamedExpression& group) { return fixed.Has(group.id); });
  }
  if (const auto* project = NodeOf<ProjectNode>(plan)) {
    ColumnSet below;
    for (const auto& [id, expression] : project->columns) {
      if (fixed.Has(id) && expression->kind == ExpressionKind::kColumn) {
        below.Add(expression->column);
      }
    }
    return IsUniqueIn(*plan.inputs[0], below);
  }
  if (const auto* join = NodeOf<JoinNode>(plan)) {
    const bool may_repeat = join->kind == JoinKind::kInner || join->kind == JoinKind::kLeft;
    return join->kind != JoinKind::kFull && IsUniqueIn(*plan.inputs[0], fixed) &&
           (!may_repeat || MatchesAtMostOnce(*plan.inputs[1], Conjuncts(join->condition),
                                             ColumnSet(OutputsOf(*plan.inputs[0]))));
  }
  if (const auto* set = NodeOf<SetNode>(plan)) {
    return !set->all && std::ranges::all_of(set->ids, [&](ColumnId id) { return fixed.Has(id); });
  }
  if (NodeOf<FilterNode>(plan) != nullptr && KeepsOneRowOfEach(plan, fixed)) {
    return true;
  }
  if (const auto* limit = NodeOf<LimitNode>(plan); limit != nullptr && limit->count == 1U) {
    return true;
  }
  if (const auto* values = NodeOf<ValuesNode>(plan)) {
    return values->rows.row_count <= 1;
  }
  return plan.inputs.size() == 1 && NodeOf<ExpandNode>(plan) == nullptr &&
         IsUniqueIn(*plan.inputs[0], fixed);
}

std::optional<KeyJoin> FindKeyJoin(const ScanNode& scan, const Conditions& conditions,
                                   const ColumnSet& key_columns, const ColumnSet& time_columns) {
  const TableDefinition& table = scan.table->definition();
  KeyJoin join;
  for (const std::size_t column : table.primary_key) {
    if (!FindKeyColumn(scan, column, conditions, key_columns, join)) {
      return std::nullopt;
    }
  }
  if (join.key.empty() ||
      (scan.versions == Versions::kAll && !FindTimeRange(scan, conditions, time_columns, join))) {
    return std::nullopt;
  }
  return join;
}

bool MatchesAtMostOnce(const Plan& plan, const Conditions& conditions, const ColumnSet& outer) {
  const ScanNode* scan = ScanUnderFilter(plan);
  if (scan != nullptr && FindKeyJoin(*scan, conditions, outer, outer)) {
    return true;
  }
  const JoinKeys keys = JoinKeys::Of(conditions, outer);
  ColumnSet fixed;
  for (const ExpressionPtr& key : keys.right) {
    if (key->kind == ExpressionKind::kColumn) {
      fixed.Add(key->column);
    }
  }
  return IsUniqueIn(plan, fixed);
}

const ScanNode* ScanUnderFilter(const Plan& plan) {
  const auto* filter = NodeOf<FilterNode>(plan);
  return filter != nullptr && !filter->is_fence && !IsVolatile(*filter->condition)
             ? NodeOf<ScanNode>(*plan.inputs[0])
             : NodeOf<ScanNode>(plan);
}

std::vector<std::size_t> StoredOrder(const Table& table) {
  const TableDefinition& definition = table.definition();
  return definition.parent_key ? definition.foreign_keys[*definition.parent_key].columns
                               : definition.sort_key;
}

std::optional<std::size_t> TableColumnOf(const ScanNode& scan, ColumnId id) {
  const auto found = std::ranges::find(scan.columns, id, &ScanColumn::id);
  return found == scan.columns.end() ? std::nullopt : std::optional(found->column);
}

}  // namespace orrery::planning
