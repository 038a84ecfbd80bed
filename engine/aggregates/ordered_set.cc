#include <algorithm>
#include <cmath>

#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/row_collector.h"
#include "engine/aggregates/state_accumulator.h"
#include "proto/types/interval.h"
#include "proto/types/ordering.h"

namespace orrery {
namespace {

double Interpolate(double low, double high, double share) { return low + (high - low) * share; }

Int128 Interpolate(Int128 low_packed, Int128 high_packed, double share) {
  const Interval low = Interval::Unpack(low_packed);
  const Interval high = Interval::Unpack(high_packed);
  const auto part = [share](Int128 from, Int128 to) {
    return static_cast<double>(to - from) * share;
  };
  const Interval step = IntervalFromFractions(
      part(low.months, high.months), part(low.days, high.days), part(low.micros, high.micros));
  return Interval::Checked(Int128{low.months} + step.months, Int128{low.days} + step.days,
                           Int128{low.micros} + step.micros)
      .Pack();
}

/// The arguments are the fraction, a constant that mode lacks, and the value.
class OrderedSet final : public RowCollector {
 public:
  OrderedSet(const Aggregate& aggregate, MemoryBudget& memory)
      : RowCollector(aggregate, memory, aggregate.arguments.size() - 1) {}

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    Column result(aggregate().type);
    const bool null_fraction =
        aggregate().name != "mode" && aggregate().arguments[0]->constant.is_null();
    BudgetedArray<std::uint32_t> rows(memory(), kAggregatePurpose);
    VisitPhysical(result.type(), [&]<typename T>() {
      const auto stored = column(aggregate().arguments.size() - 1).values<T>();
      BudgetedArray<T> values(memory(), kAggregatePurpose);
      for (const std::uint32_t group : groups) {
        const std::size_t count = RowCount(group);
        if (count == 0 || null_fraction) {
          result.AppendNull();
          continue;
        }
        rows.GrowTo(count);
        values.GrowTo(count);
        ListRows(group, rows.span().first(count));
        std::ranges::transform(rows.span().first(count), values.data(),
                               [&](std::uint32_t row) { return stored[row]; });
        result.Append(Pick(values.span().first(count)));
      }
    });
    return result;
  }

 private:
  template <typename T>
  [[nodiscard]] T Pick(std::span<T> values) const {
    const int direction = aggregate().order[0].descending ? -1 : 1;
    const auto precedes = [direction](const T& a, const T& b) {
      return Compare(a, b) * direction < 0;
    };
    if (aggregate().name == "mode") {
      std::sort(values.begin(), values.end(), precedes);
      return FirstOfLongestRun(values);
    }
    const auto select = [&](double position) {
      const auto chosen = values.begin() + static_cast<std::ptrdiff_t>(position);
      std::nth_element(values.begin(), chosen, values.end(), precedes);
      return chosen;
    };
    const auto fraction = aggregate().arguments[0]->constant.As<double>();
    const auto count = static_cast<double>(values.size());
    if constexpr (std::is_same_v<T, double> || std::is_same_v<T, Int128>) {
      if (aggregate().name == "percentile_cont") {
        const double position = fraction * (count - 1);
        const double share = position - std::floor(position);
        const auto low = select(position);
        return share == 0
                   ? *low
                   : Interpolate(*low, *std::min_element(low + 1, values.end(), precedes), share);
      }
    }
    return *select(std::max(std::ceil(fraction * count) - 1, 0.0));
  }

  template <typename T>
  static T FirstOfLongestRun(std::span<T> sorted) {
    std::size_t best = 0;
    std::size_t best_length = 0;
    for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
      while (end < sorted.size() && Compare(sorted[first], sorted[end]) == 0) {
        ++end;
      }
      if (end - first > best_length) {
        best = first;
        best_length = end - first;
      }
    }
    return sorted[best];
  }
};

}  // namespace

AccumulatorPtr MakeOrderedSet(const Aggregate& aggregate, MemoryBudget& memory) {
  return std::make_unique<OrderedSet>(aggregate, memory);
}

}  // namespace orrery
