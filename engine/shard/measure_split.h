#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/logical/logical_plan.h"
#include "engine/shard/spread.h"

namespace orrery::shard {

/// How one column of the merged rows comes from the shards' partial rows of a group.
struct Merge {
  /// sum, min, max, bit_and, bit_or, bit_xor, count_distinct or sum_distinct;
  /// arg_min or arg_max, which read a value and its key;
  /// pooled_variance, which reads a population variance, its count and its mean; or list or
  /// list_distinct, which join texts by commas. Floating decimals travel as text, and so stay
  /// exact.
  std::string function;
  /// Columns of the partial rows.
  Layout inputs;
  ColumnId id{};
};

/// The aggregates of one GROUP BY, each as three steps.
struct MeasureSplit {
  /// What each shard computes for each group.
  std::vector<NamedAggregate> partial_aggregates;
  /// What shards must send each value of, because the same value may be on several.
  std::vector<NamedExpression> distinct_values;
  std::vector<Merge> merges;
  /// Each original aggregate, from the merged columns.
  std::vector<NamedExpression> finishes;
};

/// The type of a column between a shard and the merge. Spark knows few.
[[nodiscard]] Type TravellingType(Type type);
/// Throws: kUnsupported if Spark could not tell which values of `type` are equal.
void CheckTravelsAsKey(Type type, const Spread& input);

/// Throws: kUnsupported for an aggregate that has no partial form.
[[nodiscard]] MeasureSplit SplitMeasures(const std::vector<NamedAggregate>& aggregates,
                                         const Spread& input, ColumnRegistry& columns);

}  // namespace orrery::shard
