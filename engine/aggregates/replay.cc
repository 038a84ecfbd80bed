#include <algorithm>
#include <numeric>

#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/row_collector.h"
#include "engine/aggregates/state_accumulator.h"
#include "proto/types/ordering.h"

namespace orrery {
namespace {

class Replay final : public RowCollector {
 public:
  Replay(const Aggregate& aggregate, MemoryBudget& memory, AccumulatorFactory factory)
      : RowCollector(aggregate, memory, 0),
        factory_(factory),
        own_arguments_(aggregate.arguments.size() - aggregate.order.size()) {}

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    if (factory_ == MakeCount && own_arguments_ == 1) {
      Column counts = Column::Uninitialized(kBigIntType, groups.size());
      std::ranges::transform(groups, counts.mutable_values<std::int64_t>().begin(),
                             [&](std::uint32_t group) { return RowCount(group); });
      return counts;
    }
    const AccumulatorPtr inner = factory_(aggregate(), memory());
    inner->GrowTo(groups.size());
    Feed(groups, *inner);
    std::vector<std::uint32_t> places(groups.size());
    std::iota(places.begin(), places.end(), 0);
    return inner->Finish(places);
  }

 private:
  /// Group `groups[i]` becomes group `i` of `inner`.
  void Feed(std::span<const std::uint32_t> groups, Accumulator& inner) const {
    constexpr std::size_t kStepRows = 4096;
    std::vector<std::uint32_t> rows;
    std::vector<std::uint32_t> places;
    const auto flush = [&] {
      inner.Update(places, Take(rows, own_arguments_));
      rows.clear();
      places.clear();
    };
    BudgetedArray<std::uint32_t> members(memory(), kAggregatePurpose);
    for (std::uint32_t place = 0; place < groups.size(); ++place) {
      members.GrowTo(RowCount(groups[place]));
      const auto listed = members.span().first(RowCount(groups[place]));
      ListRows(groups[place], listed);
      if (!aggregate().order.empty()) {
        std::sort(listed.begin(), listed.end(),
                  [&](std::uint32_t a, std::uint32_t b) { return Precedes(a, b); });
      }
      for (const std::uint32_t row : listed) {
        rows.push_back(row);
        places.push_back(place);
        if (rows.size() == kStepRows) {
          flush();
        }
      }
    }
    flush();
  }

  [[nodiscard]] bool Precedes(std::uint32_t a, std::uint32_t b) const {
    for (std::size_t key = 0; key < aggregate().order.size(); ++key) {
      if (!IsStored(own_arguments_ + key)) {
        continue;
      }
      const Column& values = column(own_arguments_ + key);
      const SortOrder order = aggregate().order[key];
      if (values.IsNull(a) != values.IsNull(b)) {
        return values.IsNull(a) == order.nulls_first;
      }
      const int sign = values.IsNull(a) ? 0 : VisitPhysical(values.type(), [&]<typename T>() {
        return Compare(values.values<T>()[a], values.values<T>()[b]);
      });
      if (sign != 0) {
        return (sign > 0) == order.descending;
      }
    }
    return a < b;
  }

  AccumulatorFactory factory_;
  std::size_t own_arguments_;
};

}  // namespace

AccumulatorPtr MakeReplay(const Aggregate& aggregate, MemoryBudget& memory,
                          AccumulatorFactory factory) {
  return std::make_unique<Replay>(aggregate, memory, factory);
}

}  // namespace orrery
