#include "engine/aggregates/states/integer_set.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "proto/types/error.h"

namespace orrery {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
/// In memory, a bitmap may have this many words for each that a list would take.
constexpr std::size_t kWordsPerMember = 8;
/// A saved bitmap may have this many bytes for each member, since it is so much quicker to read.
constexpr std::size_t kSavedBytesPerMember = 2;

void AppendVarint(std::uint64_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7) {
    bytes.push_back(static_cast<char>(number | 0x80));
  }
  bytes.push_back(static_cast<char>(number));
}

std::uint64_t TakeVarint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    Require(!bytes.empty() && shift < 64, "a stored set is whole");
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= static_cast<std::uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) {
      return number;
    }
  }
}

std::string_view BytesOfWords(const std::vector<std::uint64_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * kWordBytes};
}

std::uint64_t WordAt(std::string_view words, std::size_t index) {
  std::uint64_t word = 0;
  std::memcpy(&word, words.data() + index * kWordBytes, kWordBytes);
  return word;
}

template <typename Visitor>
void ForEachMember(std::int64_t first_word, std::string_view words, Visitor visit) {
  for (std::size_t index = 0; index < words.size() / kWordBytes; ++index) {
    for (std::uint64_t word = WordAt(words, index); word != 0; word &= word - 1) {
      visit((first_word + static_cast<std::int64_t>(index)) * 64 + std::countr_zero(word));
    }
  }
}

}  // namespace

bool IntegerSet::TryToReach(std::int64_t first_word, std::int64_t last_word, std::size_t addition) {
  if (!words_.empty()) {
    last_word = std::max(last_word, first_word_ + std::ssize(words_) - 1);
    first_word = std::min(first_word, first_word_);
  }
  const auto span = static_cast<std::size_t>(last_word - first_word + 1);
  if (span == words_.size()) {
    return true;
  }
  if (span > words_.size() + kWordsPerMember * (loose_.size() + addition)) {
    return false;
  }
  std::vector<std::uint64_t> wider(span);
  if (!words_.empty()) {
    std::ranges::copy(words_, wider.begin() + (first_word_ - first_word));
  }
  words_ = std::move(wider);
  first_word_ = first_word;
  std::erase_if(loose_, [&](std::int64_t value) { return SetBit(value); });
  return true;
}

void IntegerSet::Tidy() {
  if (!loose_.empty()) {
    const auto [least, greatest] = std::ranges::minmax(loose_);
    TryToReach(least >> 6, greatest >> 6, 0);
  }
  std::ranges::sort(loose_);
  loose_.erase(std::unique(loose_.begin(), loose_.end()), loose_.end());
  tidy_at_ = kLeastUntidy + 2 * loose_.size() + words_.size() / kWordsPerMember;
}

void IntegerSet::AddWords(std::int64_t first_word, std::string_view words) {
  const std::size_t count = words.size() / kWordBytes;
  if (count == 0) {
    return;
  }
  if (!TryToReach(first_word, first_word + static_cast<std::int64_t>(count) - 1, count)) {
    ForEachMember(first_word, words, [&](std::int64_t value) { Insert(value); });
    return;
  }
  std::uint64_t* own = words_.data() + (first_word - first_word_);
  for (std::size_t index = 0; index < count; ++index) {
    own[index] |= WordAt(words, index);
  }
}

void IntegerSet::Merge(const IntegerSet& other) {
  AddWords(other.first_word_, BytesOfWords(other.words_));
  for (const std::int64_t value : other.loose_) {
    Insert(value);
  }
}

std::string IntegerSet::Save() const {
  IntegerSet tidy = *this;
  tidy.Tidy();
  std::size_t count = tidy.loose_.size();
  for (const std::uint64_t word : tidy.words_) {
    count += std::popcount(word);
  }
  const std::string_view words = BytesOfWords(tidy.words_);
  const bool as_bitmap =
      count > 0 && tidy.loose_.empty() && words.size() <= count * kSavedBytesPerMember;
  std::string saved;
  AppendVarint(count * 2 + (as_bitmap ? 1 : 0), saved);
  if (as_bitmap) {
    AppendVarint(static_cast<std::uint64_t>(tidy.first_word_), saved);
    return saved.append(words);
  }
  std::uint64_t last = 0;
  const auto append = [&](std::int64_t value) {
    AppendVarint(static_cast<std::uint64_t>(value) - last, saved);
    last = static_cast<std::uint64_t>(value);
  };
  ForEachMember(tidy.first_word_, words, append);
  std::ranges::for_each(tidy.loose_, append);
  return saved;
}

void IntegerSet::Load(std::string_view saved) {
  if (TakeVarint(saved) % 2 == 1) {
    const auto first_word = static_cast<std::int64_t>(TakeVarint(saved));
    AddWords(first_word, saved);
    return;
  }
  for (std::uint64_t value = 0; !saved.empty();) {
    value += TakeVarint(saved);
    Insert(static_cast<std::int64_t>(value));
  }
}

std::int64_t IntegerSet::CountOf(std::string_view saved) {
  return static_cast<std::int64_t>(TakeVarint(saved) / 2);
}

}  // namespace orrery
