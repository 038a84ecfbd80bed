#include "storage/sort/row_sort.h"

#include <absl/container/flat_hash_map.h>
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <string_view>
#include <type_traits>
#include <utility>

#include "proto/types/ordering.h"
#include "storage/rows/row_comparison.h"
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
constexpr std::size_t kMorselRows = 65536;

/// One place of a sort key: a number below `2^bits` for each row.
struct Digit {
  std::vector<std::uint64_t> numbers;
  int bits = 0;
};

/// Most significant first.
using Digits = std::vector<Digit>;

/// Leaves out a digit that is the same in all rows.
template <typename NumberAt>
void AddDigit(std::size_t size, NumberAt number_at, Digits& digits) {
  std::vector<std::uint64_t> numbers(size);
  std::uint64_t low = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t high = 0;
  for (std::size_t row = 0; row < size; ++row) {
    numbers[row] = number_at(row);
    low = std::min(low, numbers[row]);
    high = std::max(high, numbers[row]);
  }
  if (low < high) {
    for (std::uint64_t& number : numbers) {
      number -= low;
    }
    digits.push_back({std::move(numbers), static_cast<int>(std::bit_width(high - low))});
  }
}

std::vector<std::uint32_t> Identity(std::size_t size) {
  std::vector<std::uint32_t> rows(size);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// For each row, how many distinct values are below its own.
std::vector<std::uint32_t> RanksByComparison(const Column& column) {
  const RowComparison compare({&column, 1}, {&column, 1});
  std::vector<std::uint32_t> rows = Identity(column.size());
  std::ranges::sort(
      rows, [&](std::uint32_t left, std::uint32_t right) { return compare(left, right) < 0; });
  std::vector<std::uint32_t> ranks(rows.size());
  for (std::size_t index = 1; index < rows.size(); ++index) {
    ranks[rows[index]] = ranks[rows[index - 1]] + (compare(rows[index - 1], rows[index]) != 0);
  }
  return ranks;
}

void AddCodeDigit(const Column& column, const KeyStore& key_space, Digits& digits) {
  const auto codes = column.values<std::int64_t>();
  std::vector<Code> distinct;
  std::vector<std::uint32_t> places(codes.size());
  const auto number_distinct = [&](auto& place_after) {
    for (std::size_t row = 0; row < codes.size(); ++row) {
      std::uint32_t& after = place_after[codes[row]];
      if (after == 0) {
        distinct.push_back(codes[row]);
        after = distinct.size();
      }
      places[row] = after - 1;
    }
  };
  if (const std::size_t limit = key_space.draft_size(); limit <= codes.size() * 2) {
    std::vector<std::uint32_t> array(limit);
    number_distinct(array);
  } else {
    absl::flat_hash_map<std::int64_t, std::uint32_t> map;
    number_distinct(map);
  }
  const std::vector<std::uint32_t> ranks = RanksByComparison(key_space.Decode(distinct, 0));
  AddDigit(codes.size(), [&](std::size_t row) { return ranks[places[row]]; }, digits);
}

void AddValueDigits(const Column& column, Digits& digits) {
  const std::size_t size = column.size();
  const auto nulls = column.nulls();
  const std::size_t first_value = std::ranges::find(nulls, 0) - nulls.begin();
  if (first_value == size) {
    return;
  }
  AddDigit(nulls.size(), [&](std::size_t row) { return nulls[row]; }, digits);
  VisitPhysical(column.type(), [&]<typename T>() {
    const T* values = column.values<T>().data();
    // All NULLs take one of the values, which ties them and widens no range.
    const auto add = [&](auto to_number) {
      AddDigit(
          size,
          [&](std::size_t row) -> std::uint64_t {
            return to_number(values[!nulls.empty() && nulls[row] != 0 ? first_value : row]);
          },
          digits);
    };
    if constexpr (std::is_same_v<T, std::int64_t>) {
      add([](T value) { return value ^ kSignBit; });
    } else if constexpr (std::is_same_v<T, Int128>) {
      add([](T value) { return static_cast<std::uint64_t>(value >> 64) ^ kSignBit; });
      add([](T value) { return static_cast<std::uint64_t>(value); });
    } else if constexpr (std::is_same_v<T, double>) {
      add([](T value) {
        const auto bits = std::bit_cast<std::uint64_t>(Canonical(value));
        return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
      });
    } else {
      const std::vector<std::uint32_t> ranks = RanksByComparison(column);
      AddDigit(size, [&](std::size_t row) { return ranks[row]; }, digits);
    }
  });
}

/// Reorders `order` by some digits. Each word ends in its position, which makes the sort stable.
template <typename Word>
void SortByDigits(std::span<const Digit> digits, int position_bits,
                  std::vector<std::uint32_t>& order, const TaskContext& context) {
  const std::size_t size = order.size();
  std::vector<Word> words(size);
  context.ParallelFor((size + kMorselRows - 1) / kMorselRows, [&](std::size_t morsel, std::size_t) {
    const std::size_t end = std::min(size, (morsel + 1) * kMorselRows);
    for (std::size_t position = morsel * kMorselRows; position < end; ++position) {
      Word word = 0;
      for (const Digit& digit : digits) {
        word = word << digit.bits | digit.numbers[order[position]];
      }
      words[position] = word << position_bits | position;
    }
  });
  using Lane = std::conditional_t<sizeof(Word) == 16, hwy::uint128_t, Word>;
  hwy::Sorter()(reinterpret_cast<Lane*>(words.data()), size, hwy::SortAscending());
  std::vector<std::uint32_t> reordered(size);
  const std::uint64_t position_mask = (std::uint64_t{1} << position_bits) - 1;
  for (std::size_t position = 0; position < size; ++position) {
    reordered[position] = order[static_cast<std::uint64_t>(words[position]) & position_mask];
  }
  order = std::move(reordered);
}

template <typename T>
void Scatter(std::span<const T> values, const std::uint32_t* places, T* out) {
  constexpr std::size_t kPrefetchRows = 24;
  for (std::size_t row = 0; row < values.size(); ++row) {
    __builtin_prefetch(out + places[std::min(row + kPrefetchRows, values.size() - 1)], 1);
    out[places[row]] = values[row];
  }
}

/// Joins the parts, with each row at its place. Unlike gathering, this needs no joined copy first,
/// and rows of one key fill a cache line while it is still in the cache.
Column Scatter(std::span<const Column> parts, std::span<const std::uint32_t> places) {
  Column whole = Column::Uninitialized(parts.front().type(), places.size());
  for (const Column& part : parts) {
    VisitPhysical(whole.type(), [&]<typename T>() {
      Scatter(part.values<T>(), places.data(), whole.mutable_values<T>().data());
    });
    if (part.may_have_nulls()) {
      Scatter(part.nulls(), places.data(), whole.mutable_nulls().data());
    }
    whole.ShareTextOf(part);
    places = places.subspan(part.size());
  }
  return whole;
}

std::vector<std::uint32_t> Inverse(const std::vector<std::uint32_t>& order) {
  std::vector<std::uint32_t> places(order.size());
  for (std::uint32_t place = 0; place < order.size(); ++place) {
    places[order[place]] = place;
  }
  return places;
}

}  // namespace

