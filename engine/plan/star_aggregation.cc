#include "engine/plan/star_aggregation.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/expression/builders.h"
#include "engine/operators/grouping_sets.h"
#include "engine/operators/hash_aggregate.h"
#include "engine/operators/rounds.h"
#include "engine/operators/transforms.h"
#include "engine/plan/group_labels.h"
#include "engine/plan/split_aggregates.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

// Each grouping set is a step of its own. With more, one pass that makes them all is cheaper.
constexpr std::size_t kMaxSeparateSets = 32;
// A scan reads about this many rows in the time that it takes to merge one group.
constexpr std::uint64_t kScannedRowsPerMerge = 32;
constexpr std::uint64_t kFewGroups = 1024;

using Merges = std::optional<std::vector<NamedAggregate>>;

OperatorPtr ScanGroupingSets(const StarQuery& star, const AggregateNode& node, const Merges& merges,
                             const BuildContext& context) {
  std::uint64_t scanned_rows = 0;
  for (const StarTable& table : star.tables) {
    scanned_rows += table.scan.table->row_count();
  }
  const auto scan = [star, context](AggregateNode plain) {
    StarQuery trimmed = TrimStar(star, ReadByAggregate(plain));
    return context.Step(MakeStarAggregate(std::move(trimmed), std::move(plain), {},
                                          MakeHashAggregate, context.task));
  };
  return MakeGroupingSets(node, {scan, merges, kFewGroups + scanned_rows / kScannedRowsPerMerge},
                          context.task);
}

OperatorPtr AggregateRows(OperatorPtr rows, const AggregateNode& node, const Merges& merges,
                          const BuildContext& context) {
  const auto contains_all = [&](const std::vector<std::size_t>& finest) {
    return std::ranges::all_of(node.grouping_sets, std::bind_front(ContainsSet, finest));
  };
  if (!merges || std::ranges::none_of(node.grouping_sets, contains_all)) {
    return MakeHashAggregate(std::move(rows), node, context.task);
  }
  // Only the finest set reads the rows.
  const auto aggregate = [unread = std::make_shared<OperatorPtr>(std::move(rows)),
                          context](AggregateNode plain) {
    return context.Step(MakeHashAggregate(std::move(*unread), std::move(plain), context.task));
  };
  return MakeGroupingSets(node, {aggregate, merges}, context.task);
}

OperatorPtr AggregateInput(Relation input, AggregateNode node, const Merges& merges,
                           GroupPruning pruning, const BuildContext& context) {
  const ColumnSet read = ReadByAggregate(node);
  // The star scan may compute an expression once for many rows.
  const bool is_volatile =
      std::ranges::any_of(ExpressionsOf(node),
                          [](const ExpressionPtr* expression) { return IsVolatile(**expression); });
  if (!input.star || is_volatile || node.grouping_sets.size() > kMaxSeparateSets) {
    return context.Step(
        MakeForEachRound(ListRows(std::move(input), read, context), context.task,
                         [node = std::move(node), merges, context](OperatorPtr rows) {
                           return AggregateRows(std::move(rows), node, merges, context);
                         }));
  }
  const auto pass = [groups =
                         node.grouping_sets.empty() ? node.groups : std::vector<NamedExpression>{}](
                        const ExpressionPtr& test) { return TestBelow(test, groups); };
  const auto aggregate = [node = std::move(node), merges, pruning = std::move(pruning),
                          context](const StarQuery& star) {
    return context.Step(
        node.grouping_sets.empty()
            ? MakeStarAggregate(star, node, pruning, MakeHashAggregate, context.task)
            : ScanGroupingSets(star, node, merges, context));
  };
  return RunStar(std::move(input), read, aggregate, pass, context);
}

OperatorPtr AggregateWithLabels(Relation input, AggregateNode node, GroupPruning pruning,
                                const BuildContext& context) {
  std::vector<NamedExpression> columns = NumberLabels(node.groups, context.columns);
  if (columns.empty()) {
    return AggregateInput(std::move(input), std::move(node), {}, std::move(pruning), context);
  }
  for (const auto& [id, aggregate] : node.aggregates) {
    columns.push_back({id, MakeColumn(id, aggregate.type)});
  }
  return MakeProject(
      AggregateInput(std::move(input), std::move(node), {}, std::move(pruning), context), columns);
}

}  // namespace

OperatorPtr AggregateRelation(Relation input, AggregateNode node, GroupPruning pruning,
                              const BuildContext& context) {
  const std::size_t set_count = node.grouping_sets.size();
  if (set_count == 0) {
    return AggregateWithLabels(std::move(input), std::move(node), std::move(pruning), context);
  }
  std::optional<SplitAggregates> split = set_count > 1 && set_count <= kMaxSeparateSets
                                             ? TryToSplit(node.aggregates, context.columns)
                                             : std::nullopt;
  if (!split) {
    return AggregateInput(std::move(input), std::move(node), {}, std::move(pruning), context);
  }
  std::vector<NamedExpression> columns;
  columns.reserve(node.groups.size() + split->results.size() + 1);
  for (const auto& [id, expression] : node.groups) {
    columns.push_back({id, MakeColumn(id, expression->type)});
  }
  columns.insert(columns.end(), split->results.begin(), split->results.end());
  columns.push_back({node.set_number, MakeColumn(node.set_number, kBigIntType)});
  node.aggregates = std::move(split->parts);
  return MakeProject(
      AggregateInput(std::move(input), std::move(node), std::move(split->merges), {}, context),
      columns);
}

}  // namespace orrery::planning
