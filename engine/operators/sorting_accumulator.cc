#include "engine/operators/sorting_accumulator.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/row_collector.h"
#include "engine/execution/batch_flow.h"
#include "engine/execution/batch_store.h"
#include "engine/execution/mapped_rows.h"
#include "engine/operators/sort.h"
#include "engine/operators/sources.h"

namespace orrery {
namespace {

constexpr std::string_view kPurpose = "An aggregate";

/// Its rows have their group first, and then the arguments.
class SortingAccumulator final : public Accumulator {
 public:
  SortingAccumulator(Aggregate aggregate, const TaskContext& context)
      : aggregate_(std::move(aggregate)),
        context_(context),
        rows_(context, kPurpose, BatchStore::kAlwaysSpill),
        reservation_(context.memory, kPurpose) {}

  void GrowTo(std::size_t group_count) override {
    group_count_ = std::max(group_count_, group_count);
  }

  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) override {
    Batch rows{groups.size(), {Column::Uninitialized(kBigIntType, groups.size())}};
    std::ranges::copy(groups, rows.columns.front().mutable_values<std::int64_t>().begin());
    rows.columns.insert(rows.columns.end(), arguments.begin(), arguments.end());
    const Column& values = arguments[RowCollector::ValueIndex(aggregate_)];
    RowList kept = RowRange(0, rows.row_count);
    std::erase_if(kept, [&](std::uint32_t row) { return values.IsNull(row); });
    GiveInParts(rows.Take(kept), [&](Batch part) { rows_.Add(std::move(part)); });
  }

  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) override {
    static_cast<const CollectingAccumulator&>(other).Hand(*this, from, to);
  }

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    if (!results_) {
      results_ = aggregate_.is_ordered_set() ? Pick() : Replay();
      reservation_.Resize(results_->ByteSize());
    }
    return results_->Take(groups);
  }

 private:
  [[nodiscard]] std::size_t own_argument_count() const {
    return aggregate_.arguments.size() - aggregate_.order.size();
  }

  /// By group, and then in the aggregate's order. With DISTINCT, repeats are left out.
  void ForEachSorted(const BatchSink& sink) const {
    const Layout layout = FirstColumns(aggregate_.arguments.size() + 1);
    std::vector<SortKey> keys{{layout.front()}};
    for (const SortOrder order : aggregate_.order) {
      keys.push_back({layout[own_argument_count() + keys.size()], order});
    }
    for (std::size_t argument = 0; aggregate_.distinct && argument < own_argument_count();
         ++argument) {
      keys.push_back({layout[argument + 1]});
    }
    const std::vector<SortColumn> columns = SortColumns(keys, layout);
    const OperatorPtr sorted = MakeSort(MakeStoredRows(rows_, layout), keys, context_);
    Batch last;
    const BatchSink drop_repeats = [&](const Batch& rows) {
      RowList kept = RowRange(0, rows.row_count);
      std::erase_if(kept, [&](std::uint32_t row) {
        return row > 0 ? CompareRows(rows, row - 1, rows, row, columns) == 0
                       : last.row_count > 0 && CompareRows(last, 0, rows, 0, columns) == 0;
      });
      last = rows.Slice(rows.row_count - 1, 1);
      sink(rows.Take(kept));
    };
    for (std::size_t morsel = 0, count = sorted->Open(); morsel < count; ++morsel) {
      sorted->Produce(morsel, 0, aggregate_.distinct ? drop_repeats : sink);
    }
  }

  [[nodiscard]] Column Replay() const {
    Aggregate plain = aggregate_;
    plain.arguments.resize(own_argument_count());
    plain.order.clear();
    plain.distinct = false;
    const std::unique_ptr<Accumulator> inner = MakeAccumulator(plain, context_.memory);
    inner->GrowTo(group_count_);
    ForEachSorted([&](const Batch& rows) {
      const auto groups = rows.columns.front().values<std::int64_t>();
      inner->Update(RowList(groups.begin(), groups.end()),
                    std::span(rows.columns).subspan(1, own_argument_count()));
    });
    return inner->Finish(RowRange(0, group_count_));
  }

  [[nodiscard]] Column Pick() const {
    BudgetedArray<std::uint64_t> counts(context_.memory, kPurpose, group_count_);
    MappedRows values(*context_.spill);
    values.Append({0, {Column(aggregate_.arguments.back()->type)}});
    ForEachSorted([&](const Batch& rows) {
      for (const std::int64_t group : rows.columns.front().values<std::int64_t>()) {
        ++counts[group];
      }
      values.Append({rows.row_count, {rows.columns.back()}});
    });
    Column picked = PickFromSorted(aggregate_, values.Map().columns.front(), counts.span());
    values.Check();
    return picked;
  }

  const Aggregate aggregate_;
  const TaskContext context_;
  std::size_t group_count_ = 0;
  BatchStore rows_;
  mutable std::optional<Column> results_;
  mutable MemoryReservation reservation_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeSortingAccumulator(const Aggregate& aggregate,
                                                    const TaskContext& context) {
  return std::make_unique<SortingAccumulator>(aggregate, context);
}

}  // namespace orrery
