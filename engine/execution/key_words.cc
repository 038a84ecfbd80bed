#include "engine/execution/key_words.h"

#include <algorithm>
#include <limits>
#include <string_view>

#include "engine/execution/key_kernels.h"
#include "runtime/key_packing.h"
#include "runtime/row_list.h"

namespace orrery {
namespace {

// A bit for each place then takes no more than a hash table's entry.
constexpr std::uint64_t kMaxPlacesPerKey = 128;
// So many bits stay in the cache, however few the keys are.
constexpr std::uint64_t kCachedPlaces = std::uint64_t{1} << 23;

KeyWords::Bounds BoundsOf(const Column& column, const TaskContext& context) {
  constexpr KeyWords::Bounds kNone{std::numeric_limits<std::int64_t>::max(),
                                   std::numeric_limits<std::int64_t>::min()};
  std::vector<KeyWords::Bounds> parts(PieceCount(column.size(), kStretchRows));
  ForEachStretch(column.size(), context, [&](std::size_t first, std::size_t end) {
    const std::int64_t* values = column.values<std::int64_t>().data();
    const std::uint8_t* nulls = column.nulls().data();
    KeyWords::Bounds part = kNone;
    for (std::size_t row = first; row < end; ++row) {
      if (nulls == nullptr || nulls[row] == 0) {
        part = {std::min(part.min, values[row]), std::max(part.max, values[row])};
      }
    }
    parts[first / kStretchRows] = part;
  });
  KeyWords::Bounds all = kNone;
  for (const KeyWords::Bounds& part : parts) {
    all = {std::min(all.min, part.min), std::max(all.max, part.max)};
  }
  return all.min <= all.max ? all : KeyWords::Bounds{};
}

void HashKeys(std::span<const Column> keys, std::size_t first, std::span<std::uint64_t> words) {
  std::ranges::fill(words, 0);
  for (const Column& key : keys) {
    const auto mix = [&](const auto* values, const auto& word_of) {
      for (std::size_t row = 0; row < words.size(); ++row) {
        words[row] = Scramble(words[row] ^ word_of(values[first + row]));
      }
    };
    if (key.type().holds_views()) {
      mix(key.values<std::string_view>().data(),
          [](std::string_view text) { return HashText(text); });
    } else {
      mix(key.values<std::int64_t>().data(), [](std::uint64_t number) { return number; });
    }
  }
  // The absent word is odd.
  for (std::uint64_t& word : words) {
    word &= ~std::uint64_t{1};
  }
}

}  // namespace

KeyWords::KeyWords(const Batch& known, const TaskContext& context) {
  bool fits = true;
  for (const Column& column : known.columns) {
    const bool is_text = column.type().holds_views();
    const Bounds bounds = bounds_.emplace_back(is_text ? Bounds{} : BoundsOf(column, context));
    fits = fits && !is_text && bounds.width() + 1 != 0 &&
           !__builtin_mul_overflow(place_count_, bounds.width() + 1, &place_count_);
  }
  if (fits) {
    const std::uint64_t room =
        std::max(known.row_count * kMaxPlacesPerKey,
                 std::min<std::uint64_t>(kCachedPlaces, context.memory.free_bytes() / 32));
    kind_ = place_count_ <= room ? Kind::kPlaces : Kind::kScrambled;
    absent_ = kind_ == Kind::kPlaces ? place_count_ : Scramble(place_count_);
  }
}

void KeyWords::PackIntegers(std::span<const Column> keys, std::size_t first,
                            std::span<std::uint64_t> words) const {
  for (std::size_t column = 0; column < keys.size(); ++column) {
    (column == 0 ? SetKeyDigits : AppendKeyDigits)(
        keys[column].values<std::int64_t>().data() + first,
        {bounds_[column].min, bounds_[column].width() + 1, place_count_}, words);
  }
  if (kind_ == Kind::kScrambled) {
    ScrambleAll(words);
  }
}

void KeyWords::Pack(std::span<const Column> keys, std::size_t first,
                    std::span<std::uint64_t> words) const {
  if (kind_ == Kind::kHashes) {
    HashKeys(keys, first, words);
  } else {
    PackIntegers(keys, first, words);
  }
  for (const Column& key : keys) {
    if (key.may_have_nulls()) {
      ReplaceFlagged(key.nulls().data() + first, absent_, words);
    }
  }
}

}  // namespace orrery
