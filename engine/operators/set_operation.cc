#include "engine/operators/set_operation.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/expression/builders.h"
#include "engine/operators/hash_aggregate.h"
#include "engine/operators/rounds.h"
#include "engine/operators/sources.h"
#include "engine/operators/transforms.h"

// Rows are grouped by all their columns and counted for each input, so set operations spill as
// aggregates do.

namespace orrery {
namespace {

OperatorPtr WithInputNumber(OperatorPtr input, std::int64_t number, ColumnId id) {
  Layout layout = input->layout();
  layout.push_back(id);
  return MakeTransform(
      std::move(input), std::move(layout),
      [number](Batch batch, const BatchSink& sink) {
        batch.columns.push_back(Column::Repeat(Value::BigInt(number), batch.row_count));
        sink(std::move(batch));
      },
      nullptr);
}

/// The rows of all inputs, grouped if there is a `grouping`.
OperatorPtr Combined(std::vector<OperatorPtr> inputs, const Layout& layout,
                     const std::optional<AggregateNode>& grouping, const TaskContext& context) {
  return MakeForEachRound(std::move(inputs), context, [=](std::vector<OperatorPtr> rows) {
    OperatorPtr all = MakeAppend(std::move(rows), layout);
    return grouping ? MakeHashAggregate(std::move(all), *grouping, context) : std::move(all);
  });
}

/// How often a row is in the result, given how often it is in each input.
std::int64_t Repeats(const SetNode& node, std::span<const Column> counts, std::size_t row) {
  std::int64_t repeats = counts.front().values<std::int64_t>()[row];
  if (!node.all) {
    repeats = std::min<std::int64_t>(repeats, 1);
  }
  for (const Column& column : counts.subspan(1)) {
    const std::int64_t count = column.values<std::int64_t>()[row];
    repeats = node.kind == SetKind::kIntersect ? std::min(repeats, count) : repeats - count;
  }
  return repeats;
}

OperatorPtr RepeatByCounts(OperatorPtr counted, const SetNode& node) {
  return MakeTransform(
      std::move(counted), node.ids,
      [node](const Batch& batch, const BatchSink& sink) {
        const auto first_count = batch.columns.begin() + node.ids.size();
        const Batch values{batch.row_count, {batch.columns.begin(), first_count}};
        RowList rows;
        for (std::uint32_t row = 0; row < batch.row_count; ++row) {
          for (auto left = Repeats(node, {first_count, batch.columns.end()}, row); left > 0;
               --left) {
            rows.push_back(row);
            if (rows.size() == kBatchRows) {
              sink(values.Take(std::exchange(rows, {})));
            }
          }
        }
        if (!rows.empty()) {
          sink(values.Take(rows));
        }
      },
      [node](const ColumnNamer&) {
        return std::string(node.kind == SetKind::kIntersect ? "Intersect" : "Except") +
               (node.all ? " all" : "");
      });
}

}  // namespace

OperatorPtr MakeSetOperation(std::vector<OperatorPtr> inputs, const SetNode& node,
                             ColumnRegistry& columns, const TaskContext& context) {
  AggregateNode grouping;
  for (const ColumnId id : node.ids) {
    grouping.groups.push_back({id, MakeColumn(id, columns[id].type)});
  }
  if (node.kind == SetKind::kUnion) {
    return Combined(std::move(inputs), node.ids, node.all ? std::nullopt : std::optional(grouping),
                    context);
  }
  const ColumnId input_number = columns.Add("input", kBigIntType);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const auto number = static_cast<std::int64_t>(index + 1);
    inputs[index] = WithInputNumber(std::move(inputs[index]), number, input_number);
    grouping.aggregates.push_back(
        {columns.Add("count", kBigIntType),
         {.name = "count",
          .filter = MakeCompare(CompareOp::kEqual, MakeColumn(input_number, kBigIntType),
                                MakeConstant(Value::BigInt(number)), {}),
          .type = kBigIntType,
          .kind = AggregateKind::kCount}});
  }
  Layout layout = node.ids;
  layout.push_back(input_number);
  return RepeatByCounts(Combined(std::move(inputs), layout, grouping, context), node);
}

}  // namespace orrery
