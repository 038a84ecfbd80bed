#include <algorithm>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/operators/join_keys.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/rewrites.h"

// Conditions keep their written order, inner queries' first, so that one may guard the next.

namespace orrery::planning {
namespace {

constexpr std::size_t kMaxComparedConditions = 64;

bool IsConstantCondition(const ExpressionPtr& condition) {
  return condition->kind == ExpressionKind::kConstant;
}

bool IsVolatileCondition(const ExpressionPtr& condition) { return IsVolatile(*condition); }

Conditions TakeCovered(Conditions& conditions, const ColumnSet& columns) {
  return TakeIf(conditions, [&](const ExpressionPtr& condition) {
    return columns.Covers(condition) && !IsVolatile(*condition);
  });
}

/// Takes the conditions that can be written in terms of `values`, and writes them so. Within a
/// fence, one that has come through it must not turn into one that may fail.
Conditions TakeRewritten(Conditions& conditions, const std::vector<NamedExpression>& values,
                         bool is_fenced) {
  Substitution substitution;
  ColumnSet known;
  for (const auto& [id, expression] : values) {
    if (IsModest(*expression) && !IsVolatile(*expression)) {
      substitution.emplace(id, expression);
      known.Add(id);
    }
  }
  Conditions rewritten;
  std::erase_if(conditions, [&](const ExpressionPtr& condition) {
    const ExpressionPtr below =
        known.Covers(condition) ? Substitute(condition, substitution) : nullptr;
    if (!below || !IsModest(*below) || (is_fenced && MayFail(*below))) {
      return false;
    }
    AppendConditions(FactoredConjuncts(below), rewritten);
    return true;
  });
  return rewritten;
}

/// The plain tests among `known`, as tests of the columns of `other` that `on` equates with theirs.
/// Tables are left to `DeriveFilters`, which knows when such a test pays.
Conditions TestsForOtherSide(const Conditions& known, const Conditions& on, const Plan& other) {
  Conditions tests;
  // Among more, repeats would stay, and multiply from join to join.
  if (known.size() > kMaxComparedConditions) {
    return tests;
  }
  for (const ExpressionPtr& equality : on) {
    for (std::size_t side = 0; side < 2 && IsColumnEquality(*equality); ++side) {
      const Expression& from = *equality->arguments[side];
      const ExpressionPtr& to = equality->arguments[1 - side];
      for (const ExpressionPtr& test : known) {
        if (IsPlainTest(*test) && ColumnsOf(*test) == Layout{from.column} &&
            from.type == to->type && IsComputedColumn(other, to->column)) {
          tests.push_back(Substitute(test, {{from.column, to}}));
        }
      }
    }
  }
  return tests;
}

/// One test may arrive by several ways, and estimates would count it each time.
Conditions WithoutRepeats(Conditions conditions) {
  if (conditions.size() > kMaxComparedConditions) {
    return conditions;
  }
  Conditions kept;
  for (ExpressionPtr& condition : conditions) {
    if (!IsPlainTest(*condition) || !ContainsTerm(kept, condition)) {
      kept.push_back(std::move(condition));
    }
  }
  return kept;
}

class FilterPusher {
 public:
  explicit FilterPusher(const ColumnRegistry& columns, bool is_fenced = false)
      : columns_(columns), is_fenced_(is_fenced) {}

  /// Makes `plan` give only the rows that meet the conditions, none of which is volatile.
  void Push(PlanPtr& plan, Conditions conditions) const {
    for (const ExpressionPtr& constant : TakeIf(conditions, IsConstantCondition)) {
      if (constant->constant != Value::Boolean(true)) {
        const Layout ids = OutputsOf(*plan);
        plan = PlanOf(ValuesNode{EmptyBatch(ids, columns_), ids});
        return;
      }
    }
    if (IsFence(*plan)) {
      ExpressionPtr& held = NodeOf<FilterNode>(*plan)->condition;
      Conditions fallible = TakeIf(conditions, [](const auto& one) { return MayFail(*one); });
      fallible.insert(fallible.begin(), held);
      held = MakeAnd(std::move(fallible));
      FilterPusher(columns_, /*is_fenced=*/true)
          .Push(plan->inputs[0], std::exchange(conditions, {}));
    } else if (const auto* filter = NodeOf<FilterNode>(*plan)) {
      Conditions all = FactoredConjuncts(filter->condition);
      Conditions staying = TakeIf(all, IsVolatileCondition);
      AppendConditions(conditions, staying.empty() ? all : staying);
      plan = std::move(plan->inputs[0]);
      Push(plan, std::move(all));
      conditions = std::move(staying);
    } else {
      std::visit([&](auto& node) { Visit(node, *plan, conditions); }, plan->node);
    }
    plan = Filtered(std::move(plan), WithoutRepeats(std::move(conditions)));
  }

 private:
  // Each of these leaves in `conditions` the ones that must stay above the node.
  template <typename Node>
  void Visit(Node&, Plan& plan, Conditions&) const {
    for (PlanPtr& input : plan.inputs) {
      Push(input, {});
    }
  }

  void Visit(SortNode&, Plan& plan, Conditions& conditions) const {
    Push(plan.inputs[0], std::exchange(conditions, {}));
  }

