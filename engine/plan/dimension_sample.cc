#include "engine/plan/dimension_sample.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace orrery::planning {
namespace {

constexpr std::size_t kSampledRows = 1024;

/// From 0 to 1. They fall in step with no period of the data.
double Jitter(std::size_t number) {
  const double turns = static_cast<double>(number) * std::numbers::phi;
  return turns - std::floor(turns);
}

}  // namespace

std::vector<std::uint32_t> SampleRows(const Table& table) {
  const std::size_t rows = std::max<std::size_t>(table.dimension().row_limit(), 1) - 1;
  std::vector<std::uint32_t> sample(std::min(rows, kSampledRows));
  for (std::size_t index = 0; index < sample.size(); ++index) {
    const std::size_t first = index * rows / sample.size();
    const std::size_t stride = rows / sample.size();
    sample[index] =
        1 + first + static_cast<std::size_t>(Jitter(index) * static_cast<double>(stride));
  }
  return sample;
}

std::vector<std::uint32_t> SampleRowsReachedBy(const Table& dimension, const Table& facts,
                                               std::size_t column) {
  std::vector<const BlockStatistics*> blocks;
  for (const auto& segment : facts.segments()) {
    for (std::size_t block = 0; block < segment->block_count(); ++block) {
      if (!segment->statistics(block, column).all_null()) {
        blocks.push_back(&segment->statistics(block, column));
      }
    }
  }
  Column keys = Column::Uninitialized(facts.definition().columns[column].type,
                                      blocks.empty() ? 0 : kSampledRows);
  const std::span<std::int64_t> values = keys.mutable_values<std::int64_t>();
  for (std::size_t index = 0; index < values.size(); ++index) {
    const BlockStatistics& block = *blocks[index * blocks.size() / values.size()];
    const auto min = static_cast<std::uint64_t>(block.min_integer());
    const double width = static_cast<double>(static_cast<std::uint64_t>(block.max_integer()) - min);
    values[index] =
        static_cast<std::int64_t>(min + static_cast<std::uint64_t>(Jitter(index) * (width + 1)));
  }
  std::vector<Code> rows(values.size());
  dimension.keys().Find({&keys, 1}, rows);
  const std::uint64_t limit = dimension.dimension().row_limit();
  std::erase_if(rows, [&](Code row) { return row == 0 || row >= limit; });
  // Sparse keys are not hit by chance.
  return rows.size() * 4 >= kSampledRows ? rows : SampleRows(dimension);
}

}  // namespace orrery::planning
