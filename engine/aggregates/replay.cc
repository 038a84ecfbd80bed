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
      : RowCollector(aggregate, memory),
        factory_(factory),
        own_arguments_(aggregate.arguments.size() - aggregate.order.size()) {}

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    if (factory_ == MakeCount && (own_arguments_ == 1 || aggregate().counts_rows)) {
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
      inner.Update(places, std::span<const Column>(Take(rows)).first(own_arguments_));
      rows.clear();
      places.clear();
    };
    BudgetedArray<std::uint32_t> members(memory(), kAggregatePurpose);
    for (std::uint32_t place = 0; place < groups.size(); ++place) {
      members.GrowTo(RowCount(groups[place]));
      const auto listed = members.span().first(RowCount(groups[place]));
      ListRows(groups[place], listed);
      if (!aggregate().order.empty()) {
        PutInOrder(listed);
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

  void PutInOrder(std::span<std::uint32_t> rows) const {
    if (rows.size() < 2) {
      return;
    }
    std::vector<SortColumn> keys;
    for (const SortOrder order : aggregate().order) {
      keys.push_back({own_arguments_ + keys.size(), order});
    }
    MemoryReservation copies(memory(), kAggregatePurpose);
    copies.Resize(rows.size() * (TakenRowBytes() + 2 * sizeof(std::uint32_t)));
    const Batch arguments{rows.size(), Take(rows)};
    RowList sorted = RowRange(0, rows.size());
    std::ranges::sort(sorted, [&](std::uint32_t a, std::uint32_t b) {
      const int sign = CompareRows(arguments, a, arguments, b, keys);
      return sign != 0 ? sign < 0 : a < b;
    });
    for (std::uint32_t& row : sorted) {
      row = rows[row];
    }
    std::ranges::copy(sorted, rows.begin());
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
