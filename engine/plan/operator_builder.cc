#include "engine/plan/operator_builder.h"

#include <algorithm>
#include <utility>

#include "engine/operators/expand.h"
#include "engine/operators/recursive_union.h"
#include "engine/operators/rounds.h"
#include "engine/operators/set_operation.h"
#include "engine/operators/sort.h"
#include "engine/operators/sources.h"
#include "engine/operators/transforms.h"
#include "engine/operators/window.h"
#include "engine/plan/join_order.h"
#include "engine/plan/join_relations.h"
#include "engine/plan/sequences/sequence_builder.h"
#include "engine/plan/sharing/shared_plans.h"
#include "engine/plan/star_aggregation.h"
#include "engine/plan/window_steps.h"

namespace orrery::planning {
namespace {

// Past this a top-N would hold too much, and a sort can spill.
constexpr std::uint64_t kMaxTopRows = 100'000;

/// What the steps above want of a plan.
struct Demand {
  ColumnSet columns;
  /// The rows that they will drop anyway.
  GroupPruning pruning;
  /// The same, for a window.
  std::optional<RankLimit> rank_limit;
};

class OperatorBuilder {
 public:
  OperatorBuilder(Plan& plan, const BuildContext& context)
      : estimator_(plan), shared_(plan, estimator_, context), context_(context) {}

  OperatorPtr BuildExactly(PlanPtr plan, const Layout& layout) {
    return MakeColumnChoice(Build(std::move(plan), {ColumnSet(layout)}), layout);
  }

 private:
  OperatorPtr Build(PlanPtr plan, const Demand& demand) {
    return ListRows(BuildRelation(std::move(plan), demand), demand.columns, context_,
                    demand.pruning.top);
  }

  Relation BuildRelation(PlanPtr plan, const Demand& demand) {
    if (built_leaf_ && plan->inputs.empty()) {
      return std::move(*built_leaf_);
    }
    if (shared_.Has(*plan)) {
      return {.rows = shared_.Build(std::move(plan), demand.columns,
                                    std::bind_front(&OperatorBuilder::BuildExactly, this))};
    }
    if (IsFence(*plan)) {
      return BuildFenced(*plan, demand.columns);
    }
    if (std::optional<FoundSequence> found =
            FindSequence(*plan, context_.columns, std::bind_front(&SharedPlans::Has, &shared_))) {
      return {.rows = BuildSequenceSteps(std::move(plan), std::move(*found), demand)};
    }
    if (!JoinGraph::Absorbs(*plan)) {
      return {.rows =
                  std::visit([&](auto& node) { return Visit(node, *plan, demand); }, plan->node)};
    }
    JoinGraph graph = JoinGraph::Of(std::move(plan));
    DeriveFilters(graph);
    GrowStars(graph);
    const SubplanBuilder build = [&](PlanPtr input, const ColumnSet& needed) {
      return Build(std::move(input), {needed});
    };
    return JoinInOrder(std::move(graph), demand.columns, build, estimator_, context_);
  }

  OperatorPtr BuildSequenceSteps(PlanPtr plan, FoundSequence found, const Demand& demand) {
    const Layout output = demand.columns.Among(OutputsOf(*plan));
    found.read.Add(output);
    PlanPtr below = std::move(*found.input);
    *found.input = PlanOf(ValuesNode{.ids = OutputsOf(*below)});
    const auto by_sorting = [steps = std::shared_ptr<Plan>(std::move(plan)), demand, output,
                             context = context_](Relation input) {
      PlanPtr copy = CopyOf(*steps);
      OperatorBuilder builder(*copy, context);
      builder.built_leaf_ = std::move(input);
      return MakeColumnChoice(builder.Build(std::move(copy), demand), output);
    };
    return BuildSequence(BuildRelation(std::move(below), {found.read}), found.read,
                         std::move(found.steps), output, by_sorting, context_);
  }

  /// A star tests its conditions in order, unless it has folded them without a failure.
  Relation BuildFenced(Plan& fence, ColumnSet columns) {
    const ExpressionPtr& condition = NodeOf<FilterNode>(fence)->condition;
    columns.AddReadBy(condition);
    Relation relation = BuildRelation(std::move(fence.inputs[0]), {std::move(columns)});
    if (condition->constant == Value::Boolean(true)) {
      return relation;
    }
    if (relation.late_filters.empty()) {
      relation.Filter(Conjuncts(condition), context_);
    } else {
      AppendConditions(Conjuncts(condition), relation.late_filters);
    }
    return relation;
  }

