#include "engine/plan/column_statistics.h"

#include <algorithm>
#include <vector>

namespace orrery::planning {
namespace {

constexpr std::uint32_t kSampledDimensionRows = 1024;

void Widen(std::optional<IntegerRange>& range, std::int64_t min, std::int64_t max) {
  range = range ? IntegerRange{std::min(range->min, min), std::max(range->max, max)}
                : IntegerRange{min, max};
}

}  // namespace

std::optional<IntegerRange> ColumnRange(const Table& table, std::size_t column) {
  std::optional<IntegerRange> range;
  if (table.definition().is_resident()) {
    const std::uint64_t limit = table.dimension().row_limit();
    std::vector<std::uint32_t> rows;
    for (std::uint64_t row = 1; row < limit; row += limit / kSampledDimensionRows + 1) {
      rows.push_back(row);
    }
    const Column sample = table.dimension().Read(column, rows);
    for (std::size_t row = 0; row < sample.size(); ++row) {
      if (!sample.IsNull(row)) {
        Widen(range, sample.values<std::int64_t>()[row], sample.values<std::int64_t>()[row]);
      }
    }
  }
  for (const auto& segment : table.segments()) {
    for (std::size_t block = 0; block < segment->block_count(); ++block) {
      const BlockStatistics& statistics = segment->statistics(block, column);
      if (!statistics.all_null()) {
        Widen(range, statistics.min_integer(), statistics.max_integer());
      }
    }
  }
  return range;
}

bool MayHoldNull(const Table& table, std::size_t column) {
  const ColumnDefinition& definition = table.definition().columns[column];
  // A path of JSON has no id, and no statistics where it is not stored.
  if (definition.not_null || definition.id == 0 || table.definition().is_resident()) {
    return !definition.not_null;
  }
  for (const auto& segment : table.segments()) {
    for (std::size_t block = 0; block < segment->block_count(); ++block) {
      if (segment->statistics(block, column).null_count > 0) {
        return true;
      }
    }
  }
  return false;
}

double DistinctValues(const Table& table, std::size_t column) {
  auto count = static_cast<double>(table.row_count());
  if (const KeySpace* keys = table.key_space(column)) {
    count = std::min(count, keys->size() - 1.0);
  } else if (table.definition().columns[column].type.physical() == Physical::kInt64) {
    const IntegerRange range = ColumnRange(table, column).value_or(IntegerRange{});
    count = std::min(count, static_cast<double>(range.max) - static_cast<double>(range.min) + 1);
  }
  return std::max(count, 1.0);
}

}  // namespace orrery::planning
