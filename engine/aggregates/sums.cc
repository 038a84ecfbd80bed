// count, sum and avg.

#include <cmath>

#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/state_accumulator.h"
#include "engine/expression/arithmetic_kernel.h"
#include "proto/types/decimal.h"
#include "proto/types/interval.h"

namespace orrery {
namespace {

struct CountState {
  std::int64_t count;

  void Add() { ++count; }
  void Merge(const CountState& other) { count += other.count; }
};

/// Whether a sum overflows does not depend on the order of its rows: `laps` counts how often it
/// has wrapped.
struct ExactSumState {
  Int128 sum;
  std::int64_t count;
  std::int64_t laps;

  void Add(std::int64_t value) {
    sum += value;
    ++count;
  }
  void Add(Int128 value) { Merge({value, 1, 0}); }
  void Merge(const ExactSumState& other) {
    const int direction = other.sum < 0 ? -1 : 1;
    count += other.count;
    laps += other.laps;
    laps += __builtin_add_overflow(sum, other.sum, &sum) ? direction : 0;
  }
};

double ExactAverage(const ExactSumState& state, int scale) {
  // A 64-bit significand leaves one visible rounding.
  const long double sum = static_cast<long double>(state.sum) + state.laps * 0x1p128L;
  const long double divisor = static_cast<long double>(kPowersOfTen[scale]) * state.count;
  constexpr long double kExactBound = 0x1p53L;
  return std::abs(sum) < kExactBound && divisor < kExactBound
             ? static_cast<double>(sum) / static_cast<double>(divisor)
             : static_cast<double>(sum / divisor);
}

void FinishExactSum(const ExactSumState& state, const Aggregate& aggregate, Column& result) {
  if (state.count == 0) {
    result.AppendNull();
  } else if (aggregate.type.is_float()) {
    result.Append(ExactAverage(state, aggregate.arguments[0]->type.scale));
  } else if (state.laps != 0 || !RangeOf(aggregate.type).Contains(state.sum)) {
    FailOverflow(aggregate.type);
  } else if (aggregate.type.physical() == Physical::kInt64) {
    result.Append(static_cast<std::int64_t>(state.sum));
  } else {
    result.Append(state.sum);
  }
}

struct FloatSumState {
  double sum;
  std::int64_t count;
  bool saw_infinity;  ///< Or NaN. Without one, a sum that is not finite has overflowed.

  void Add(double value) { Merge({value, 1, !std::isfinite(value)}); }
  void Merge(const FloatSumState& other) {
    sum += other.sum;
    count += other.count;
    saw_infinity |= other.saw_infinity;
  }
};

void FinishFloatSum(const FloatSumState& state, const Aggregate& aggregate, Column& result) {
  if (state.count == 0) {
    result.AppendNull();
    return;
  }
  const double sum = aggregate.type == kRealType ? static_cast<float>(state.sum) : state.sum;
  if (!std::isfinite(sum) && !state.saw_infinity) {
    FailOverflow(aggregate.type);
  }
  result.Append(aggregate.name == "avg" ? sum / static_cast<double>(state.count) : sum);
}

struct IntervalSumState {
  Int128 months;
  Int128 days;
  Int128 micros;
  std::int64_t count;

  void Add(Int128 packed) {
    const Interval interval = Interval::Unpack(packed);
    Merge({interval.months, interval.days, interval.micros, 1});
  }
  void Merge(const IntervalSumState& other) {
    months += other.months;
    days += other.days;
    micros += other.micros;
    count += other.count;
  }
};

void FinishIntervalSum(const IntervalSumState& state, const Aggregate& aggregate, Column& result) {
  const auto mean = [&](Int128 sum) {
    return static_cast<double>(sum) / static_cast<double>(state.count);
  };
  if (state.count == 0) {
    result.AppendNull();
  } else if (aggregate.name == "avg") {
    result.Append(
        IntervalFromFractions(mean(state.months), mean(state.days), mean(state.micros)).Pack());
  } else {
    result.Append(Interval::Checked(state.months, state.days, state.micros).Pack());
  }
}

}  // namespace

AccumulatorPtr MakeCount(const Aggregate& aggregate, MemoryBudget& memory) {
  return std::make_unique<StateAccumulator<CountState>>(
      aggregate, memory, [](const CountState& state, const Aggregate&, Column& result) {
        result.Append(state.count);
      });
}

AccumulatorPtr MakeSum(const Aggregate& aggregate, MemoryBudget& memory) {
  const Type type = aggregate.arguments[0]->type;
  if (type.is_float()) {
    return std::make_unique<StateAccumulator<FloatSumState, double>>(aggregate, memory,
                                                                     FinishFloatSum);
  }
  if (type.id == TypeId::kInterval) {
    return std::make_unique<StateAccumulator<IntervalSumState, Int128>>(aggregate, memory,
                                                                        FinishIntervalSum);
  }
  if (type.physical() == Physical::kInt64) {
    return std::make_unique<StateAccumulator<ExactSumState, std::int64_t>>(aggregate, memory,
                                                                           FinishExactSum);
  }
  return std::make_unique<StateAccumulator<ExactSumState, Int128>>(aggregate, memory,
                                                                   FinishExactSum);
}

}  // namespace orrery
