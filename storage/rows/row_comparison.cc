#include "storage/rows/row_comparison.h"

#include <algorithm>

namespace orrery {
namespace {

template <typename IsBefore>
std::size_t PartitionPoint(std::size_t first, std::size_t end, IsBefore is_before) {
  while (first < end) {
    const std::size_t middle = first + (end - first) / 2;
    if (is_before(middle)) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

}  // namespace

RowComparison::RowComparison(std::span<const Column> left, std::span<const Column> right)
    : left_(left), right_(right) {
  if (!left.empty() && !right.empty() && IsPlainIntegers(left[0]) && IsPlainIntegers(right[0])) {
    left_integers_ = left[0].values<std::int64_t>().data();
    right_integers_ = right[0].values<std::int64_t>().data();
  }
}

int RowComparison::CompareAll(std::size_t left_row, std::size_t right_row) const {
  for (std::size_t part = 0; part < left_.size(); ++part) {
    const Column& left = left_[part];
    const Column& right = right_[part];
    const bool left_null = left.IsNull(left_row);
    const bool right_null = right.IsNull(right_row);
    const int order = left_null || right_null ? Compare(left_null, right_null)
                                              : VisitPhysical(left.type(), [&]<typename T>() {
                                                  return Compare(left.values<T>()[left_row],
                                                                 right.values<T>()[right_row]);
                                                });
    if (order != 0) {
      return order;
    }
  }
  return 0;
}

std::size_t RowComparison::LowerBound(std::size_t first, std::size_t end,
                                      std::size_t right_row) const {
  return PartitionPoint(first, end, [&](std::size_t row) { return (*this)(row, right_row) < 0; });
}

std::size_t RowComparison::UpperBound(std::size_t first, std::size_t end,
                                      std::size_t right_row) const {
  return PartitionPoint(first, end, [&](std::size_t row) { return (*this)(row, right_row) <= 0; });
}

bool IsPlainIntegers(const Column& column) {
  return column.type().physical() == Physical::kInt64 && !column.may_have_nulls();
}

bool IsSorted(std::span<const Column> key) {
  if (key.size() == 1 && IsPlainIntegers(key[0])) {
    return std::ranges::is_sorted(key[0].values<std::int64_t>());
  }
  const RowComparison compare(key, key);
  const std::size_t size = key.empty() ? 0 : key[0].size();
  for (std::size_t row = 1; row < size; ++row) {
    if (compare(row - 1, row) > 0) {
      return false;
    }
  }
  return true;
}

std::vector<Column> TakeKeys(std::span<const Column> key, std::span<const std::uint32_t> rows) {
  std::vector<Column> taken;
  taken.reserve(key.size());
  for (const Column& part : key) {
    taken.push_back(part.Take(rows));
  }
  return taken;
}

std::vector<Column> CopyKey(std::span<const Column> key, std::uint32_t row) {
  std::vector<Column> copy;
  for (const Column& part : key) {
    copy.emplace_back(part.type()).AppendRows(part, {&row, 1});
  }
  return copy;
}

}  // namespace orrery
