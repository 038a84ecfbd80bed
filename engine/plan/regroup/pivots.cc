#include <algorithm>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/expression/builders.h"
#include "engine/logical/plan_visits.h"
#include "engine/operators/group_table.h"
#include "engine/plan/regroup/group_sizes.h"
#include "engine/plan/regroup/rules.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/regroup/two_stages.h"

namespace orrery::planning {
namespace {

constexpr std::size_t kMinSparedAggregates = 2;
// The second stage spends far more on a fine group than a star scan does on a row.
constexpr double kMinRowsPerPivotGroup = 32;

bool HasCase(const Aggregate& aggregate) {
  return aggregate.arguments.size() == 1 && aggregate.arguments[0]->kind == ExpressionKind::kCase;
}

bool IsConditional(const NamedAggregate& named) {
  return named.aggregate.filter || HasCase(named.aggregate);
}

/// Moves the conditions of the parts to their merges.
class Pivot {
 public:
  explicit Pivot(ColumnRegistry& columns) : columns_(columns) {}

  /// False if the part could fail on rows that its conditions had kept from it.
  bool Add(Aggregate part, Aggregate& merge) {
    merge.filter = std::exchange(part.filter, nullptr);
    read_.AddReadBy(merge.filter);
    if (!HasCase(part)) {
      merge.arguments[0] = PartFor(part);
      return !merge.filter || CannotFail(part);
    }
    Expression choice = *part.arguments[0];
    choice.type = part.type;
    for (std::size_t index = 0; index < choice.arguments.size(); ++index) {
      ExpressionPtr& argument = choice.arguments[index];
      part.arguments[0] = argument;
      if (index % 2 == 0 && index + 1 < choice.arguments.size()) {
        read_.AddReadBy(argument);
      } else if (IsOwnResult(part)) {
        argument = MakeCast(argument, part.type, {});
      } else if (CannotFail(part)) {
        argument = PartFor(part);
      } else {
        return false;
      }
    }
    merge.arguments[0] = std::make_shared<Expression>(std::move(choice));
    return true;
  }

  [[nodiscard]] const std::vector<NamedAggregate>& parts() const { return parts_; }
  /// By the conditions.
  [[nodiscard]] const ColumnSet& read() const { return read_; }

 private:
  /// Whether it is of a constant, and gives that constant for any number of rows.
  static bool IsOwnResult(const Aggregate& part) {
    const Expression& value = *part.arguments[0];
    if (value.kind != ExpressionKind::kConstant || part.kind != AggregateKind::kSum) {
      return false;
    }
    return value.constant.is_null() ||
           (value.type.is_exact_number() &&
            value.constant == MakeCast(MakeNumberLiteral("0"), value.type, {})->constant);
  }

  ExpressionPtr PartFor(const Aggregate& part) {
    for (const auto& [id, known] : parts_) {
      if (SameAggregate(known, part)) {
        return ColumnFor(id, columns_);
      }
    }
    std::string name = AggregateText(part, [&](ColumnId id) { return columns_[id].name; });
    parts_.push_back({columns_.Add(std::move(name), part.type), part});
    return ColumnFor(parts_.back().id, columns_);
  }

  ColumnRegistry& columns_;
  std::vector<NamedAggregate> parts_;
  ColumnSet read_;
};

}  // namespace

bool AggregateBeforeConditions(PlanPtr& plan, ColumnRegistry& columns) {
  auto* node = NodeOf<AggregateNode>(*plan);
  if (node == nullptr ||
      std::cmp_less_equal(std::ranges::count_if(node->aggregates, IsConditional),
                          kMinSparedAggregates) ||
      !IsOfTables(*plan->inputs[0]) || !IsMovable(*plan)) {
    return false;
  }
  std::optional<TwoStages> stages = TwoStages::Of(node->aggregates, columns);
  Pivot pivot(columns);
  for (std::size_t index = 0; stages && index < stages->parts.size(); ++index) {
    if (!pivot.Add(stages->parts[index].aggregate, stages->merges[index].aggregate)) {
      return false;
    }
  }
  if (!stages || pivot.parts().size() + kMinSparedAggregates > stages->parts.size()) {
    return false;
  }
  PlanPtr& rows = plan->inputs[0];
  const Layout keys = FineGroups(*rows, pivot.read(), columns);
  ColumnSet read = pivot.read();
  for (const NamedExpression& group : node->groups) {
    read.AddReadBy(group.expression);
  }
  if (keys.empty() || RowsPerGroup(*rows, read) < kMinRowsPerPivotGroup) {
    return false;
  }
  // The first stage keeps the groups' expressions, which the scan folds to few values.
  std::vector<NamedExpression> coarse = std::exchange(node->groups, {});
  const Substitution renamed = AddFirstStage(rows, keys, pivot.parts(), *node, columns);
  for (NamedExpression& group : coarse) {
    const ColumnId whole = std::exchange(group.id, AddColumnLike(group.id, columns));
    NodeOf<AggregateNode>(*rows)->groups.push_back(group);
    node->groups.push_back({whole, ColumnFor(group.id, columns)});
  }
  for (NamedAggregate& merge : stages->merges) {
    VisitAggregate(merge.aggregate, [&](ExpressionPtr& part) { part = Substitute(part, renamed); });
  }
  plan = stages->Merge(std::move(*node), std::move(rows), columns);
  return true;
}

}  // namespace orrery::planning
