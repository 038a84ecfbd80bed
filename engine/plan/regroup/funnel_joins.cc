#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "engine/aggregates/funnel.h"
#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"
#include "engine/functions/calls.h"
#include "engine/plan/arrays/array_layout.h"
#include "engine/plan/column_statistics.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/key_join.h"
#include "engine/plan/regroup/rules.h"
#include "engine/plan/regroup/shapes.h"
#include "storage/table/column_properties.h"

namespace orrery::planning {
namespace {

constexpr std::size_t kMaxJoinedSteps = 16;

/// Where only distinct values are counted, a semi join is as good as an inner one.
void CollectRequiredSteps(const Plan& plan, std::vector<const Plan*>& inputs, Conditions& terms) {
  const auto* join = NodeOf<JoinNode>(plan);
  if (join == nullptr || (join->kind != JoinKind::kInner && join->kind != JoinKind::kSemi) ||
      join->membership) {
    inputs.push_back(&plan);
    return;
  }
  AppendConditions(Conjuncts(join->condition), terms);
  for (const PlanPtr& input : plan.inputs) {
    CollectRequiredSteps(*input, inputs, terms);
  }
}

/// The first input that no term puts after one of the others.
std::vector<const Plan*>::const_iterator EarliestOf(const std::vector<const Plan*>& inputs,
                                                    const Conditions& terms) {
  ColumnSet all;
  for (const Plan* input : inputs) {
    all.Add(OutputsOf(*input));
  }
  ColumnSet later;
  for (const ExpressionPtr& term : terms) {
    if (term->kind == ExpressionKind::kCompare && all.Covers(term) &&
        (term->compare == CompareOp::kLess || term->compare == CompareOp::kGreater) &&
        term->arguments[0]->kind == ExpressionKind::kColumn &&
        term->arguments[1]->kind == ExpressionKind::kColumn) {
      later.AddReadBy(term->arguments[term->compare == CompareOp::kLess ? 1 : 0]);
    }
  }
  return std::ranges::find_if(inputs,
                              [&](const Plan* input) { return !later.HasAny(OutputsOf(*input)); });
}

/// A chain of joins in which each use of a table has the same user as the first, a later time than
/// the use before it, and perhaps a time within one window after the first.
class JoinedFunnel {
 public:
  explicit JoinedFunnel(ColumnRegistry& columns) : columns_(columns) {}

  bool TryToRead(const Plan& plan) {
    const auto* join = NodeOf<JoinNode>(plan);
    if (join != nullptr && join->kind == JoinKind::kLeft) {
      return TryToRead(*plan.inputs[0]) && AddStep(*plan.inputs[1]) &&
             ReadLink(Conjuncts(join->condition));
    }
    std::vector<const Plan*> inputs;
    Conditions terms;
    CollectRequiredSteps(plan, inputs, terms);
    required_steps_ = inputs.size();
    if (!std::ranges::all_of(inputs, [](const Plan* input) { return ScanUnderFilter(*input); })) {
      return false;
    }
    for (ColumnSet joined; !inputs.empty();) {
      const auto next = EarliestOf(inputs, terms);
      if (next == inputs.end() || !AddStep(**next)) {
        return false;
      }
      joined.Add(OutputsOf(**next));
      inputs.erase(next);
      if (steps_.size() > 1 && !ReadLink(TakeIf(terms, [&](const ExpressionPtr& term) {
            return joined.Covers(term);
          }))) {
        return false;
      }
    }
    return true;
  }

  /// Whether it needs no sort, and computes no deadline that could fail.
  [[nodiscard]] bool IsOnePass() const {
    if (steps_.size() < 2) {
      return false;
    }
    const Table& table = *scan_.table;
    return (LeadsSortKey(table, *user_) ||
            (LeadsSortKey(table, *time_) && PlacesFor(table, *user_) != nullptr)) &&
           (!deadline_ || HasDeadlinesThroughout());
  }

  /// How many steps a user needs to be among the values of `counted`. None for any other aggregate.
  [[nodiscard]] std::optional<std::size_t> StepsCountedBy(const Aggregate& counted) const {
    if (!counted.Is(AggregateKind::kCount) || !counted.distinct || counted.filter ||
        counted.arguments.size() != 1) {
      return std::nullopt;
    }
    const std::optional<Place> place = PlaceOf(*counted.arguments[0]);
    return place && place->column == user_
               ? std::optional(std::max(place->step + 1, required_steps_))
               : std::nullopt;
  }

