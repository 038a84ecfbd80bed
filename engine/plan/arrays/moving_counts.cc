// count(DISTINCT user) over a join by inequalities, as of a list of days to the events of the week
// before each. The events become one set of users for each day, and the join takes those.

#include <algorithm>
#include <utility>

#include "engine/aggregates/sets/code_sets.h"
#include "engine/expression/analysis.h"
#include "engine/expression/arithmetic.h"
#include "engine/expression/builders.h"
#include "engine/expression/folding.h"
#include "engine/logical/plan_visits.h"
#include "engine/operators/join_keys.h"
#include "engine/plan/arrays/codes.h"
#include "engine/plan/arrays/range_edges.h"
#include "engine/plan/arrays/value_counts.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/estimator.h"
#include "engine/plan/regroup/early_aggregates.h"
#include "engine/plan/regroup/group_sizes.h"
#include "engine/plan/regroup/rules.h"

namespace orrery::planning {
namespace {

// A bitmap of more would crowd the sets of the other days out of memory.
constexpr std::int64_t kMaxSetRadix = std::int64_t{1} << 27;
constexpr double kMaxEdges = 100'000;
// A key is rounded to the list's bounds if it has this many values for each of those.
constexpr double kMinValuesPerEdge = 16;

/// A count of the distinct values of one column, with a CASE around that made a FILTER.
std::optional<Aggregate> AsDistinctCount(Aggregate aggregate) {
  if (!aggregate.Is(AggregateKind::kCount) || !aggregate.distinct ||
      aggregate.arguments.size() != 1) {
    return std::nullopt;
  }
  const ExpressionPtr argument = aggregate.arguments[0];
  const ExpressionList& parts = argument->arguments;
  if (argument->kind == ExpressionKind::kCase && parts.size() == 3 && IsNullConstant(parts[2])) {
    aggregate.filter = aggregate.filter ? MakeAnd({aggregate.filter, parts[0]}) : parts[0];
    aggregate.arguments[0] = parts[1];
  }
  return aggregate.arguments[0]->kind == ExpressionKind::kColumn ? std::optional(aggregate)
                                                                 : std::nullopt;
}

/// A small bigint for each value of a column.
struct Numbers {
  ExpressionPtr number;
  std::uint32_t radix = 0;

  static std::optional<Numbers> Of(const Plan& rows, const ExpressionPtr& column) {
    const KeySpace* space = TraceCodeSpace(rows, column->column);
    if (space != nullptr && space->size() <= kMaxSetRadix) {
      return Numbers{CodeFinder{space}.CallOn(column), space->size()};
    }
    const auto range = column->type.is_integer() ? Estimator(rows).BoundsOf(*column) : std::nullopt;
    if (!range || Int128{range->max} - range->min >= kMaxSetRadix) {
      return std::nullopt;
    }
    return Numbers{MakeArithmetic(ArithmeticOp::kSubtract, MakeCast(column, kBigIntType, {}),
                                  MakeConstant(Value::BigInt(range->min))),
                   static_cast<std::uint32_t>(range->max - range->min + 1)};
  }
};

bool TakesFieldOfTime(const Expression& expression) {
  return expression.kind == ExpressionKind::kCall &&
         (expression.function->name == "extract" || expression.function->name == "date_part") &&
         IsConstant(expression.arguments[0]);
}

/// Whether it may be computed for rows that the join drops. What is computed from times and
/// constants alone fails only at the ends of time.
bool IsHarmless(const ExpressionPtr& expression) {
  bool reads_only_times = true;
  std::ignore = Rewrite(expression, [&](const ExpressionPtr& part) -> ExpressionPtr {
    reads_only_times &= part->type.is_time() || IsConstant(part) || TakesFieldOfTime(*part);
    return nullptr;
  });
  return reads_only_times || !MayFail(*expression);
}

bool CannotCountRepeats(const NamedAggregate& named) {
  return named.aggregate.Is(AggregateKind::kMin, AggregateKind::kMax);
}

/// Has an aggregate that cannot tell repeats read the rows under a DISTINCT in place of its result.
void SkipDistinct(Plan& plan) {
  const auto* inner = NodeOf<AggregateNode>(*plan.inputs[0]);
  if (inner == nullptr || !inner->aggregates.empty() || !inner->grouping_sets.empty() ||
      inner->groups.empty()) {
    return;
  }
  Substitution values;
  for (const auto& [id, expression] : inner->groups) {
    if (IsAmbiguousAsKey(expression->type)) {
      return;
    }
    values.emplace(id, expression);
  }
  VisitStep(plan, [&](ExpressionPtr& expression) { expression = Substitute(expression, values); });
  plan.inputs[0] = std::move(plan.inputs[0]->inputs[0]);
}

/// The list of days is often taken from the pairs of day and user.
void SkipDistinctsWithin(Plan& plan) {
  for (const PlanPtr& input : plan.inputs) {
    SkipDistinctsWithin(*input);
  }
  const auto* node = NodeOf<AggregateNode>(plan);
  if (node != nullptr && std::ranges::all_of(node->aggregates, CannotCountRepeats)) {
    SkipDistinct(plan);
  }
}

/// Works on copies of the aggregate and of the join's conditions, and changes no plan before it is
/// sure.
class SetSplit {
 public:
  SetSplit(AggregateNode node, Conditions conditions, const Plan& facts,
           std::vector<PlanPtr*> lists, ColumnRegistry& columns)
      : node_(std::move(node)),
        conditions_(std::move(conditions)),
        facts_(facts),
        fact_columns_(OutputsOf(facts)),
        lists_(std::move(lists)),
        columns_(columns) {
    for (const PlanPtr* list : lists_) {
      list_columns_.Add(OutputsOf(**list));
    }
  }

