#include "storage/sort/stretch_merge.h"

#include <algorithm>

#include "storage/rows/row_comparison.h"
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

constexpr std::size_t kMinMeanStretchRows = 48;
/// So many are found before their mean counts.
constexpr std::size_t kTrialStretches = 64;

struct Stretch {
  /// Counted through all lists.
  std::size_t part;
  std::size_t first;
  std::size_t count;
};

/// The first row of a list that is not yet taken.
struct Head {
  std::span<const KeyedRows> parts;
  std::size_t part = 0;
  std::size_t row = 0;

  [[nodiscard]] RowComparison ComparisonWith(const Head& other) const {
    return {parts.front().key, other.parts.front().key};
  }
};

std::optional<std::vector<Stretch>> FindStretches(std::span<const std::vector<KeyedRows>> lists) {
  std::vector<Head> heads;
  for (std::size_t part = 0; const std::vector<KeyedRows>& list : lists) {
    heads.push_back({list, part});
    part += list.size();
  }
  const auto is_later = [](const Head& left, const Head& right) {
    const int order = left.ComparisonWith(right)(left.row, right.row);
    return order != 0 ? order > 0 : left.part > right.part;
  };
  std::ranges::make_heap(heads, is_later);
  std::vector<Stretch> stretches;
  for (std::size_t taken = 0; !heads.empty();) {
    if (stretches.size() > kTrialStretches + taken / kMinMeanStretchRows) {
      return std::nullopt;
    }
    std::ranges::pop_heap(heads, is_later);
    Head& least = heads.back();
    const std::size_t size = least.parts.front().rows.row_count;
    std::size_t end = size;
    if (const Head& next = heads.front(); heads.size() > 1) {
      const RowComparison compare = least.ComparisonWith(next);
      end = least.part < next.part ? compare.UpperBound(least.row + 1, size, next.row)
                                   : compare.LowerBound(least.row + 1, size, next.row);
    }
    stretches.push_back({least.part, least.row, end - least.row});
    taken += end - least.row;
    least = end < size ? Head{least.parts, least.part, end}
                       : Head{least.parts.subspan(1), least.part + 1};
    if (least.parts.empty()) {
      heads.pop_back();
    } else {
      std::ranges::push_heap(heads, is_later);
    }
  }
  return stretches;
}

Column CopyStretches(std::span<const Column> parts, std::span<const Stretch> stretches,
                     std::size_t row_count) {
  Column whole = Column::Uninitialized(parts.front().type(), row_count);
  const bool has_nulls = std::ranges::any_of(parts, &Column::may_have_nulls);
  std::uint8_t* const nulls = has_nulls ? whole.mutable_nulls().data() : nullptr;
  VisitPhysical(whole.type(), [&]<typename T>() {
    T* const values = whole.mutable_values<T>().data();
    for (std::size_t place = 0; const auto& [part, first, count] : stretches) {
      std::copy_n(parts[part].values<T>().data() + first, count, values + place);
      if (parts[part].may_have_nulls()) {
        std::copy_n(parts[part].nulls().data() + first, count, nulls + place);
      }
      place += count;
    }
  });
  for (const Column& part : parts) {
    if (whole.type().holds_views()) {
      whole.ShareTextOf(part);
    }
  }
  return whole;
}

}  // namespace

std::optional<Batch> TryMergeStretches(const TableLayout& layout,
                                       std::span<const std::vector<KeyedRows>> lists,
                                       const TaskContext& context) {
  const std::optional<std::vector<Stretch>> stretches = FindStretches(lists);
  if (!stretches) {
    return std::nullopt;
  }
  Batch merged{0, std::vector<Column>(lists.front().front().rows.columns.size())};
  std::vector<Batch> pieces;
  for (const std::vector<KeyedRows>& list : lists) {
    for (const KeyedRows& part : list) {
      merged.row_count += pieces.emplace_back(part.rows).row_count;
    }
  }
  context.ParallelFor(merged.columns.size(), [&](std::size_t column, std::size_t) {
    merged.columns[column] =
        CopyStretches(ExtractParts(layout, column, pieces), *stretches, merged.row_count);
  });
  return merged;
}

}  // namespace orrery