  /// Gives `reached` for each user, and `started`: the user's rows that meet the first step.
  [[nodiscard]] PlanPtr ByUser(ColumnId reached, ColumnId started) const {
    ExpressionList conditions;
    for (const Step& step : steps_) {
      conditions.push_back(Substitute(step.condition, in_one_scan_));
    }
    const ExpressionPtr user = Read(*user_);
    const ExpressionPtr time = Read(*time_);
    ExpressionList arguments = {MakeUntypedLiteral("0 seconds"), time};
    AppendConditions(conditions, arguments);
    Aggregate funnel = BindAggregate({.name = "window_funnel", .arguments = arguments}, {});
    funnel.arguments[kFunnelLimit] =
        deadline_ ? deadline_ : MakeConstant(Value::Of(time->type, kTimeInfinity));
    AggregateNode node{{{AddColumnLike(user->column, columns_), user}},
                       {{reached, std::move(funnel)},
                        {started, BindAggregate({.name = "count", .filter = conditions[0]}, {})}}};
    return PlanOf(std::move(node), Filtered(PlanOf(scan_), {MakeOr(std::move(conditions)),
                                                            MakeNot(MakeIsNull(user))}));
  }

  [[nodiscard]] bool may_lack_times() const { return MayHoldNull(*scan_.table, *time_); }

 private:
  struct Step {
    const ScanNode* scan = nullptr;
    ExpressionPtr condition;
  };
  struct Place {
    std::size_t step = 0;
    std::size_t column = 0;
  };

  bool AddStep(const Plan& plan) {
    const ScanNode* scan = ScanUnderFilter(plan);
    if (scan == nullptr || steps_.size() == kMaxJoinedSteps ||
        (!steps_.empty() && scan->table != scan_.table)) {
      return false;
    }
    if (steps_.empty()) {
      scan_ = *scan;
    }
    for (const ScanColumn& read : scan->columns) {
      if (std::ranges::count(scan_.columns, read.column, &ScanColumn::column) == 0) {
        scan_.columns.push_back(read);
      }
      in_one_scan_[read.id] = Read(read.column);
    }
    const auto* filter = NodeOf<FilterNode>(plan);
    steps_.push_back({scan, MakeAnd(Conjuncts(filter != nullptr ? filter->condition : nullptr))});
    return true;
  }

  [[nodiscard]] ExpressionPtr Read(std::size_t column) const {
    return ColumnFor(std::ranges::find(scan_.columns, column, &ScanColumn::column)->id, columns_);
  }

  /// None unless the value is a bare column.
  [[nodiscard]] std::optional<Place> PlaceOf(const Expression& value) const {
    for (std::size_t step = 0; value.kind == ExpressionKind::kColumn && step < steps_.size();
         ++step) {
      if (const std::optional<std::size_t> column =
              TableColumnOf(*steps_[step].scan, value.column)) {
        return Place{step, *column};
      }
    }
    return std::nullopt;
  }

  /// The first column that is seen in a role keeps it.
  static bool Takes(std::optional<std::size_t>& role, std::size_t column) {
    return *(role = role.value_or(column)) == column;
  }

  /// For the conditions that join the last step.
  bool ReadLink(const Conditions& terms) {
    using enum CompareOp;
    const std::size_t last = steps_.size() - 1;
    const ColumnSet own_columns(OutputsOf(*steps_[last].scan));
    bool has_user = false;
    bool follows = false;
    ExpressionPtr deadline;
    for (const ExpressionPtr& term : terms) {
      if (term->kind != ExpressionKind::kCompare) {
        return false;
      }
      const std::size_t side = own_columns.Touches(term->arguments[0]) ? 0 : 1;
      const CompareOp op = side == 0 ? term->compare : Mirrored(term->compare);
      const ExpressionPtr& other = term->arguments[1 - side];
      const Type type = term->arguments[side]->type;
      const std::optional<Place> own = PlaceOf(*term->arguments[side]);
      const std::optional<Place> earlier = PlaceOf(*other);
      if (!own || own->step != last || own_columns.Touches(other) || IsAmbiguousAsKey(type)) {
        return false;
      }
      const bool is_same_column = earlier && earlier->column == own->column;
      if (op == kEqual && is_same_column && Takes(user_, own->column)) {
        has_user = true;
      } else if (!type.is_time() || !Takes(time_, own->column)) {
        return false;
      } else if (op == kGreater && is_same_column) {
        follows |= earlier->step + 1 == last;
      } else if ((op != kLess && op != kLessEqual) || deadline ||
                 !(deadline = DeadlineOf(other, op))) {
        return false;
      }
    }
    deadline_ = last == 1 ? deadline : deadline_;
    const bool has_same_window =
        deadline && deadline_ ? SameExpression(*deadline, *deadline_) : deadline == deadline_;
    return has_user && follows && has_same_window;
  }