  bool IsPossible(JoinKind kind) {
    const bool has_range = std::ranges::any_of(
        JoinKeys::Of(conditions_, fact_columns_).rest,
        [&](const auto& one) { return fact_columns_.Touches(one) && list_columns_.Touches(one); });
    if (!has_range || !TakeCounts()) {
      return false;
    }
    stages_ = StagesAroundJoin(node_, fact_columns_, list_columns_, columns_);
    if (!stages_ || (kind == JoinKind::kLeft && !AllowForUnmatchedRows(*stages_, fact_columns_))) {
      return false;
    }
    VisitReaders([&](ExpressionPtr& reader) { reader = WithKeys(reader); });
    double groups = 1;
    for (const Key& key : keys_) {
      if (IsAmbiguousAsKey(key.value->type) || counted_.Touches(key.value)) {
        return false;
      }
      groups *= key.list != nullptr ? key.edge_count : CountValues(facts_, *key.value);
    }
    return groups * kMinRowsPerGroup < RowsOfTables(facts_);
  }

  /// Requires: it is possible. Afterwards the facts give only what `conditions` and the result of
  /// `SecondStage` read.
  void AddFirstStage(PlanPtr& facts) {
    const bool only_sets = std::ranges::all_of(stages_->parts, CannotCountRepeats);
    AggregateNode first{.aggregates = stages_->parts};
    for (Count& count : counts_) {
      const ColumnId set = columns_.Add("code_set", kByteaType);
      first.aggregates.push_back({set, CodeSetOf(count.codes.number, count.codes.radix)});
      first.aggregates.back().aggregate.filter = count.early_filter;
      stages_->kept.push_back(
          {count.id, UnionCountOf(ColumnFor(set, columns_), count.codes.radix)});
      stages_->kept.back().aggregate.filter = count.late_filter;
    }
    for (const Key& key : keys_) {
      first.groups.push_back({key.id, key.value});
    }
    facts = PlanOf(std::move(first), std::move(facts));
    if (only_sets) {
      SkipDistinct(*facts);
    }
    for (PlanPtr* list : lists_) {
      SkipDistinctsWithin(**list);
    }
    for (std::size_t index = 0; index < keys_.size(); ++index) {
      ExpressionPtr& value = NodeOf<AggregateNode>(*facts)->groups[index].expression;
      if (const Key& key = keys_[index]; key.list != nullptr) {
        value = RoundToEdges(facts->inputs[0], value, **key.list, key.bounds, columns_);
      }
    }
    if (only_sets &&
        std::ranges::all_of(node_.aggregates, IgnoresRepeats, &NamedAggregate::aggregate)) {
      std::ranges::for_each(lists_, [&](PlanPtr* list) { DropRepeats(*list); });
    }
  }

