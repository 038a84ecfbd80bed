#include "storage/encoding/value_filter.h"

// A call would cost more than the hash of a number.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <string_view>
#include <type_traits>

namespace orrery {
namespace {

constexpr std::size_t kBlockBytesPerFilterByte = 10;
constexpr std::size_t kMinFilterBitsPerValue = 4;
constexpr std::size_t kMaxFilterBitsPerValue = 10;
constexpr std::size_t kProseSampleRows = 64;

/// Calls `visit(word, bits)` with the place in a filter of each value that is not NULL.
template <typename Visitor>
void ForEachPlace(const Column& column, std::size_t word_count, Visitor visit) {
  VisitPhysical(column.type(), [&]<typename T>() {
    const auto values = column.values<T>();
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (column.IsNull(row)) {
        continue;
      }
      std::uint64_t hash = 0;
      if constexpr (std::is_same_v<T, std::string_view>) {
        hash = XXH3_64bits(values[row].data(), values[row].size());
      } else {
        hash = XXH3_64bits(&values[row], sizeof(T));
      }
      const auto bit = [&](int part) { return std::uint64_t{1} << (hash >> (6 * part) & 63); };
      visit((hash >> 32) * word_count >> 32, bit(0) | bit(1) | bit(2) | bit(3));
    }
  });
}

/// Texts of several words are searched, but hardly ever asked for whole.
bool LooksLikeProse(const Column& column) {
  const auto texts = column.values<std::string_view>();
  std::size_t rows = 0;
  std::size_t spaces = 0;
  for (std::size_t row = 0; row < texts.size() && rows < kProseSampleRows; ++row) {
    if (!column.IsNull(row)) {
      ++rows;
      spaces += std::ranges::count(texts[row], ' ');
    }
  }
  return spaces > 2 * rows;
}

}  // namespace

std::vector<std::uint64_t> MakeValueFilter(const Column& values, std::size_t block_bytes) {
  if (!MayHaveValueFilter(values.type())) {
    return {};
  }

  const std::size_t count = values.size() - std::ranges::count(values.nulls(), 1);
  // A NULL among numbers takes as much room as they do.
  const std::size_t stored_count = values.type().is_string() ? count : values.size();
  const std::size_t affordable_bits = block_bytes * 8 / kBlockBytesPerFilterByte;
  if (affordable_bits < stored_count * kMinFilterBitsPerValue ||
      (values.type().is_string() && LooksLikeProse(values))) {
    return {};
  }
  std::vector<std::uint64_t> filter(std::min(affordable_bits, count * kMaxFilterBitsPerValue) / 64);
  if (!filter.empty()) {
    ForEachPlace(values, filter.size(),
                 [&](std::size_t word, std::uint64_t bits) { filter[word] |= bits; });
  }
  return filter;
}

std::size_t CountPassing(std::span<const std::uint64_t> filter, const Column& values) {
  if (filter.empty()) {
    return values.size() - std::ranges::count(values.nulls(), 1);
  }
  std::size_t count = 0;
  ForEachPlace(values, filter.size(), [&](std::size_t word, std::uint64_t bits) {
    count += (filter[word] & bits) == bits ? 1 : 0;
  });
  return count;
}

}  // namespace orrery
