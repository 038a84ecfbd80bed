// Variances of integers and numerics, from sums that are wide enough never to round or overflow.

#include <array>
#include <bit>
#include <cstdint>

#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/state_accumulator.h"
#include "proto/types/floating_decimal.h"

namespace orrery {
namespace {

using Wide = unsigned _BitInt(384);

template <typename Value, typename Square>
struct PowerSums {
  /// A count has 63 bits.
  _BitInt(sizeof(Value) * 8 + 64) values;
  unsigned _BitInt(sizeof(Square) * 8 + 64) squares;
  std::int64_t count;

  void Add(Value value) {
    values += value;
    squares += static_cast<Square>(value) * value;
    ++count;
  }
  void Merge(const PowerSums& other) {
    values += other.values;
    squares += other.squares;
    count += other.count;
  }
};

FloatingDecimal ToFloating(Wide value, int scale) {
  const FloatingDecimal base = FloatingDecimal::FromUnits(Int128{1} << 64);
  const auto words = std::bit_cast<std::array<std::uint64_t, sizeof(Wide) / 8>>(value);
  FloatingDecimal number;
  for (std::size_t word = words.size(); word-- > 0;) {
    number = number * base + FloatingDecimal::FromUnits(words[word], scale);
  }
  return number;
}

template <typename Sums>
void FinishExactSpread(const Sums& sums, const Aggregate& aggregate, Column& result) {
  const std::int64_t freedom = sums.count - (aggregate.is_of_population() ? 0 : 1);
  if (freedom <= 0) {
    result.AppendNull();
    return;
  }
  const auto total = static_cast<Wide>(sums.values);
  const FloatingDecimal variance =
      ToFloating(static_cast<Wide>(sums.squares) * static_cast<Wide>(sums.count) - total * total,
                 2 * aggregate.arguments[0]->type.scale) /
      FloatingDecimal::FromUnits(Int128{sums.count} * freedom);
  result.Append((aggregate.is_deviation() ? variance.SquareRoot() : variance).Pack());
}

template <typename Value, typename Square>
AccumulatorPtr MakeFor(const Aggregate& aggregate, MemoryBudget& memory) {
  using Sums = PowerSums<Value, Square>;
  return std::make_unique<StateAccumulator<Sums, Value>>(aggregate, memory,
                                                         FinishExactSpread<Sums>);
}

}  // namespace

void AppendExactSpread(std::int64_t count, Int128 sum, Int128 squares, const Aggregate& aggregate,
                       Column& result) {
  using Sums = PowerSums<std::int64_t, Int128>;
  FinishExactSpread(Sums{sum, static_cast<decltype(Sums::squares)>(squares), count}, aggregate,
                    result);
}

AccumulatorPtr MakeExactSpread(const Aggregate& aggregate, MemoryBudget& memory) {
  return aggregate.arguments[0]->type.physical() == Physical::kInt64
             ? MakeFor<std::int64_t, Int128>(aggregate, memory)
             : MakeFor<Int128, _BitInt(256)>(aggregate, memory);
}

}  // namespace orrery