  [[nodiscard]] const Conditions& conditions() const { return conditions_; }

  [[nodiscard]] PlanPtr SecondStage(PlanPtr joined) {
    return stages_->Merge(std::move(node_), std::move(joined), columns_);
  }

 private:
  struct Count {
    ColumnId id{};
    Numbers codes;
    /// For the facts, and for the pairs. Either may be null.
    ExpressionPtr early_filter;
    ExpressionPtr late_filter;
  };

  /// A group of the first stage.
  struct Key {
    ColumnId id{};
    ExpressionPtr value;
    /// If set, the value is only compared with these bounds, which read this list.
    PlanPtr* list = nullptr;
    std::vector<RangeBound> bounds;
    double edge_count = 1;
  };

  /// Moves the distinct counts of the facts out of `node_`.
  bool TakeCounts() {
    std::erase_if(node_.aggregates, [&](const NamedAggregate& named) {
      const std::optional<Aggregate> count = AsDistinctCount(named.aggregate);
      const std::optional<Numbers> codes = count && fact_columns_.Covers(count->arguments[0])
                                               ? Numbers::Of(facts_, count->arguments[0])
                                               : std::nullopt;
      if (codes) {
        Conditions late = Conjuncts(count->filter);
        Conditions early = TakeIf(late, [&](const ExpressionPtr& term) {
          return fact_columns_.Covers(term) && !MayFail(*term);
        });
        counts_.push_back({named.id, *codes, AllOf(std::move(early)), AllOf(std::move(late))});
        counted_.AddReadBy(count->arguments[0]);
      }
      return codes.has_value();
    });
    return !counts_.empty();
  }

  /// The expressions that are computed after the first stage.
  void VisitReaders(const ExpressionVisitor& visit) {
    std::ranges::for_each(conditions_, visit);
    std::ranges::for_each(node_.groups, visit, &NamedExpression::expression);
    for (Count& count : counts_) {
      VisitIfPresent(count.late_filter, visit);
    }
  }

  [[nodiscard]] bool MayBeKey(const ExpressionPtr& part) const {
    // An unmatched row has NULL for each key.
    return fact_columns_.Touches(part) && fact_columns_.Covers(part) && IsHarmless(part) &&
           IsNullWith(part, fact_columns_);
  }

  ExpressionPtr WithKeys(const ExpressionPtr& expression) {
    return Rewrite(expression, [&](const ExpressionPtr& part) {
      if (MayBeKey(part)) {
        return ColumnFor(KeyFor(part, nullptr).id, columns_);
      }
      return part->kind == ExpressionKind::kCompare ? WithRoundedKey(*part) : nullptr;
    });
  }

  /// Null unless it compares a fine value of the facts with a bound that one list gives.
  ExpressionPtr WithRoundedKey(const Expression& comparison) {
    const std::size_t side = MayBeKey(comparison.arguments[0]) ? 0 : 1;
    const ExpressionPtr& value = comparison.arguments[side];
    const ExpressionPtr& bound = comparison.arguments[1 - side];
    const auto list = std::ranges::find_if(
        lists_, [&](const PlanPtr* one) { return ColumnSet(OutputsOf(**one)).Covers(bound); });
    if (!MayBeKey(value) || !value->type.is_time() || list == lists_.end() || !IsHarmless(bound) ||
        AnyStep(***list, MayDifferEachTime)) {
      return nullptr;
    }
    const double edges = CountValues(***list, *bound);
    if (edges > kMaxEdges || CountValues(facts_, *value) < kMinValuesPerEdge * edges) {
      return nullptr;
    }
    Key& key = KeyFor(value, *list);
    key.bounds.push_back({side == 0 ? comparison.compare : Mirrored(comparison.compare), bound});
    key.edge_count += edges;
    auto rounded = std::make_shared<Expression>(comparison);
    rounded->arguments[side] = ColumnFor(key.id, columns_);
    return rounded;
  }

