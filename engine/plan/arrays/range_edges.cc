#include "engine/plan/arrays/range_edges.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <mutex>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/expression/bound_function.h"
#include "engine/expression/builders.h"
#include "engine/expression/folding.h"
#include "engine/plan/regroup/shapes.h"
#include "proto/types/array.h"

namespace orrery::planning {
namespace {

using Limits = std::numeric_limits<std::int64_t>;

/// Holds the edges between the call that notes them and those that round, so that no row has to
/// carry them.
class EdgeRounder {
 public:
  explicit EdgeRounder(std::vector<CompareOp> ops) : ops_(std::move(ops)) {}

  /// Takes an array of bounds for each comparison, all NULL if the list is empty.
  Column Note(const Call& call) {
    if (!call.arguments[0].IsNull(0)) {
      std::call_once(has_edges_, [&] { FindEdges(call.arguments); });
    }
    return Column::Repeat(Value::BigInt(1), call.rows);
  }

  /// Takes a value, and the result of `Note`, so that this has run.
  [[nodiscard]] Column Round(const Call& call) const {
    Column result = call.arguments[0].Expanded(call.rows);
    // Neighbours mostly lie in one stretch. At first it is an empty one.
    std::int64_t first = 1;
    std::int64_t last = 0;
    std::int64_t example = 0;
    for (std::int64_t& value : result.mutable_values<std::int64_t>()) {
      if (value < first || value > last) {
        const auto after = std::ranges::upper_bound(edges_, value);
        first = after == edges_.begin() ? Limits::min() : after[-1];
        last = after == edges_.end() ? Limits::max() : *after - 1;
        example = after != edges_.begin() ? first : (edges_.empty() ? 0 : last);
      }
      value = example;
    }
    return result;
  }

 private:
  void FindEdges(std::span<const Operand> arrays) {
    using enum CompareOp;
    for (std::size_t index = 0; index < ops_.size(); ++index) {
      const Column bounds = Flatten(arrays[index].column.Slice(0, 1)).elements;
      const CompareOp op = ops_[index];
      for (std::size_t row = 0; row < bounds.size(); ++row) {
        const std::int64_t bound = bounds.values<std::int64_t>()[row];
        if (!bounds.IsNull(row) && op != kGreater && op != kLessEqual) {
          edges_.push_back(bound);
        }
        if (!bounds.IsNull(row) && op != kGreaterEqual && op != kLess && bound < Limits::max()) {
          edges_.push_back(bound + 1);
        }
      }
    }
    std::ranges::sort(edges_);
  }

  const std::vector<CompareOp> ops_;
  std::once_flag has_edges_;
  /// The first value of each stretch but the first.
  std::vector<std::int64_t> edges_;
};

}  // namespace

ExpressionPtr RoundToEdges(PlanPtr& rows, const ExpressionPtr& value, const Plan& list,
                           const std::vector<RangeBound>& bounds, ColumnRegistry& columns) {
  PlanPtr copy = CopyOf(list);
  Substitution renamed;
  RenameColumns(*copy, renamed, columns);

  AggregateNode edges;
  std::vector<CompareOp> ops;
  ExpressionList arrays;
  for (const auto& [op, bound] : bounds) {
    const Aggregate array = BindAggregate(
        {.name = "array_agg", .arguments = {Substitute(bound, renamed)}, .distinct = true}, {});
    edges.aggregates.push_back({columns.Add("edges", array.type), array});
    arrays.push_back(ColumnFor(edges.aggregates.back().id, columns));
    ops.push_back(op);
  }
  const auto rounder = std::make_shared<EdgeRounder>(std::move(ops));
  const ColumnId noted = columns.Add("edges", kBigIntType);
  // Calls that have the same name and arguments are taken to be the same.
  const std::string number = std::to_string(NumberOf(noted));
  const ExpressionPtr note = FoldCall({.name = "note_edges_" + number,
                                       .kernel = std::bind_front(&EdgeRounder::Note, rounder),
                                       .strict = false},
                                      std::move(arrays), kBigIntType);
  // A projection would be moved above the join.
  AggregateNode once{
      .aggregates = {{noted, BindAggregate({.name = "min", .arguments = {note}}, {})}}};
  rows = PlanOf(JoinNode{}, std::move(rows),
                PlanOf(std::move(once), PlanOf(std::move(edges), std::move(copy))));
  return FoldCall({"round_to_edges_" + number, std::bind_front(&EdgeRounder::Round, rounder)},
                  {value, ColumnFor(noted, columns)}, value->type);
}

}  // namespace orrery::planning
