#include "engine/plan/regroup/two_stages.h"

#include <algorithm>
#include <utility>

#include "engine/plan/condition_logic.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/split_aggregates.h"

namespace orrery::planning {
namespace {

// A sum of wider numbers could overflow in a part, and not in the whole.
constexpr int kMaxSplitDigits = 26;

bool MayOverflowInPart(const NamedAggregate& named) {
  const Aggregate& aggregate = named.aggregate;
  return aggregate.kind == AggregateKind::kSum && aggregate.arguments[0]->type.is_exact_number() &&
         aggregate.arguments[0]->type.precision > kMaxSplitDigits;
}

/// Gives each a new id, and returns how to read it.
Substitution RenameAggregates(std::vector<NamedAggregate>& aggregates, ColumnRegistry& columns) {
  Substitution renamed;
  for (NamedAggregate& named : aggregates) {
    const ColumnId before = std::exchange(named.id, AddColumnLike(named.id, columns));
    renamed.emplace(before, ColumnFor(named.id, columns));
  }
  return renamed;
}

}  // namespace

std::optional<TwoStages> TwoStages::Of(std::span<const NamedAggregate> aggregates,
                                       ColumnRegistry& columns) {
  std::optional<SplitAggregates> split = TryToSplit(aggregates, columns);
  if (!split || std::ranges::any_of(split->parts, MayOverflowInPart)) {
    return std::nullopt;
  }
  const Substitution parts = RenameAggregates(split->parts, columns);
  const Substitution merges = RenameAggregates(split->merges, columns);
  for (NamedAggregate& merge : split->merges) {
    merge.aggregate.arguments[0] = Substitute(merge.aggregate.arguments[0], parts);
  }
  for (NamedExpression& result : split->results) {
    result.expression = Substitute(result.expression, merges);
  }
  return TwoStages{std::move(split->parts), std::move(split->merges), std::move(split->results)};
}

PlanPtr TwoStages::Merge(AggregateNode node, PlanPtr input, const ColumnRegistry& columns) const {
  node.aggregates = kept;
  input = PlanOf(std::move(node), std::move(input));
  const Layout passed = OutputsOf(*input);
  ProjectNode project{ColumnsAs(passed, passed, columns)};
  std::ranges::copy(merges, std::back_inserter(NodeOf<AggregateNode>(*input)->aggregates));
  std::ranges::copy(results, std::back_inserter(project.columns));
  return PlanOf(std::move(project), std::move(input));
}

bool CannotFail(const Aggregate& part) {
  const auto may_fail = [](const ExpressionPtr& one) { return one && MayFail(*one); };
  return (part.kind != AggregateKind::kSum || part.type.is_exact_number()) &&
         !may_fail(part.filter) && std::ranges::none_of(part.arguments, may_fail);
}

Layout FineGroups(const Plan& rows, const ColumnSet& read, const ColumnRegistry& columns) {
  const Layout keys = read.Among(OutputsOf(rows));
  const auto is_ambiguous = [&](ColumnId id) { return IsAmbiguousAsKey(columns[id].type); };
  return std::ranges::any_of(keys, is_ambiguous) ? Layout{} : keys;
}

Substitution AddFirstStage(PlanPtr& rows, const Layout& keys, std::vector<NamedAggregate> parts,
                           AggregateNode& second, ColumnRegistry& columns) {
  Layout ids;
  for (const ColumnId key : keys) {
    ids.push_back(AddColumnLike(key, columns));
  }
  rows = PlanOf(AggregateNode{ColumnsAs(keys, ids, columns), std::move(parts)}, std::move(rows));
  Substitution renamed = Renaming(keys, ids, columns);
  for (NamedExpression& group : second.groups) {
    group.expression = Substitute(group.expression, renamed);
  }
  return renamed;
}

}  // namespace orrery::planning