  /// Ties may fall differently in a copy of the step.
  static bool MayDifferEachTime(const Plan& step) {
    return NodeOf<LimitNode>(step) != nullptr || NodeOf<WindowNode>(step) != nullptr;
  }

  Key& KeyFor(const ExpressionPtr& value, PlanPtr* list) {
    const auto found = std::ranges::find_if(keys_, [&](const Key& key) {
      return key.list == list && SameExpression(*key.value, *value);
    });
    if (found != keys_.end()) {
      return *found;
    }
    std::string name = ExpressionText(*value, [&](ColumnId id) { return columns_[id].name; });
    keys_.push_back({columns_.Add(std::move(name), value->type), value, list});
    return keys_.back();
  }

  /// For a list that is the events themselves, or their pairs of day and user.
  void DropRepeats(PlanPtr& list) {
    const ColumnSet own(OutputsOf(*list));
    const auto is_coarse = [&](const ExpressionPtr& part) {
      return own.Touches(part) && own.Covers(part) && IsHarmless(part) &&
             (part->kind == ExpressionKind::kColumn || ColumnsOf(*part).size() == 1);
    };
    AggregateNode distinct;
    const auto through_groups = [&](const ExpressionPtr& part) -> ExpressionPtr {
      if (!is_coarse(part)) {
        return nullptr;
      }
      const auto same = [&](const auto& group) { return SameExpression(*group.expression, *part); };
      if (std::ranges::none_of(distinct.groups, same)) {
        std::string name = ExpressionText(*part, [&](ColumnId id) { return columns_[id].name; });
        distinct.groups.push_back({columns_.Add(std::move(name), part->type), part});
      }
      return ColumnFor(std::ranges::find_if(distinct.groups, same)->id, columns_);
    };
    std::vector<std::pair<ExpressionPtr*, ExpressionPtr>> changes;
    const auto note = [&](ExpressionPtr& reader) {
      changes.emplace_back(&reader, Rewrite(reader, through_groups));
    };
    std::ranges::for_each(conditions_, note);
    std::ranges::for_each(node_.groups, note, &NamedExpression::expression);
    for (NamedAggregate& named : stages_->kept) {
      VisitAggregate(named.aggregate, note);
    }
    if (distinct.groups.empty() || RowsOfTables(*list) <= kMaxEdges ||
        std::ranges::any_of(distinct.groups, [](const NamedExpression& group) {
          return IsAmbiguousAsKey(group.expression->type);
        })) {
      return;
    }
    for (auto& [reader, changed] : changes) {
      *reader = std::move(changed);
    }
    list = PlanOf(std::move(distinct), std::move(list));
    SkipDistinct(*list);
  }