  void Visit(ProjectNode& node, Plan& plan, Conditions& conditions) const {
    Push(plan.inputs[0], TakeRewritten(conditions, node.columns, is_fenced_));
  }

  void Visit(AggregateNode& node, Plan& plan, Conditions& conditions) const {
    const bool has_totals = node.groups.empty() || !node.grouping_sets.empty();
    Push(plan.inputs[0],
         has_totals ? Conditions{} : TakeRewritten(conditions, node.groups, is_fenced_));
  }

  void Visit(ExpandNode&, Plan& plan, Conditions& conditions) const {
    Push(plan.inputs[0], TakeCovered(conditions, ColumnSet(OutputsOf(*plan.inputs[0]))));
  }

  void Visit(WindowNode& node, Plan& plan, Conditions& conditions) const {
    Push(plan.inputs[0], TakeCovered(conditions, ColumnSet(node.partition)));
  }

  void Visit(SetNode& node, Plan& plan, Conditions& conditions) const {
    // A row that fails them may lead to one that does not.
    if (node.recursion) {
      Visit(*node.recursion, plan, conditions);
      return;
    }
    // EXCEPT or INTERSECT may be there to remove the rows on which a condition would fail.
    Conditions staying = TakeIf(conditions, [&](const ExpressionPtr& condition) {
      return node.kind != SetKind::kUnion && MayFail(*condition);
    });
    for (std::size_t input = 0; input < plan.inputs.size(); ++input) {
      Substitution renamed;
      for (std::size_t column = 0; column < node.ids.size(); ++column) {
        const ColumnId id = node.input_ids[input][column];
        renamed.emplace(node.ids[column], MakeColumn(id, columns_[id].type));
      }
      Conditions own = conditions;
      for (ExpressionPtr& condition : own) {
        condition = Substitute(condition, renamed);
      }
      Push(plan.inputs[input], std::move(own));
    }
    conditions = std::move(staying);
  }

  void Visit(JoinNode& node, Plan& plan, Conditions& conditions) const {
    ColumnSet left(OutputsOf(*plan.inputs[0]));
    ColumnSet right(OutputsOf(*plan.inputs[1]));
    if (node.kind == JoinKind::kFull) {
      if (!RejectsNulls(conditions, left) && RejectsNulls(conditions, right)) {
        std::swap(plan.inputs[0], plan.inputs[1]);
        std::swap(left, right);
      }
      node.kind = RejectsNulls(conditions, left) ? JoinKind::kLeft : JoinKind::kFull;
    }
    if (node.kind == JoinKind::kLeft && RejectsNulls(conditions, right)) {
      node.kind = JoinKind::kInner;
    }

    Conditions on = FactoredConjuncts(node.condition);
    Conditions for_left;
    Conditions for_right;
    if (node.kind == JoinKind::kInner) {
      AppendConditions(conditions, on);
      conditions = TakeIf(on, IsVolatileCondition);
      for_left = TakeCovered(on, left);
      for_right = TakeCovered(on, right);
    } else if (node.kind != JoinKind::kFull) {
      for_right = TakeCovered(on, right);
      for_left = node.kind == JoinKind::kSemi ? TakeCovered(on, left) : Conditions{};
      AppendConditions(TakeCovered(conditions, left), for_left);
    }
    const Conditions from_left = TestsForOtherSide(for_left, on, *plan.inputs[1]);
    if (node.kind == JoinKind::kInner || node.kind == JoinKind::kSemi) {
      AppendConditions(TestsForOtherSide(for_right, on, *plan.inputs[0]), for_left);
    }
    AppendConditions(from_left, for_right);
    for_right = WithoutRepeats(std::move(for_right));
    for_left = WithoutRepeats(std::move(for_left));
    // A side whose unmatched rows are dropped need not bring rows that cannot match.
    if (node.kind == JoinKind::kInner || node.kind == JoinKind::kSemi) {
      NarrowOuterJoins(*plan.inputs[0], on);
    }
    if (node.kind != JoinKind::kFull) {
      NarrowOuterJoins(*plan.inputs[1], on);
    }
    node.condition = AllOf(std::move(on));
    Push(plan.inputs[0], std::move(for_left));
    Push(plan.inputs[1], std::move(for_right));
  }

  /// Makes inner the left joins whose unmatched rows would fail `conditions` further up.
  static void NarrowOuterJoins(Plan& plan, const Conditions& conditions) {
    auto* join = NodeOf<JoinNode>(plan);
    if (join == nullptr && NodeOf<FilterNode>(plan) == nullptr) {
      return;
    }
    if (join != nullptr && join->kind == JoinKind::kLeft &&
        RejectsNulls(conditions, ColumnSet(OutputsOf(*plan.inputs[1])))) {
      join->kind = JoinKind::kInner;
    }
    if (join == nullptr || join->kind != JoinKind::kFull) {
      NarrowOuterJoins(*plan.inputs[0], conditions);
    }
    if (join != nullptr && join->kind == JoinKind::kInner) {
      NarrowOuterJoins(*plan.inputs[1], conditions);
    }
  }

  const ColumnRegistry& columns_;
  const bool is_fenced_;
};

}  // namespace

void PushFilters(Query& query) { FilterPusher(query.columns).Push(query.plan, {}); }

}  // namespace orrery::planning