  OperatorPtr Visit(ScanNode& node, Plan&, const Demand& demand) {
    return ListRows({StarQuery{{{std::move(node)}}}}, demand.columns, context_, demand.pruning.top);
  }

  OperatorPtr Visit(ValuesNode& node, Plan&, const Demand&) {
    return context_.Step(MakeValues(std::move(node)));
  }

  OperatorPtr Visit(ExpandNode& node, Plan& plan, const Demand& demand) {
    if (IsOneRow(*plan.inputs[0])) {
      return context_.Step(MakeExpandOnce(std::move(node)));
    }
    Demand below{demand.columns};
    for (const NamedSet& set : node.sets) {
      below.columns.AddReadBy(set.call.arguments);
    }
    return context_.Step(
        MakeExpand(Build(std::move(plan.inputs[0]), below), std::move(node), demand.columns));
  }

  OperatorPtr Visit(FilterNode& node, Plan& plan, Demand demand) {
    demand.columns.AddReadBy(node.condition);
    const auto top = std::exchange(demand.pruning, {}).top;
    if (const auto* aggregate = NodeOf<AggregateNode>(*plan.inputs[0])) {
      const ColumnSet results = ResultsOf(*aggregate);
      Conditions others = Conjuncts(node.condition);
      demand.pruning.having = AllOf(TakeIf(others, [&](const ExpressionPtr& condition) {
        return results.Covers(condition) && !IsVolatile(*condition);
      }));
      demand.pruning.top = others.empty() ? top : std::nullopt;
    } else if (const auto* window = NodeOf<WindowNode>(*plan.inputs[0])) {
      demand.rank_limit = RankLimitOf(Conjuncts(node.condition), *window);
    }
    return context_.Step(MakeFilter(Build(std::move(plan.inputs[0]), demand), node.condition));
  }

  OperatorPtr Visit(ProjectNode& node, Plan& plan, const Demand& demand) {
    Demand below;
    bool computes = false;
    const auto& top = demand.pruning.top;
    for (const auto& [id, expression] : node.columns) {
      below.columns.AddReadBy(expression);
      computes |= expression->kind != ExpressionKind::kColumn;
      if (top && top->key.id == id && expression->kind == ExpressionKind::kColumn) {
        below.pruning.top = {{expression->column, top->key.order}, top->count};
      }
    }
    OperatorPtr project = MakeProject(Build(std::move(plan.inputs[0]), below), node.columns);
    return computes ? context_.Step(std::move(project)) : std::move(project);
  }

  // A graph takes every join but a full one.
  OperatorPtr Visit(JoinNode& node, Plan& plan, const Demand& demand) {
    Demand below{demand.columns};
    below.columns.AddReadBy(node.condition);
    const auto side = [&](PlanPtr input) {
      SizedRelation sized{.columns = below.columns.Among(OutputsOf(*input)),
                          .rows = estimator_.Rows(*input)};
      sized.relation = BuildRelation(std::move(input), below);
      return sized;
    };
    SizedRelation left = side(std::move(plan.inputs[0]));
    return JoinRelations(std::move(left), side(std::move(plan.inputs[1])), node, demand.columns,
                         context_);
  }

  OperatorPtr Visit(AggregateNode& node, Plan& plan, const Demand& demand) {
    GroupPruning pruning = demand.pruning;
    if (pruning.top && !ResultsOf(node).Has(pruning.top->key.id)) {
      pruning.top.reset();
    }
    for (const NamedExpression& group : node.groups) {
      if (!demand.columns.Has(group.id)) {
        pruning.unread.push_back(group.id);
      }
    }
    Relation input = BuildRelation(std::move(plan.inputs[0]), {ReadByAggregate(node)});
    return AggregateRelation(std::move(input), std::move(node), std::move(pruning), context_);
  }

  OperatorPtr Visit(SortNode& node, Plan& plan, const Demand& demand) {
    OperatorPtr input = Build(std::move(plan.inputs[0]), {WithKeys(demand.columns, node)});
    return Stateful(std::move(input), [node](OperatorPtr rows, const TaskContext& task) {
      return MakeSort(std::move(rows), node.keys, task);
    });
  }

