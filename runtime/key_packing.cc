#include "runtime/key_packing.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <type_traits>
#include <utility>

#include "proto/types/interval.h"
#include "proto/types/ordering.h"
#include "proto/types/synonyms.h"

namespace orrery {
namespace {

constexpr std::uint64_t kNullWord = 0x2545'F491'4F6C'DD1D;

template <typename Word>
std::uint64_t Load(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

template <typename T>
std::uint64_t PackPart(T value, std::uint64_t hash, std::uint64_t* words) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    PackedText::Pack(value, words);
    if (PackedText::IsLong(words)) {
      return MixHash(hash, HashText(value));
    }
  } else if constexpr (std::is_same_v<T, double>) {
    words[0] = std::bit_cast<std::uint64_t>(Canonical(value));
  } else {
    std::memcpy(words, &value, sizeof(value));
  }
  hash = MixHash(hash, words[0]);
  return sizeof(T) > sizeof(*words) ? MixHash(hash, words[1]) : hash;
}

template <typename T>
std::uint64_t HashOfSynonyms(T value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    std::string scratch;
    return HashText(WithoutIdleRuns(value, scratch));
  } else {
    return IntervalLength(static_cast<Int128>(value));
  }
}

}  // namespace

std::uint64_t HashText(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

void PackedText::Pack(std::string_view text, std::uint64_t* words) {
  const char* start = text.data();
  const std::size_t size = text.size();
  if (size > kMaxInlineBytes) {
    std::memcpy(words, static_cast<const void*>(&start), sizeof(start));
    words[1] = kLongMark + size;
    return;
  }
  // Overlapping loads of fixed sizes read nothing past the end, and beat a call to memcpy.
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  if (size > 8) {
    low = Load<std::uint64_t>(start);
    high = Load<std::uint64_t>(start + size - 8) >> (8 * (16 - size));
  } else if (size >= 4) {
    low = Load<std::uint32_t>(start) | Load<std::uint32_t>(start + size - 4) << (8 * (size - 4));
  } else if (size > 0) {
    low = Load<std::uint8_t>(start) | Load<std::uint8_t>(start + size / 2) << (8 * (size / 2)) |
          Load<std::uint8_t>(start + size - 1) << (8 * (size - 1));
  }
  words[0] = low;
  words[1] = high | std::uint64_t{size} << kLengthShift;
}

KeyPacking::KeyPacking(std::vector<Type> types, Nulls nulls)
    : types_(std::move(types)),
      nulls_(nulls),
      word_count_(nulls == Nulls::kFlagged ? (types_.size() + 63) / 64 : 0) {
  for (const Type type : types_) {
    first_words_.push_back(word_count_);
    if (type.physical() == Physical::kText) {
      text_words_.push_back(word_count_);
    }
    if (type.has_synonyms()) {
      idle_words_.push_back(word_count_);
    }
    word_count_ += VisitPhysical(type, []<typename T>() { return sizeof(T); }) / 8;
  }
}

void KeyPacking::Pack(std::span<const Column> keys, std::size_t first, std::uint64_t* words,
                      std::span<std::uint64_t> hashes) const {
  std::ranges::fill(hashes, 0x243F'6A88'85A3'08D3);
  for (std::size_t part = 0; part < types_.size(); ++part) {
    VisitPhysical(types_[part], [&]<typename T>() {
      const T* values = keys[part].values<T>().data() + first;
      const std::size_t stride = word_count_;
      std::uint64_t* out = words + first_words_[part];
      const bool has_nulls = nulls_ == Nulls::kFlagged && keys[part].may_have_nulls();
      const std::uint8_t* nulls = has_nulls ? keys[part].nulls().data() + first : nullptr;
      const bool has_synonyms = sizeof(T) > sizeof(*out) && types_[part].has_synonyms();
      if (!has_nulls && !has_synonyms) {
        for (std::size_t row = 0; row < hashes.size(); ++row) {
          hashes[row] = PackPart(values[row], hashes[row], out + row * stride);
        }
        return;
      }
      for (std::size_t row = 0; row < hashes.size(); ++row) {
        const std::uint64_t before = hashes[row];
        if (has_nulls && nulls[row] != 0) {
          words[row * stride + part / 64] |= std::uint64_t{1} << (part % 64);
          hashes[row] = MixHash(before, kNullWord);
        } else {
          const std::uint64_t hash = PackPart(values[row], before, out + row * stride);
          hashes[row] = has_synonyms ? MixHash(before, HashOfSynonyms(values[row])) : hash;
        }
      }
    });
  }
}

bool KeyPacking::EqualByParts(const std::uint64_t* left, const std::uint64_t* right) const {
  auto text = text_words_.begin();
  for (std::size_t word = 0; word < word_count_; ++word) {
    if (text != text_words_.end() && *text == word) {
      const std::string_view one = PackedText::View(left + word);
      const std::string_view other = PackedText::View(right + word);
      if (one != other &&
          (std::ranges::count(idle_words_, word) == 0 || CompareWithoutIdleRuns(one, other) != 0)) {
        return false;
      }
      ++text;
      ++word;
    } else if (left[word] != right[word] && std::ranges::count(idle_words_, word) == 0) {
      return false;
    }
  }
  return true;
}

}  // namespace orrery
