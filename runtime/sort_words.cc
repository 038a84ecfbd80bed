#include "runtime/sort_words.h"

#include <hwy/contrib/sort/vqsort.h>
#include <iterator>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

namespace orrery {
namespace {

constexpr std::size_t kMorselRows = 65536;
constexpr std::uint64_t kLastWord = std::numeric_limits<std::uint64_t>::max();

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

void AddDigits(const Column& column, SortOrder order, Digits& digits) {
  const std::size_t size = column.size();
  const auto nulls = column.nulls();
  const std::size_t first_value = std::ranges::find(nulls, 0) - nulls.begin();
  if (first_value == size) {
    return;
  }
  AddDigit(
      nulls.size(), [&](std::size_t row) { return (nulls[row] != 0) != order.nulls_first; },
      digits);
  const std::uint64_t flip = order.descending ? ~std::uint64_t{0} : 0;
  const bool has_two_words = column.type().physical() == Physical::kInt128;
  const auto is_narrow = [](Int128 value) { return value == static_cast<std::int64_t>(value); };
  if (has_two_words && std::ranges::all_of(column.values<Int128>(), is_narrow)) {
    const Int128* values = column.values<Int128>().data();
    const auto number_at = [&](std::size_t row) {
      return SortWord(static_cast<std::int64_t>(values[column.IsNull(row) ? first_value : row]),
                      0) ^
             flip;
    };
    AddDigit(size, number_at, digits);
    return;
  }
  VisitPhysical(column.type(), [&]<typename T>() {
    const T* values = column.values<T>().data();
    for (std::size_t word = 0; word < (has_two_words ? 2 : 1); ++word) {
      // All NULLs take one of the values, which ties them and widens no range.
      const auto number_at = [&](std::size_t row) {
        return SortWord(values[!nulls.empty() && nulls[row] != 0 ? first_value : row], word) ^ flip;
      };
      AddDigit(size, number_at, digits);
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
  if (std::ranges::is_sorted(words)) {
    return;
  }
  using Lane = std::conditional_t<sizeof(Word) == 16, hwy::uint128_t, Word>;
  hwy::Sorter()(reinterpret_cast<Lane*>(words.data()), size, hwy::SortAscending());
  std::vector<std::uint32_t> reordered(size);
  const std::uint64_t position_mask = (std::uint64_t{1} << position_bits) - 1;
  for (std::size_t position = 0; position < size; ++position) {
    reordered[position] = order[static_cast<std::uint64_t>(words[position]) & position_mask];
  }
  order = std::move(reordered);
}

}  // namespace

std::vector<std::uint64_t> CoarseWords(const Column& column, SortOrder order,
                                       std::string_view prefix) {
  std::vector<std::uint64_t> words(column.size());
  const std::uint64_t flip = order.descending ? kLastWord : 0;
  VisitPhysical(column.type(), [&]<typename T>() {
    const bool is_exact = column.type().is_exact_number();
    std::ranges::transform(column.values<T>(), words.begin(), [=](T value) {
      if constexpr (std::is_same_v<T, Int128>) {
        if (is_exact) {
          using Limits = std::numeric_limits<std::int64_t>;
          const Int128 near = std::clamp<Int128>(value, Limits::min(), Limits::max());
          return SortWord(static_cast<std::int64_t>(near), 0) ^ flip;
        }
      } else if constexpr (std::is_same_v<T, std::string_view>) {
        if (const int sign = value.substr(0, prefix.size()).compare(prefix)) {
          return (sign < 0 ? 0 : kLastWord) ^ flip;
        }
        value.remove_prefix(prefix.size());
      }
      return SortWord(value, 0) ^ flip;
    });
  });
  const std::uint64_t null_word = order.nulls_first ? 0 : kLastWord;
  for (std::size_t row = 0; const std::uint8_t is_null : column.nulls()) {
    words[row] = is_null != 0 ? null_word : words[row];
    ++row;
  }
  return words;
}

bool IsWholeValue(std::uint64_t word, Type type, SortOrder order) {
  if (word == 0 || word == kLastWord) {
    return false;
  }
  if (type.holds_views()) {
    return ((order.descending ? ~word : word) & 0xFF) <= kTextBytesPerWord;
  }
  return type.physical() != Physical::kInt128 || type.is_exact_number();
}

void SortWords(std::span<std::uint64_t> words) {
  constexpr std::size_t kMinVectorWords = 32;
  if (words.size() < kMinVectorWords) {
    std::ranges::sort(words);
  } else {
    hwy::Sorter()(words.data(), words.size(), hwy::SortAscending());
  }
}

RowList SortByPackedWords(const Batch& batch, std::span<const SortColumn> keys,
                          const TaskContext& context) {
  std::vector<Digits> by_column(keys.size());
  context.ParallelFor(keys.size(), [&](std::size_t part, std::size_t) {
    AddDigits(batch.columns[keys[part].position], keys[part].order, by_column[part]);
  });
  Digits digits;
  for (Digits& column_digits : by_column) {
    std::ranges::move(column_digits, std::back_inserter(digits));
  }
  while (!digits.empty() && std::ranges::is_sorted(digits.back().numbers)) {
    digits.pop_back();
  }

  std::vector<std::uint32_t> order = RowRange(0, batch.row_count);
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

}  // namespace orrery