  OperatorPtr Visit(LimitNode& node, Plan& plan, const Demand& demand) {
    Plan& below = *plan.inputs[0];
    const auto* sort = NodeOf<SortNode>(below);
    if (sort == nullptr || sort->keys.empty() || !node.count || *node.count > kMaxTopRows ||
        node.offset > kMaxTopRows) {
      return Stateful(Build(std::move(plan.inputs[0]), {demand.columns}),
                      [node](OperatorPtr rows, const TaskContext& task) {
                        return MakeLimit(std::move(rows), node, task);
                      });
    }
    const GroupPruning::Top top{sort->keys.front(), *node.count + node.offset};
    OperatorPtr input =
        Build(std::move(below.inputs[0]), {WithKeys(demand.columns, *sort), {nullptr, top}});
    return Stateful(std::move(input),
                    [keys = sort->keys, node](OperatorPtr rows, const TaskContext& task) {
                      return MakeTopN(std::move(rows), keys, node, task);
                    });
  }

  OperatorPtr Visit(SetNode& node, Plan& plan, const Demand&) {
    if (node.recursion) {
      return BuildRecursion(node, plan);
    }
    std::vector<OperatorPtr> inputs;
    inputs.reserve(plan.inputs.size());
    for (std::size_t index = 0; index < plan.inputs.size(); ++index) {
      inputs.push_back(BuildExactly(std::move(plan.inputs[index]), node.input_ids[index]));
    }
    return context_.Step(
        MakeSetOperation(std::move(inputs), node, context_.columns, context_.task));
  }

  OperatorPtr BuildRecursion(const SetNode& node, Plan& plan) {
    const auto round = std::make_shared<LastRound>();
    recursions_.emplace_back(node.recursion->number, round);
    OperatorPtr first = BuildExactly(std::move(plan.inputs[0]), node.input_ids[0]);
    OperatorPtr next = BuildExactly(std::move(plan.inputs[1]), node.input_ids[1]);
    recursions_.pop_back();
    return context_.Step(MakeRecursiveUnion(std::move(first), std::move(next), round, node,
                                            context_.columns, context_.task));
  }

  OperatorPtr Visit(LastRoundNode& node, Plan&, const Demand&) {
    auto recursion = recursions_.rbegin();
    for (; recursion->first != node.number; ++recursion) {
      recursion->second->is_nested = true;
    }
    return context_.Step(MakeLastRound(recursion->second, std::move(node.ids)));
  }

  OperatorPtr Visit(WindowNode& node, Plan& plan, const Demand& demand) {
    PlanPtr input = std::move(plan.inputs[0]);
    std::vector<WindowNode> windows = WindowsOfOneSort(std::move(node), input);
    Demand below{demand.columns};
    for (WindowNode& window : windows) {
      AddReadByWindow(window, below.columns);
    }
    return Stateful(Build(std::move(input), below), [windows, limit = demand.rank_limit,
                                                     &columns = context_.columns](
                                                        OperatorPtr rows, const TaskContext& task) {
      if (limit && windows.size() == 1) {
        rows = KeepPartitionLeaders(std::move(rows), windows[0], *limit, columns, task);
      }
      return MakeWindow(std::move(rows), windows, task);
    });
  }

  /// A step that cannot be opened twice.
  OperatorPtr Stateful(OperatorPtr input,
                       std::function<OperatorPtr(OperatorPtr, const TaskContext&)> make) const {
    return context_.Step(
        MakeForEachRound(std::move(input), context_.task,
                         [make = std::move(make), task = context_.task](OperatorPtr rows) {
                           return make(std::move(rows), task);
                         }));
  }

  static ColumnSet ResultsOf(const AggregateNode& node) {
    ColumnSet results;
    for (const NamedAggregate& named : node.aggregates) {
      results.Add(named.id);
    }
    return results;
  }

  static ColumnSet WithKeys(ColumnSet columns, const SortNode& sort) {
    for (const SortKey& key : sort.keys) {
      columns.Add(key.id);
    }
    return columns;
  }

  Estimator estimator_;
  SharedPlans shared_;
  const BuildContext& context_;
  /// Stands for the one leaf of the plan.
  std::optional<Relation> built_leaf_;
  /// Those around the step that is being built, by their numbers.
  std::vector<std::pair<std::size_t, std::shared_ptr<LastRound>>> recursions_;
};

}  // namespace

OperatorPtr BuildOperators(PlanPtr plan, const Layout& output, const BuildContext& context) {
  OperatorBuilder builder(*plan, context);
  return builder.BuildExactly(std::move(plan), output);
}

}  // namespace orrery::planning