  /// The last time that passes, if `bound` is computed from the first step's time and a constant.
  [[nodiscard]] ExpressionPtr DeadlineOf(const ExpressionPtr& bound, CompareOp op) const {
    const ExpressionList& parts = bound->arguments;
    const Type type = bound->type;
    if (bound->kind != ExpressionKind::kCall || parts.size() != 2 || !IsConstant(parts[1]) ||
        bound->function->name != "+" || type.id != Read(*time_)->type.id) {
      return nullptr;
    }
    const std::optional<Place> start = PlaceOf(*parts[0]);
    if (!start || start->step != 0 || start->column != time_) {
      return nullptr;
    }
    const ExpressionPtr deadline = Substitute(bound, in_one_scan_);
    const ExpressionPtr tick =
        type.id == TypeId::kDate ? MakeNumberLiteral("1")
                                 : MakeCast(MakeUntypedLiteral("1 microsecond"), kIntervalType, {});
    return op == CompareOp::kLess ? MakeOperator("-", deadline, tick, {}) : deadline;
  }

  /// The joins compute them only for the rows of the first step.
  [[nodiscard]] bool HasDeadlinesThroughout() const {
    const ExpressionPtr time = Read(*time_);
    const auto has_deadline = [&](std::int64_t moment) {
      const ExpressionPtr start = MakeConstant(Value::Of(time->type, moment));
      return moment != kTimeInfinity && moment != kTimeMinusInfinity &&
             IsConstant(Simplify(Substitute(deadline_, {{time->column, start}})));
    };
    const std::optional<IntegerRange> range = ColumnRange(*scan_.table, *time_);
    return range && has_deadline(range->min) && has_deadline(range->max);
  }

  ColumnRegistry& columns_;
  std::vector<Step> steps_;
  /// A user who takes fewer is in no joined row.
  std::size_t required_steps_ = 1;
  /// Gives the columns of all steps.
  ScanNode scan_;
  Substitution in_one_scan_;
  /// Positions in the table.
  std::optional<std::size_t> user_;
  std::optional<std::size_t> time_;
  /// From the columns of `scan_`. Null if the steps may take any time.
  ExpressionPtr deadline_;
};

}  // namespace

bool SelfJoinsAsFunnel(PlanPtr& plan, ColumnRegistry& columns) {
  auto* node = NodeOf<AggregateNode>(*plan);
  JoinedFunnel funnel(columns);
  if (node == nullptr || !node->groups.empty() || !node->grouping_sets.empty() ||
      NodeOf<JoinNode>(*plan->inputs[0]) == nullptr ||
      !std::ranges::all_of(node->aggregates, IgnoresRepeats, &NamedAggregate::aggregate) ||
      !funnel.TryToRead(*plan->inputs[0]) || !funnel.IsOnePass() || !IsMovable(*plan) ||
      !std::ranges::all_of(node->aggregates, [&](const NamedAggregate& named) {
        return funnel.StepsCountedBy(named.aggregate).has_value();
      })) {
    return false;
  }
  const ColumnId reached = columns.Add("window_funnel", kIntegerType);
  const ColumnId started = columns.Add("first_steps", kBigIntType);
  for (auto& [id, aggregate] : node->aggregates) {
    const std::size_t steps = *funnel.StepsCountedBy(aggregate);
    // A funnel passes over a row without a time, but the first step of the joins does not.
    const ColumnId progress = steps == 1 && funnel.may_lack_times() ? started : reached;
    const ExpressionPtr counts =
        MakeCompare(CompareOp::kGreaterEqual, ColumnFor(progress, columns),
                    MakeConstant(Value::BigInt(static_cast<std::int64_t>(steps))), {});
    aggregate = BindAggregate({.name = "count", .filter = counts}, {});
  }
  plan->inputs[0] = funnel.ByUser(reached, started);
  return true;
}

}  // namespace orrery::planning