std::vector<std::uint32_t> SortedOrder(std::span<const SortKeyColumn> key,
                                       const TaskContext& context) {
  std::vector<Digits> by_column(key.size());
  context.ParallelFor(key.size(), [&](std::size_t part, std::size_t) {
    if (key[part].key_space != nullptr && IsCoded(key[part].column)) {
      AddCodeDigit(key[part].column, *key[part].key_space, by_column[part]);
    } else {
      AddValueDigits(key[part].column, by_column[part]);
    }
  });
  Digits digits;
  for (Digits& column_digits : by_column) {
    std::ranges::move(column_digits, std::back_inserter(digits));
  }
  while (!digits.empty() && std::ranges::is_sorted(digits.back().numbers)) {
    digits.pop_back();
  }

  std::vector<std::uint32_t> order = Identity(key.front().column.size());
  const int position_bits = std::bit_width(order.size());
  while (!digits.empty()) {
    std::size_t first = digits.size();
    int bits = position_bits;
    while (first > 0 && bits + digits[first - 1].bits <= 128) {
      bits += digits[--first].bits;
    }
    const auto pass = std::span(digits).subspan(first);
    if (bits <= 64) {
      SortByDigits<std::uint64_t>(pass, position_bits, order, context);
    } else {
      SortByDigits<UInt128>(pass, position_bits, order, context);
    }
    digits.resize(first);
  }
  return order;
}

Batch SortRows(const TableLayout& layout, std::span<const std::size_t> order,
               std::vector<Batch> pieces, const TaskContext& context) {
  std::vector<SortKeyColumn> key(order.size());
  context.ParallelFor(order.size(), [&](std::size_t part, std::size_t) {
    key[part] = {ExtractColumn(layout, order[part], pieces), layout.key_stores[order[part]].get()};
  });
  const std::vector<std::uint32_t> places = Inverse(SortedOrder(key, context));
  Batch sorted{places.size(), std::vector<Column>(pieces.front().columns.size())};
  context.ParallelFor(sorted.columns.size(), [&](std::size_t column, std::size_t) {
    const std::size_t part = std::ranges::find(order, column) - order.begin();
    sorted.columns[column] =
        Scatter(part < order.size() ? std::vector{std::exchange(key[part].column, {})}
                                    : ExtractParts(layout, column, pieces),
                places);
  });
  return sorted;
}

}  // namespace orrery
