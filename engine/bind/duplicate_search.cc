#include "engine/bind/duplicate_search.h"

#include <algorithm>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/bind/bind_values.h"

namespace orrery::binder {
namespace {

/// Grouping sizes its arrays by the table, so sorting the rows of this many keys is cheaper.
constexpr std::size_t kFewSuspects = 1024;

void KeepSuspects(Binding& binding, PlanPtr& plan, const ExpressionList& key, Batch suspects) {
  Schema schema;
  std::vector<bool> has_nulls;
  for (const Column& part : suspects.columns) {
    schema.push_back({"suspect", part.type()});
    has_nulls.push_back(std::ranges::count(part.nulls(), 1) > 0);
  }
  BoundQuery values = BindBatch(binding, schema, std::move(suspects));
  ExpressionList conditions;
  for (std::size_t part = 0; part < key.size(); ++part) {
    const ExpressionPtr suspect = binding.Read(values.columns[part].id);
    // Only a plain equality lets the scan skip blocks.
    conditions.push_back(
        has_nulls[part] ? MakeNot(MakeIsDistinctFrom(key[part], suspect, binding.expressions))
                        : MakeCompare(CompareOp::kEqual, key[part], suspect, binding.expressions));
  }
  AddJoin(plan, JoinKind::kSemi, std::move(values.plan), std::move(conditions));
}

Layout KeepRepeatedKeys(Binding& binding, PlanPtr& plan, const ExpressionList& key) {
  AggregateNode grouping;
  Layout ids;
  for (const ExpressionPtr& part : key) {
    ids.push_back(binding.AddColumnFor(*part));
    grouping.groups.push_back({ids.back(), part});
  }
  const ColumnId count = binding.columns.Add("count(*)", kBigIntType);
  grouping.aggregates.push_back({count, BindAggregate({"count"}, binding.expressions)});
  plan = MakePlan(std::move(grouping), std::move(plan));
  AddFilter(plan, {MakeCompare(CompareOp::kGreater, binding.Read(count),
                               MakeConstant(Value::BigInt(1)), binding.expressions)});
  return ids;
}

Layout KeepSecondRows(Binding& binding, PlanPtr& plan, const ExpressionList& key) {
  Layout ids = AddColumns(binding, plan, key);
  AddLimitPerPartition(binding, plan, ids, {}, {.offset = 1});
  return ids;
}

/// Keeps the versions that start before an earlier one with the same key has ended.
Layout KeepOverlappingKeys(Binding& binding, PlanPtr& plan, const ExpressionList& key,
                           const ExpressionPtr& start, const ExpressionPtr& end) {
  Layout ids = AddColumns(binding, plan, key);
  const WindowCall earlier_end{binding.columns.Add("max(valid_to)", end->type),
                               BindAggregate({"max", {end}}, binding.expressions),
                               {.unit = WindowFrame::Unit::kRows,
                                .end = WindowFrame::Edge::kPreceding,
                                .end_offset = MakeConstant(Value::BigInt(1))}};
  plan = MakePlan(WindowNode{ids, {{start->column}}, {earlier_end}}, std::move(plan));
  AddFilter(plan, {MakeCompare(CompareOp::kLess, start, binding.Read(earlier_end.id),
                               binding.expressions)});
  return ids;
}

}  // namespace

Query SearchForDuplicate(const Table& table, const BoundConstraint& unique, bool nulls_are_equal,
                         std::optional<Batch> suspects, const BindContext& context) {
  Binding binding(context);
  const TableDefinition& definition = table.definition();
  PlanPtr plan = MakeScan(binding, table, definition.name);
  auto& scan = std::get<ScanNode>(plan->node);
  ExpressionList row;
  for (const ScanColumn& column : scan.columns) {
    row.push_back(binding.Read(column.id));
  }
  ExpressionPtr valid_to;
  if (definition.time_key) {
    scan.versions = Versions::kAll;
    valid_to = binding.Read(ScannedColumn(binding, scan, ScanColumn::kValidTo));
    AddFilter(plan, {MakeCompare(CompareOp::kGreater, valid_to, binding.NowAs(valid_to->type),
                                 binding.expressions)});
  }
  const auto [key, covers, enums] = unique.For(row);
  if (covers) {
    AddFilter(plan, {covers});
  }
  const bool has_few_suspects = suspects && suspects->row_count <= kFewSuspects;
  if (suspects) {
    KeepSuspects(binding, plan, key, *std::move(suspects));
  } else if (!nulls_are_equal) {
    for (const ExpressionPtr& part : key) {
      AddFilter(plan, {MakeNot(MakeIsNull(part))});
    }
  }
  const Layout ids =
      valid_to ? KeepOverlappingKeys(binding, plan, key, row[*definition.time_key], valid_to)
               : (has_few_suspects ? KeepSecondRows : KeepRepeatedKeys)(binding, plan, key);
  BoundQuery result{MakePlan(LimitNode{1}, std::move(plan))};
  for (const ColumnId id : ids) {
    result.columns.push_back({"key", id});
  }
  return Finish(binding, std::move(result));
}

}  // namespace orrery::binder
