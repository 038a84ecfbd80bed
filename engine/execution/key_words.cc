#include "engine/execution/key_words.h"

#include <algorithm>
#include <limits>
#include <string_view>

#include "runtime/key_packing.h"
#include "runtime/row_list.h"

namespace orrery {
namespace {

// A bit for each place then takes no more than a hash table's entry.
constexpr std::uint64_t kMaxPlacesPerKey = 128;
// So many bits stay in the cache, however few the keys are.
constexpr std::uint64_t kCachedPlaces = std::uint64_t{1} << 23;

/// No two words give the same.
std::uint64_t Scramble(std::uint64_t word) {
  constexpr std::uint64_t kOdd = 0x9E37'79B9'7F4A'7C15;
  word *= kOdd;
  return (word ^ word >> 32) * kOdd;
}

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
  const std::uint64_t outside = place_count_;
  std::uint64_t* out = words.data();
  for (std::size_t column = 0; column < keys.size(); ++column) {
    const std::int64_t* values = keys[column].values<std::int64_t>().data() + first;
    const auto min = static_cast<std::uint64_t>(bounds_[column].min);
    const std::uint64_t size = bounds_[column].width() + 1;
    for (std::size_t row = 0; column == 0 && row < words.size(); ++row) {
      const std::uint64_t digit = static_cast<std::uint64_t>(values[row]) - min;
      out[row] = digit < size ? digit : outside;
    }
    for (std::size_t row = 0; column > 0 && row < words.size(); ++row) {
      const std::uint64_t digit = static_cast<std::uint64_t>(values[row]) - min;
      // Without a branch, which would be taken at random.
      const std::uint64_t lost = -static_cast<std::uint64_t>(digit >= size) |
                                 -static_cast<std::uint64_t>(out[row] == outside);
      out[row] = std::min((out[row] * size + digit) | lost, outside);
    }
  }
  if (kind_ == Kind::kScrambled) {
    std::ranges::transform(words, out, [](std::uint64_t word) { return Scramble(word); });
  }
}

void KeyWords::Pack(std::span<const Column> keys, std::size_t first,
                    std::span<std::uint64_t> words) const {
  if (kind_ == Kind::kHashes) {
    HashKeys(keys, first, words);
  } else {
    PackIntegers(keys, first, words);
  }
  const std::uint64_t absent = absent_;
  for (const Column& key : keys) {
    const std::uint8_t* nulls = key.nulls().data();
    for (std::size_t row = 0; nulls != nullptr && row < words.size(); ++row) {
      words[row] ^= (words[row] ^ absent) & -std::uint64_t{nulls[first + row]};
    }
  }
}

}  // namespace orrery
