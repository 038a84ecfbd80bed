#include "engine/execution/key_set.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <utility>

#include "engine/execution/key_kernels.h"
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
// With fewer gaps a directory needs no ranks, and with more they cost too much to count.
constexpr std::size_t kMinPlacesPerRankedKey = 2;
constexpr std::size_t kMaxPlacesPerRankedKey = 512;

}  // namespace

KeySet::KeySet(const Batch& keys, Need need, const TaskContext& context)
    : words_(keys, context),
      bits_(context.memory, kSetPurpose),
      ranks_(context.memory, kSetPurpose) {
  const bool is_bitmap = words_.kind() == KeyWords::Kind::kPlaces;
  bits_.GrowTo(is_bitmap ? words_.absent() / 64 + 1
                         : std::bit_ceil(keys.row_count * kBloomBitsPerKey / 64 + 64));
  shift_ = is_bitmap ? kBitmapShift : 64 - std::countr_zero(bits_.size());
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
    MakeDirectory(all.span(), context);
  }
}

KeySet::KeySet(KeyWords::Bounds bounds, MemoryBudget& memory)
    : words_(bounds),
      bits_(memory, kSetPurpose, words_.absent() / 64 + 1),
      shift_(kBitmapShift),
      ranks_(memory, kSetPurpose) {}

void KeySet::MakeDirectory(std::span<std::uint64_t> words, const TaskContext& context) {
  std::uint64_t absent = words_.absent();
  if (shift_ != kBitmapShift) {
    directory_.emplace(words, absent, KeyDirectory::Spread::kEven, context);
    return;
  }
  if (absent > words.size() * kMinPlacesPerRankedKey &&
      absent < words.size() * kMaxPlacesPerRankedKey) {
    ranks_.GrowTo(bits_.size());
    // The absent word follows all keys, so this is its rank.
    absent = RankBits(bits_.span(), ranks_.data());
    const RowList rows = RowRange(0, std::min(words.size(), kStretchRows));
    ForEachStretch(words.size(), context, [&](std::size_t first, std::size_t end) {
      RankWords(bits_.data(), ranks_.data(), {rows.data(), end - first}, words.data() + first);
    });
  }
  directory_.emplace(words, absent, KeyDirectory::Spread::kBelowAbsent, context);
}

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
  std::uint64_t* set = bits_.data();
  const std::uint64_t absent = words_.absent();
  const int shift = shift_;
  // Keys that come in order share a place, which is then written once.
  std::uint64_t bits = 0;
  for (std::size_t row = 0; row < words.size(); ++row) {
    __builtin_prefetch(set + (words[std::min(row + kWordsAhead, words.size() - 1)] >> shift));
    const std::size_t place = words[row] >> shift;
    bits |= words[row] != absent ? BitsOfWord(words[row], shift) : 0;
    if (row + 1 == words.size() || words[row + 1] >> shift != place) {
      const std::atomic_ref shared(set[place]);
      // Reading first keeps workers from fighting over a cache line.
      if ((~shared.load(std::memory_order_relaxed) & bits) != 0) {
        shared.fetch_or(bits, std::memory_order_relaxed);
      }
      bits = 0;
    }
  }
}

double KeySet::Density() const {
  return shift_ == kBitmapShift ? static_cast<double>(RankBits(bits_.span(), nullptr)) /
                                      static_cast<double>(words_.absent())
                                : 0;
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
      found[run.row / 64] |= BitsOfWord(run.row, kBitmapShift);
    }
    std::transform(found.begin(), found.end(), mask, mask, std::bit_and());
    return;
  }
  std::array<std::uint64_t, kKeysAtOnce> words;
  for (std::size_t first = 0; first < count; first += kKeysAtOnce) {
    const std::size_t size = std::min(kKeysAtOnce, count - first);
    words_.Pack(keys, first, {words.data(), size});
    KeepWordsInSet({words.data(), size}, bits_.data(), shift_, mask + first / 64);
  }
}

Candidates KeySet::Find(std::span<const Column> keys) const {
  const std::size_t count = keys.front().size();
  const auto words = std::make_unique_for_overwrite<std::uint64_t[]>(count);
  const auto rows = std::make_unique_for_overwrite<std::uint32_t[]>(count);
  std::size_t passing = 0;
  for (std::size_t first = 0; first < count; first += kKeysAtOnce) {
    const std::span part(words.get() + first, std::min(kKeysAtOnce, count - first));
    words_.Pack(keys, first, part);
    std::array<std::uint64_t, kKeysAtOnce / 64> mask;
    mask.fill(~std::uint64_t{0});
    KeepWordsInSet(part, bits_.data(), shift_, mask.data());
    for (std::size_t row = 0; row < part.size(); row += 64) {
      for (std::uint64_t left = mask[row / 64]; left != 0; left &= left - 1) {
        rows[passing++] = first + row + std::countr_zero(left);
      }
    }
  }
  if (ranks_.size() > 0) {
    RankWords(bits_.data(), ranks_.data(), {rows.get(), passing}, words.get());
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
