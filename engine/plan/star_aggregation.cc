#include "engine/plan/star_aggregation.h"

#include <algorithm>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/expression/builders.h"
#include "engine/operators/hash_aggregate.h"
#include "engine/operators/rounds.h"
#include "engine/operators/sources.h"
#include "engine/operators/transforms.h"

namespace orrery::planning {
namespace {

// Each grouping set is a scan of its own. With more, one pass over listed rows is cheaper.
constexpr std::size_t kMaxScannedSets = 32;

OperatorPtr ScanGroupingSet(const StarQuery& star, const AggregateNode& node, std::size_t set,
                            const BuildContext& context) {
  AggregateNode plain{.aggregates = node.aggregates};
  std::vector<NamedExpression> columns;
  for (std::size_t index = 0; index < node.groups.size(); ++index) {
    const auto& [id, expression] = node.groups[index];
    const bool is_grouped = std::ranges::count(node.grouping_sets[set], index) > 0;
    if (is_grouped) {
      plain.groups.push_back(node.groups[index]);
    }
    columns.push_back({id, is_grouped ? MakeColumn(id, expression->type)
                                      : MakeConstant(Value::Null(expression->type))});
  }
  for (const auto& [id, aggregate] : node.aggregates) {
    columns.push_back({id, MakeColumn(id, aggregate.type)});
  }
  columns.push_back({node.set_number, MakeConstant(Value::Of(context.columns[node.set_number].type,
                                                             static_cast<std::int64_t>(set)))});
  StarQuery trimmed = TrimStar(star, ReadByAggregate(plain));
  return MakeProject(context.Step(MakeStarAggregate(std::move(trimmed), std::move(plain), {},
                                                    MakeHashAggregate, context.task)),
                     columns);
}

OperatorPtr ScanGroupingSets(const StarQuery& star, const AggregateNode& node,
                             const BuildContext& context) {
  std::vector<OperatorPtr> sets;
  sets.reserve(node.grouping_sets.size());
  for (std::size_t set = 0; set < node.grouping_sets.size(); ++set) {
    sets.push_back(ScanGroupingSet(star, node, set, context));
  }
  Layout layout = sets.front()->layout();
  return MakeAppend(std::move(sets), std::move(layout));
}

}  // namespace

OperatorPtr AggregateRelation(Relation input, AggregateNode node, GroupPruning pruning,
                              const BuildContext& context) {
  const ColumnSet read = ReadByAggregate(node);
  // The star scan may compute an expression once for many rows.
  const bool is_volatile =
      std::ranges::any_of(ExpressionsOf(node),
                          [](const ExpressionPtr* expression) { return IsVolatile(**expression); });
  if (!input.star || is_volatile || node.grouping_sets.size() > kMaxScannedSets) {
    return context.Step(
        MakeForEachRound(ListRows(std::move(input), read, context), context.task,
                         [node = std::move(node), task = context.task](OperatorPtr rows) {
                           return MakeHashAggregate(std::move(rows), node, task);
                         }));
  }
  const auto pass = [groups =
                         node.grouping_sets.empty() ? node.groups : std::vector<NamedExpression>{}](
                        const ExpressionPtr& test) { return TestBelow(test, groups); };
  const auto aggregate = [node = std::move(node), pruning = std::move(pruning),
                          context](const StarQuery& star) {
    return context.Step(
        node.grouping_sets.empty()
            ? MakeStarAggregate(star, node, pruning, MakeHashAggregate, context.task)
            : ScanGroupingSets(star, node, context));
  };
  return RunStar(std::move(input), read, aggregate, pass, context);
}

}  // namespace orrery::planning
