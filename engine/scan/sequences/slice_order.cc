#include "engine/scan/sequences/slice_order.h"

#include <algorithm>

#include "engine/execution/row_changes.h"

namespace orrery::scan {
namespace {

RowList MergeSegments(std::span<const std::int64_t> keys, std::span<const std::size_t> ends) {
  RowList order = RowRange(0, keys.size());
  RowList merged(order.size());
  // Later segments tend to be smaller, so they are merged first.
  for (std::size_t segment = ends.size() - 1; segment-- > 0;) {
    const std::size_t first = segment == 0 ? 0 : ends[segment - 1];
    const std::span<std::uint32_t> both = std::span(order).subspan(first);
    std::ranges::merge(both.first(ends[segment] - first), both.subspan(ends[segment] - first),
                       merged.begin(),
                       [&](std::uint32_t a, std::uint32_t b) { return keys[a] < keys[b]; });
    std::copy_n(merged.begin(), both.size(), both.begin());
  }
  return order;
}

/// Requires: the rows are sorted by the first `sorted_count` keys.
void SortTies(Batch& rows, std::span<const SortColumn> keys, std::size_t sorted_count,
              const TaskContext& context) {
  RowList starts = FlagRuns(rows, keys.first(sorted_count));
  if (std::ranges::count(starts, 0U) == 0) {
    return;
  }
  starts.push_back(1);
  RowList tied;
  Column runs(kBigIntType);
  std::int64_t run = 0;
  for (std::uint32_t row = 0; row < rows.row_count; ++row) {
    if ((starts[row] & starts[row + 1]) == 0) {
      tied.push_back(row);
      runs.Append(run += starts[row]);
    }
  }
  Batch ties{tied.size(), {runs}};
  std::vector<SortColumn> tie_keys(1);
  for (const SortColumn& key : keys.subspan(sorted_count)) {
    tie_keys.push_back({ties.columns.size(), key.order});
    ties.columns.push_back(rows.columns[key.position].Take(tied));
  }
  const RowList sorted = SortedRowsUncounted(ties, tie_keys, context);
  if (std::ranges::is_sorted(sorted)) {
    return;
  }
  RowList order = RowRange(0, rows.row_count);
  for (std::size_t place = 0; place < tied.size(); ++place) {
    order[tied[place]] = tied[sorted[place]];
  }
  rows = rows.Take(order);
}

void ReverseRows(Batch& rows) {
  for (Column& column : rows.columns) {
    VisitPhysical(column.type(),
                  [&]<typename T>() { std::ranges::reverse(column.mutable_values<T>()); });
    if (column.may_have_nulls()) {
      std::ranges::reverse(column.mutable_nulls());
    }
  }
}

}  // namespace

void SliceOrder::Sort(Batch& rows, std::span<const std::size_t> segment_ends,
                      const TaskContext& context) const {
  if (segment_ends.size() > 1) {
    const Column& first = rows.columns[keys[0].position];
    if (stored_count > 1 || first.type().physical() != Physical::kInt64 ||
        std::ranges::count(first.nulls(), 1) > 0) {
      rows = rows.Take(SortedRowsUncounted(rows, keys, context));
      return;
    }
    rows = rows.Take(MergeSegments(first.values<std::int64_t>(), segment_ends));
  }
  if (keys[0].order.descending) {
    ReverseRows(rows);
  }
  if (stored_count < keys.size()) {
    SortTies(rows, keys, stored_count, context);
  }
}

RowList FlagRuns(const Batch& rows, std::span<const SortColumn> keys) {
  RowList flags(rows.row_count);
  flags.front() = 1;
  for (const SortColumn& key : keys) {
    FlagChanges(rows.columns[key.position], 1, std::span(flags).subspan(1));
  }
  return flags;
}

}  // namespace orrery::scan
