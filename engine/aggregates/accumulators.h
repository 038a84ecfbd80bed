#pragma once

#include <memory>

#include "engine/aggregates/aggregate.h"

namespace orrery {

using AccumulatorPtr = std::unique_ptr<Accumulator>;
/// These take rows as they come, and leave DISTINCT and ORDER BY to `MakeReplay`.
using AccumulatorFactory = AccumulatorPtr (*)(const Aggregate&, MemoryBudget&);

AccumulatorPtr MakeCount(const Aggregate& aggregate, MemoryBudget& memory);
/// sum and avg.
AccumulatorPtr MakeSum(const Aggregate& aggregate, MemoryBudget& memory);
/// min and max, of which bool_and and bool_or are cases.
AccumulatorPtr MakeExtreme(const Aggregate& aggregate, MemoryBudget& memory);
/// arg_min and arg_max.
AccumulatorPtr MakeValueAtExtreme(const Aggregate& aggregate, MemoryBudget& memory);
/// bit_and, bit_or and bit_xor.
AccumulatorPtr MakeBitwise(const Aggregate& aggregate, MemoryBudget& memory);
AccumulatorPtr MakeStringAgg(const Aggregate& aggregate, MemoryBudget& memory);
AccumulatorPtr MakeArrayAgg(const Aggregate& aggregate, MemoryBudget& memory);
/// These take an array or an object of one item, and the constant text between the items of json.
AccumulatorPtr MakeJsonArrayAgg(const Aggregate& aggregate, MemoryBudget& memory);
AccumulatorPtr MakeJsonObjectAgg(const Aggregate& aggregate, MemoryBudget& memory);
/// Variances and standard deviations.
AccumulatorPtr MakeSpread(const Aggregate& aggregate, MemoryBudget& memory);
/// The same, of integers and numerics.
AccumulatorPtr MakeExactSpread(const Aggregate& aggregate, MemoryBudget& memory);
/// Appends its result for values with that count, sum and sum of squares, in units of their scales.
void AppendExactSpread(std::int64_t count, Int128 sum, Int128 squares, const Aggregate& aggregate,
                       Column& result);
/// Covariances, correlation and regression.
AccumulatorPtr MakeRegression(const Aggregate& aggregate, MemoryBudget& memory);
/// Percentiles and mode. They handle their own order, and DISTINCT.
AccumulatorPtr MakeOrderedSet(const Aggregate& aggregate, MemoryBudget& memory);

/// The doubles that a percentile's first argument gives: itself, or its elements.
[[nodiscard]] Column FractionsOf(const Value& argument);

/// Percentiles and mode, for values that are in order: `counts[0]` of the first group, and so on.
/// None is NULL.
Column PickFromSorted(const Aggregate& aggregate, const Column& values,
                      std::span<const std::uint64_t> counts);

/// Keeps the rows, and at the end feeds the distinct ones, in order, to an accumulator of
/// `factory`.
AccumulatorPtr MakeReplay(const Aggregate& aggregate, MemoryBudget& memory,
                          AccumulatorFactory factory);

}  // namespace orrery