  AggregateNode node_;
  Conditions conditions_;
  const Plan& facts_;
  const ColumnSet fact_columns_;
  /// The other inputs of the join.
  const std::vector<PlanPtr*> lists_;
  ColumnSet list_columns_;
  ColumnRegistry& columns_;
  std::vector<Count> counts_;
  ColumnSet counted_;
  std::vector<Key> keys_;
  std::optional<TwoStages> stages_;
};

bool SplitAroundLeftJoin(PlanPtr& plan, ColumnRegistry& columns) {
  Plan& joined = *plan->inputs[0];
  ExpressionPtr& on = NodeOf<JoinNode>(joined)->condition;
  SetSplit split(*NodeOf<AggregateNode>(*plan), Conjuncts(on), *joined.inputs[1],
                 {&joined.inputs[0]}, columns);
  if (!split.IsPossible(JoinKind::kLeft)) {
    return false;
  }
  split.AddFirstStage(joined.inputs[1]);
  on = MakeAnd(split.conditions());
  plan = split.SecondStage(std::move(plan->inputs[0]));
  return true;
}

bool SplitAroundInnerJoins(PlanPtr& plan, ColumnId counted, ColumnRegistry& columns) {
  InnerJoins others(plan->inputs[0]);
  ColumnSet star_columns;
  std::vector<PlanPtr*> inputs = TakeLargestStar(others, star_columns);
  if (!star_columns.Has(counted)) {
    others = InnerJoins(plan->inputs[0]);
    const auto source = std::ranges::find_if(others.inputs, [&](const PlanPtr* input) {
      return std::ranges::count(OutputsOf(**input), counted) > 0;
    });
    inputs = {*source};
    others.inputs.erase(source);
  }
  PlanPtr facts;
  for (const PlanPtr* input : inputs) {
    AddInnerJoin(facts, CopyOf(**input), others.conditions);
  }
  SetSplit split(*NodeOf<AggregateNode>(*plan), others.conditions, *facts, others.inputs, columns);
  if (!split.IsPossible(JoinKind::kInner)) {
    return false;
  }
  split.AddFirstStage(facts);
  others.conditions = split.conditions();
  others.inputs.push_back(&facts);
  plan = split.SecondStage(others.Rebuild());
  return true;
}

bool SplitAroundJoins(PlanPtr& plan, ColumnId counted, ColumnRegistry& columns) {
  if (InnerJoins::Absorbs(*plan->inputs[0])) {
    return SplitAroundInnerJoins(plan, counted, columns);
  }
  const auto* join = NodeOf<JoinNode>(*plan->inputs[0]);
  return join != nullptr && join->kind == JoinKind::kLeft && SplitAroundLeftJoin(plan, columns);
}

/// Moves each left join, as of a dotted path, down to the one input that its condition reads.
/// Returns whether any has moved.
bool SinkLeftJoins(PlanPtr& plan) {
  const auto* join = NodeOf<JoinNode>(*plan);
  if (join == nullptr && NodeOf<FilterNode>(*plan) == nullptr) {
    return false;
  }
  const bool moved = SinkLeftJoins(plan->inputs[0]);
  const auto* below = NodeOf<JoinNode>(*plan->inputs[0]);
  if (join == nullptr || join->kind != JoinKind::kLeft || below == nullptr ||
      (below->kind != JoinKind::kInner && below->kind != JoinKind::kLeft)) {
    return moved;
  }
  for (std::size_t side = below->kind == JoinKind::kLeft ? 1 : 0; side < 2; ++side) {
    const ColumnSet holder(OutputsOf(*plan->inputs[0]->inputs[side]));
    ColumnSet both = holder;
    both.Add(OutputsOf(*plan->inputs[1]));
    // A row that the lower join leaves unmatched must find no match here either.
    if (both.Covers(join->condition) && RejectsNulls(Conjuncts(join->condition), holder)) {
      PlanPtr lower = std::move(plan->inputs[0]);
      plan->inputs[0] = std::move(lower->inputs[side]);
      lower->inputs[side] = std::move(plan);
      plan = std::move(lower);
      SinkLeftJoins(plan->inputs[side]);
      return true;
    }
  }
  return moved;
}

}  // namespace

bool CountThroughSets(PlanPtr& plan, ColumnRegistry& columns) {
  const auto* node = NodeOf<AggregateNode>(*plan);
  if (node == nullptr) {
    return false;
  }
  return std::ranges::any_of(std::vector(node->aggregates), [&](const NamedAggregate& named) {
    const std::optional<Aggregate> count = AsDistinctCount(named.aggregate);
    // A sort that a limit has kept would give the sets an order.
    if (!count || !IsMovable(*plan) ||
        AnyStep(*plan, [](const Plan& step) { return NodeOf<SortNode>(step) != nullptr; })) {
      return false;
    }
    const ColumnId counted = count->arguments[0]->column;
    if (SplitAroundJoins(plan, counted, columns)) {
      return true;
    }
    PlanPtr other = CopyOf(*plan);
    if (!SinkLeftJoins(other->inputs[0]) || !SplitAroundJoins(other, counted, columns)) {
      return false;
    }
    plan = std::move(other);
    return true;
  });
}

}  // namespace orrery::planning
