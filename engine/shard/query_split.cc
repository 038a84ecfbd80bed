#include "engine/shard/query_split.h"

#include <algorithm>
#include <utility>

#include "engine/expression/builders.h"
#include "engine/expression/folding.h"
#include "engine/expression/number_types.h"
#include "engine/plan/plan_tree.h"
#include "proto/types/error.h"
#include "proto/types/synonyms.h"
#include "proto/types/value_text.h"

namespace orrery::shard {
namespace {

using planning::NodeOf;
using planning::PlanOf;

std::size_t PositionOf(ColumnId id, const Layout& ids) {
  return std::ranges::find(ids, id) - ids.begin();
}

/// The column that `columns` pass on as `id`. None if they compute it.
std::optional<ColumnId> SourceOf(ColumnId id, const std::vector<NamedExpression>& columns) {
  const auto found = std::ranges::find(columns, id, &NamedExpression::id);
  if (found == columns.end()) {
    return id;
  }
  const Expression& value = *found->expression;
  return value.kind == ExpressionKind::kColumn ? std::optional(value.column) : std::nullopt;
}

/// Whether Spark would sort the values that it is sent otherwise than Orrery does.
bool NeedsSortBytes(Type type) { return type.is_array() || TravelsAsItsText(type); }

Column SortBytes(const Call& call) {
  return ComparedValues(call.arguments[0].Expanded(call.rows)).WithType(kByteaType);
}

}  // namespace

QuerySplit::QuerySplit(Query query, const ShardRecord& record) : query_(std::move(query)) {
  TakeOffOrderAndLimit();
  FindGrouping(record);
}

void QuerySplit::TakeOffOrderAndLimit() {
  if (const auto* limit = NodeOf<LimitNode>(*query_.plan)) {
    limit_ = *limit;
    query_.plan = std::move(query_.plan->inputs[0]);
  }
  if (const auto* sort = NodeOf<SortNode>(*query_.plan)) {
    order_ = sort->keys;
    query_.plan = std::move(query_.plan->inputs[0]);
  }
  final_ids_ = query_.output;
  ProjectNode with_sort_bytes;
  for (SortKey& key : order_) {
    if (NeedsSortBytes(query_.columns[key.id].type)) {
      ExpressionPtr bytes = FoldCall({"sort_bytes", SortBytes}, {Read(key.id)}, kByteaType);
      key.id = query_.columns.Add("order", kByteaType);
      with_sort_bytes.columns.push_back({key.id, std::move(bytes)});
    }
    if (PositionOf(key.id, final_ids_) == final_ids_.size()) {
      final_ids_.push_back(key.id);
    }
  }
  if (!with_sort_bytes.columns.empty()) {
    for (const ColumnId id : planning::OutputsOf(*query_.plan)) {
      with_sort_bytes.columns.push_back({id, Read(id)});
    }
    query_.plan = PlanOf(std::move(with_sort_bytes), std::move(query_.plan));
  }
}

void QuerySplit::FindGrouping(const ShardRecord& record) {
  Plan* step = query_.plan.get();
  // The client gets the partial groups, so they cannot be those that a view keeps from it.
  while (NodeOf<ProjectNode>(*step) != nullptr ||
         (NodeOf<FilterNode>(*step) != nullptr && !planning::IsFence(*step))) {
    step = step->inputs[0].get();
  }
  if (const auto* node = NodeOf<AggregateNode>(*step)) {
    const Spread input = SpreadOf(*step->inputs[0], record);
    if (input.is_split() && !input.KeepsGroupsWhole(*node)) {
      for (const NamedExpression& group : node->groups) {
        CheckTravelsAsKey(group.expression->type, input);
      }
      std::vector<NamedAggregate> aggregates = node->aggregates;
      if (aggregates.empty() && node->groups.empty()) {
        // Rows cannot travel without a column.
        aggregates.push_back(
            {query_.columns.Add("count", kBigIntType),
             {.name = "count", .type = kBigIntType, .kind = AggregateKind::kCount}});
      }
      measures_ = SplitMeasures(aggregates, input, query_.columns);
      grouping_ = step;
    }
  }
  is_split_ = grouping_ != nullptr || SpreadOf(*query_.plan, record).is_split();
}

SplitRecipe QuerySplit::Recipe() const {
  const Layout partial_ids = PartialIds();
  SplitRecipe recipe{.needs_every_shard = is_split_,
                     .partial_schema = SchemaOf(
                         partial_ids, grouping_ != nullptr ? TravellingType : DeliveredType),
                     .final_schema = SchemaOf(final_ids_, DeliveredType),
                     .limit = limit_};
  for (const Field& field : query_.schema) {
    recipe.column_names.push_back(field.name);
  }
  for (const SortKey& key : order_) {
    recipe.order.push_back({PositionOf(key.id, final_ids_), key.order});
  }
  if (grouping_ != nullptr) {
    recipe.group_count = GroupIds().size();
    for (const Merge& merge : measures_.merges) {
      recipe.merges.push_back({merge.function});
      for (const ColumnId input : merge.inputs) {
        recipe.merges.back().inputs.push_back(PositionOf(input, partial_ids));
      }
    }
    recipe.merged_schema = SchemaOf(MergedIds(), TravellingType);
    recipe.final_sources = FinalSources();
  }
  return recipe;
}

/// Each distinct value has a part, and the aggregates share the last. Without aggregates, the other
/// parts show every group, except that of an empty grouping set over no rows.
std::size_t QuerySplit::part_count() const {
  const std::size_t value_parts = measures_.distinct_values.size();
  const bool has_last = value_parts == 0 || !measures_.partial_aggregates.empty() ||
                        !grouping().grouping_sets.empty();
  return value_parts + (has_last ? 1 : 0);
}

Query QuerySplit::TakePart(std::size_t part) && {
  if (grouping_ == nullptr) {
    PlanPtr plan = std::move(query_.plan);
    if (limit_.count) {
      if (!order_.empty()) {
        plan = PlanOf(SortNode{order_}, std::move(plan));
      }
      plan = PlanOf(LimitNode{*limit_.count + limit_.offset}, std::move(plan));
    }
    return QueryOf(std::move(plan), final_ids_);
  }

  const Layout ids = PartialIds();
  AggregateNode& node = grouping();
  node.aggregates.clear();
  if (part < measures_.distinct_values.size()) {
    for (std::vector<std::size_t>& set : node.grouping_sets) {
      set.push_back(node.groups.size());
    }
    node.groups.push_back(measures_.distinct_values[part]);
  } else {
    node.aggregates = measures_.partial_aggregates;
  }
  const ColumnSet present(planning::OutputsOf(*grouping_));
  ProjectNode padded;
  Layout sent;
  for (const ColumnId id : ids) {
    const Type type = TravellingType(query_.columns[id].type);
    sent.push_back(query_.columns.Add("partial", type));
    padded.columns.push_back({sent.back(), present.Has(id) ? MakeCast(Read(id), type, {})
                                                           : MakeConstant(Value::Null(type))});
  }
  return QueryOf(PlanOf(std::move(padded), std::make_unique<Plan>(std::move(*grouping_))), sent);
}

Query QuerySplit::TakeFinish(Batch merged) && {
  ProjectNode finish{measures_.finishes};
  Layout received = MergedIds();
  for (std::size_t group = 0; group < GroupIds().size(); ++group) {
    const ColumnId id = received[group];
    const Type type = query_.columns[id].type;
    received[group] = query_.columns.Add("group", TravellingType(type));
    finish.columns.push_back({id, MakeCast(Read(received[group]), type, {})});
  }
  *grouping_ = std::move(
      *PlanOf(std::move(finish), PlanOf(ValuesNode{std::move(merged), std::move(received)})));
  return QueryOf(std::move(query_.plan), final_ids_);
}

AggregateNode& QuerySplit::grouping() const { return *NodeOf<AggregateNode>(*grouping_); }

Layout QuerySplit::GroupIds() const {
  Layout ids;
  for (const NamedExpression& group : grouping().groups) {
    ids.push_back(group.id);
  }
  if (!grouping().grouping_sets.empty()) {
    ids.push_back(grouping().set_number);
  }
  return ids;
}

Layout QuerySplit::PartialIds() const {
  if (grouping_ == nullptr) {
    return final_ids_;
  }
  Layout ids = GroupIds();
  for (const NamedAggregate& partial : measures_.partial_aggregates) {
    ids.push_back(partial.id);
  }
  for (const NamedExpression& value : measures_.distinct_values) {
    ids.push_back(value.id);
  }
  return ids;
}

Layout QuerySplit::MergedIds() const {
  Layout ids = GroupIds();
  for (const Merge& merge : measures_.merges) {
    ids.push_back(merge.id);
  }
  return ids;
}

std::vector<std::size_t> QuerySplit::FinalSources() const {
  const Layout merged_ids = MergedIds();
  std::vector<std::size_t> sources;
  for (std::optional<ColumnId> id : final_ids_) {
    for (const Plan* step = query_.plan.get(); id && step != grouping_;
         step = step->inputs[0].get()) {
      const auto* project = NodeOf<ProjectNode>(*step);
      id = project != nullptr ? SourceOf(*id, project->columns) : std::nullopt;
    }
    if (!id || !(id = SourceOf(*id, measures_.finishes))) {
      return {};
    }
    if (const Type type = query_.columns[*id].type;
        TravellingType(type) != DeliveredType(type).unlimited()) {
      return {};
    }
    sources.push_back(PositionOf(*id, merged_ids));
  }
  return sources;
}

/// Columns are named by position, since a result's own names may repeat.
Schema QuerySplit::SchemaOf(const Layout& ids, Type (*sent_as)(Type)) const {
  Schema schema;
  for (const ColumnId id : ids) {
    schema.push_back({fmt::format("c{}", schema.size()), sent_as(query_.columns[id].type)});
  }
  return schema;
}

ExpressionPtr QuerySplit::Read(ColumnId id) const {
  return MakeColumn(id, query_.columns[id].type);
}

Query QuerySplit::QueryOf(PlanPtr plan, const Layout& output) {
  Schema schema = SchemaOf(output, DeliveredType);
  return {std::move(plan), std::move(query_.columns), output, std::move(schema)};
}

}  // namespace orrery::shard
