#include "engine/execution/key_set.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <utility>

#include "proto/types/error.h"
#include "runtime/row_list.h"

namespace orrery {
namespace {

constexpr std::string_view kSetPurpose = "A join";
constexpr std::size_t kBloomBitsPerKey = 12;
// Their words stay in the nearest cache between the steps.
constexpr std::size_t kKeysAtOnce = 1024;
constexpr std::size_t kWordsAhead = 16;
constexpr std::size_t kMaxInspectedWords = 4096;
constexpr std::size_t kMaxSortedKeys = 2048;

/// The bits that stand for a key, all in one word of the set.
struct BitPattern {
  std::size_t place;
  std::uint64_t bits;
};

constexpr std::uint64_t OneBit(std::uint64_t number) { return std::uint64_t{1} << number % 64; }

/// Four bits each. Looking them up costs less than computing them.
constexpr auto kBloomPatterns = [] {
  std::array<std::uint64_t, 1024> patterns{};
  std::uint64_t state = 1;
  for (std::uint64_t& pattern : patterns) {
    while (std::popcount(pattern) < 4) {
      state = state * 6'364'136'223'846'793'005 + 1;
      pattern |= OneBit(state >> 58);
    }
  }
  return patterns;
}();

}  // namespace

template <typename User>
void KeySet::WithPatterns(const User& use) const {
  if (words_.kind() == KeyWords::Kind::kPlaces) {
    use([](std::uint64_t word) { return BitPattern{word / 64, OneBit(word)}; });
  } else {
    use([shift = shift_](std::uint64_t word) {
      return BitPattern{word >> shift, kBloomPatterns[(word >> 22) % kBloomPatterns.size()]};
    });
  }
}

KeySet::KeySet(const Batch& keys, Need need, const TaskContext& context)
    : words_(keys, context), bits_(context.memory, kSetPurpose) {
  const bool is_bitmap = words_.kind() == KeyWords::Kind::kPlaces;
  bits_.GrowTo(is_bitmap ? words_.absent() / 64 + 1
                         : std::bit_ceil(keys.row_count * kBloomBitsPerKey / 64 + 64));
  shift_ = 64 - std::countr_zero(bits_.size());
  const bool has_directory =
      is_exact() && (need == Need::kRows || (need == Need::kMembers && !is_bitmap));
  BudgetedArray<std::uint64_t> all(context.memory, kSetPurpose, has_directory ? keys.row_count : 0);
  ForEachStretch(keys.row_count, context, [&](std::size_t first, std::size_t end) {
    std::array<std::uint64_t, kKeysAtOnce> room;
    for (; first < end; first += kKeysAtOnce) {
      const std::span words(has_directory ? all.data() + first : room.data(),
                            std::min(kKeysAtOnce, end - first));
      words_.Pack(keys.columns, first, words);
      AddWords(words);
    }
  });
  if (const Column& only = keys.columns.front();
      keys.columns.size() == 1 && !only.type().holds_views() && only.size() <= kMaxSortedKeys) {
    for (std::size_t row = 0; row < only.size(); ++row) {
      if (!only.IsNull(row)) {
        few_.push_back(only.values<std::int64_t>()[row]);
      }
    }
    std::ranges::sort(few_);
  }
  if (has_directory) {
    directory_.emplace(all.span(), words_.absent(),
                       is_bitmap ? KeyDirectory::Spread::kBelowAbsent : KeyDirectory::Spread::kEven,
                       context);
  }
}

KeySet::KeySet(KeyWords::Bounds bounds, MemoryBudget& memory)
    : words_(bounds), bits_(memory, kSetPurpose, words_.absent() / 64 + 1) {}

void KeySet::Add(const Column& keys) {
  std::array<std::uint64_t, kKeysAtOnce> room;
  std::size_t absent = 0;
  for (std::size_t first = 0; first < keys.size(); first += kKeysAtOnce) {
    const std::span words(room.data(), std::min(kKeysAtOnce, keys.size() - first));
    words_.Pack({&keys, 1}, first, words);
    AddWords(words);
    absent += std::ranges::count(words, words_.absent());
  }
  Require(std::cmp_equal(absent, std::ranges::count(keys.nulls(), 1)),
          "a set's bounds hold its keys");
}

void KeySet::AddWords(std::span<const std::uint64_t> words) {
  WithPatterns([&, set = bits_.data(), absent = words_.absent()](const auto& pattern_of) {
    for (std::size_t row = 0; row < words.size(); ++row) {
      __builtin_prefetch(set +
                         pattern_of(words[std::min(row + kWordsAhead, words.size() - 1)]).place);
      const auto [place, bits] = pattern_of(words[row]);
      const std::atomic_ref shared(set[place]);
      // Reading first keeps workers from fighting over a cache line.
      if (words[row] != absent && (~shared.load(std::memory_order_relaxed) & bits) != 0) {
        shared.fetch_or(bits, std::memory_order_relaxed);
      }
    }
  });
}

double KeySet::Density() const {
  if (words_.kind() != KeyWords::Kind::kPlaces) {
    return 0;
  }
  std::size_t count = 0;
  for (const std::uint64_t word : bits_.span()) {
    count += std::popcount(word);
  }
  return static_cast<double>(count) / static_cast<double>(words_.absent());
}

bool KeySet::MayHaveBetween(std::size_t column, std::int64_t min, std::int64_t max) const {
  const KeyWords::Bounds bounds = words_.bounds(column);
  if (max < bounds.min || min > bounds.max) {
    return false;
  }
  if (!few_.empty()) {
    return *std::ranges::lower_bound(few_, min) <= max;
  }
  const std::size_t first = KeyWords::Bounds{bounds.min, std::max(min, bounds.min)}.width() / 64;
  const std::size_t last = KeyWords::Bounds{bounds.min, std::min(max, bounds.max)}.width() / 64;
  return words_.kind() != KeyWords::Kind::kPlaces || words_.column_count() > 1 ||
         last - first > kMaxInspectedWords ||
         std::any_of(bits_.data() + first, bits_.data() + last + 1,
                     [](std::uint64_t word) { return word != 0; });
}

void KeySet::Keep(std::span<const Column> keys, Need need, std::uint64_t* mask) const {
  const std::size_t count = keys.front().size();
  if (need != Need::kMost && words_.kind() != KeyWords::Kind::kPlaces) {
    std::vector<std::uint64_t> found(PieceCount(count, 64));
    for (const Candidates::Run& run : Find(keys).runs) {
      found[run.row / 64] |= OneBit(run.row);
    }
    std::transform(found.begin(), found.end(), mask, mask, std::bit_and());
    return;
  }
  std::array<std::uint64_t, kKeysAtOnce> words;
  for (std::size_t first = 0; first < count; first += kKeysAtOnce) {
    const std::size_t size = std::min(kKeysAtOnce, count - first);
    words_.Pack(keys, first, {words.data(), size});
    WithPatterns([&, set = bits_.data()](const auto& pattern_of) {
      for (std::size_t from = 0; from < size; from += 64) {
        std::uint64_t passing = 0;
        for (std::size_t row = std::min(size, from + 64); row-- > from;) {
          const auto [place, bits] = pattern_of(words[row]);
          passing = passing * 2 + ((~set[place] & bits) == 0 ? 1 : 0);
        }
        mask[(first + from) / 64] &= passing;
      }
    });
  }
}

Candidates KeySet::Find(std::span<const Column> keys) const {
  const std::size_t count = keys.front().size();
  const auto words = std::make_unique_for_overwrite<std::uint64_t[]>(count);
  const auto rows = std::make_unique_for_overwrite<std::uint32_t[]>(count);
  std::size_t passing = 0;
  for (std::size_t first = 0; first < count; first += kKeysAtOnce) {
    const std::size_t end = std::min(first + kKeysAtOnce, count);
    words_.Pack(keys, first, {words.get() + first, end - first});
    WithPatterns([&, set = bits_.data()](const auto& pattern_of) {
      std::size_t next = passing;
      for (std::size_t row = first; row < end; ++row) {
        const auto [place, bits] = pattern_of(words[row]);
        rows[next] = row;
        next += (~set[place] & bits) == 0 ? 1 : 0;
      }
      passing = next;
    });
  }
  if (directory_) {
    return directory_->Find(words.get(), {rows.get(), passing});
  }
  Candidates found{nullptr, std::vector<Candidates::Run>(passing)};
  for (std::size_t index = 0; index < passing; ++index) {
    found.runs[index].row = rows[index];
  }
  return found;
}

}  // namespace orrery
