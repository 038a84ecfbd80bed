#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "storage/encoding/block_bytes.h"
#include "storage/encoding/symbol_text.h"

namespace orrery {
namespace {

/// Each round can double the length of the symbols. The last only chooses among them.
constexpr int kTrainingRounds = 5;
constexpr std::size_t kTextPerSampleByte = 40;
constexpr std::size_t kMinSampleBytes = 4096;
constexpr std::size_t kMaxSampleBytes = 16384;
constexpr std::size_t kMaxSampleRowBytes = 256;

std::uint64_t FirstBytes(std::uint64_t word, std::size_t count) {
  return word & (~std::uint64_t{0} >> (64 - 8 * count));
}

struct Symbol {
  std::uint64_t word = 0;
  std::size_t length = 0;

  [[nodiscard]] Symbol FollowedBy(Symbol next) const {
    return {word | next.word << (8 * length),
            std::min(length + next.length, SymbolTable::kMaxSymbolBytes)};
  }
};

/// Builds a table, and finds the longest of its symbols at the front of some text.
class SymbolMatcher {
 public:
  struct Match {
    std::size_t code;
    std::size_t length;
  };

  /// Starts with a symbol for each byte of `text`.
  explicit SymbolMatcher(std::string_view text) {
    std::array<bool, 256> occurs{};
#pragma clang loop unroll_count(8)
    for (const char byte : text) {
      occurs[static_cast<std::uint8_t>(byte)] = true;
    }
    for (std::size_t byte = 0; byte < occurs.size(); ++byte) {
      if (occurs[byte]) {
        by_byte_[byte] = Append({byte, 1});
      }
    }
    table_.text_bytes = text.size();
    byte_count_ = size_;
    KeepOnlyBytes();
  }

  [[nodiscard]] const SymbolTable& table() const { return table_; }
  [[nodiscard]] Symbol symbol(std::size_t code) const {
    return {table_.symbols[code], table_.lengths[code]};
  }
  [[nodiscard]] std::size_t CodeOfByte(char byte) const {
    return by_byte_[static_cast<std::uint8_t>(byte)];
  }
  [[nodiscard]] bool is_full() const { return size_ == SymbolTable::kSize; }

  void KeepOnlyBytes() {
    size_ = byte_count_;
    std::fill(table_.symbols.begin() + size_, table_.symbols.end(), 0);
    std::fill(table_.lengths.begin() + size_, table_.lengths.end(), 0);
    by_pair_.fill(by_byte_);
    medium_.fill({});
    long_.fill({});
  }

  /// Passes over a symbol whose slot is taken. Requires: not full, and two bytes or more.
  void Add(Symbol symbol) {
    if (symbol.length == 2) {
      by_pair_[symbol.word >> 8][symbol.word & 0xFF] = Append(symbol);
      return;
    }
    Slot& slot = symbol.length < kLongBytes ? medium_[SlotOf(symbol.word, kMediumBytes)]
                                            : long_[SlotOf(symbol.word, kLongBytes)];
    if (slot.length == Slot().length) {
      slot = {symbol.word, static_cast<std::uint32_t>(symbol.length), Append(symbol),
              static_cast<std::uint8_t>(64 - 8 * symbol.length)};
    }
  }

  /// Looks at three candidates, without a branch.
  [[nodiscard]] Match Longest(const char* text, std::size_t size) const {
    std::uint64_t word = 0;
    std::memcpy(&word, text, sizeof(word));
    const std::size_t pair = by_pair_[word >> 8 & 0xFF][word & 0xFF];
    const std::size_t single = by_byte_[word & 0xFF];
    std::size_t best = Choose(size > 1 && pair != single, pair << 8 | 2, single << 8 | 1);
    for (const Slot* slot :
         {&medium_[SlotOf(word, kMediumBytes)], &long_[SlotOf(word, kLongBytes)]}) {
      const std::uint64_t misfit =
          (word ^ slot->word) << slot->spare_bits | std::uint64_t{slot->length > size};
      best = Choose(misfit == 0, std::size_t{slot->code} << 8 | slot->length, best);
    }
    return {best >> 8, best & 0xFF};
  }

 private:
  static constexpr std::size_t kMediumBytes = 3;
  static constexpr std::size_t kLongBytes = 5;
  static constexpr int kSlotBits = 9;

  struct Slot {
    std::uint64_t word = 0;
    /// No text is as long as an empty slot.
    std::uint32_t length = ~0U;
    std::uint8_t code = 0;
    std::uint8_t spare_bits = 0;
  };

  static std::size_t Choose(bool condition, std::size_t yes, std::size_t no) {
    return no ^ ((yes ^ no) & -std::size_t{condition});
  }
  static std::size_t SlotOf(std::uint64_t word, std::size_t bytes) {
    return word * (0x9E37'79B9'7F4A'7C15 << (64 - 8 * bytes)) >> (64 - kSlotBits);
  }

  std::uint8_t Append(Symbol symbol) {
    table_.symbols[size_] = symbol.word;
    table_.lengths[size_] = symbol.length;
    return size_++;
  }

  SymbolTable table_;
  std::size_t size_ = 0;
  std::size_t byte_count_ = 0;
  std::array<std::uint8_t, 256> by_byte_{};
  /// By the second byte and then the first. The first byte's own code if the pair has none.
  std::array<std::array<std::uint8_t, 256>, 256> by_pair_;
  std::array<Slot, 1 << kSlotBits> medium_;
  std::array<Slot, 1 << kSlotBits> long_;
};

/// Pieces of rows, from evenly spaced places in the text.
std::vector<std::string_view> SampleOf(std::string_view text,
                                       std::span<const std::int64_t> lengths) {
  const std::size_t wanted =
      std::clamp(text.size() / kTextPerSampleByte, kMinSampleBytes, kMaxSampleBytes);
  std::vector<std::string_view> sample;
  std::size_t passed = 0;
  std::size_t taken = 0;
  for (const std::int64_t length : lengths) {
    for (const std::size_t end = passed + length; passed < end;) {
      const std::size_t size = std::min(end - passed, kMaxSampleRowBytes);
      if (taken * text.size() <= passed * wanted) {
        sample.push_back(text.substr(passed, size));
        taken += size;
      }
      passed += size;
    }
  }
  return sample;
}

/// Codes the sample, and then takes the symbols, and the pairs of them, that covered most of it.
class SymbolTrainer {
 public:
  explicit SymbolTrainer(SymbolMatcher& matcher)
      : matcher_(matcher), pair_counts_(SymbolTable::kSize * SymbolTable::kSize) {}

  void Round(std::span<const std::string_view> sample, bool joins) {
    std::array<std::uint32_t, SymbolTable::kSize> counts{};
    for (std::string_view row : sample) {
      for (std::size_t previous = SymbolTable::kSize; !row.empty();) {
        const auto [code, length] = matcher_.Longest(row.data(), row.size());
        ++counts[code];
        if (joins && previous < SymbolTable::kSize) {
          CountPair(previous, code);
          if (length > 1) {
            CountPair(previous, matcher_.CodeOfByte(row.front()));
          }
        }
        previous = code;
        row.remove_prefix(length);
      }
    }
    for (std::size_t code = 0; code < counts.size(); ++code) {
      Propose(matcher_.symbol(code), counts[code]);
    }
    for (const std::uint16_t pair : std::exchange(pairs_, {})) {
      const std::size_t count = std::exchange(pair_counts_[pair], 0);
      const Symbol first = matcher_.symbol(pair >> 8);
      if (count > 1 && first.length < SymbolTable::kMaxSymbolBytes) {
        Propose(first.FollowedBy(matcher_.symbol(pair & 0xFF)), count);
      }
    }
    TakeBest();
  }

 private:
  void CountPair(std::size_t first, std::size_t second) {
    if (pair_counts_[first << 8 | second]++ == 0) {
      pairs_.push_back(first << 8 | second);
    }
  }

  void Propose(Symbol symbol, std::size_t count) {
    if (count > 0 && symbol.length > 1) {
      gains_[{FirstBytes(symbol.word, symbol.length), symbol.length}] += count * symbol.length;
    }
  }

  void TakeBest() {
    std::vector<std::tuple<std::size_t, std::uint64_t, std::size_t>> ranked;
    for (const auto& [symbol, gain] : gains_) {
      ranked.emplace_back(gain, symbol.first, symbol.second);
    }
    gains_.clear();
    std::ranges::make_heap(ranked);
    matcher_.KeepOnlyBytes();
    for (; !ranked.empty() && !matcher_.is_full(); ranked.pop_back()) {
      std::ranges::pop_heap(ranked);
      matcher_.Add({std::get<1>(ranked.back()), std::get<2>(ranked.back())});
    }
  }

  SymbolMatcher& matcher_;
  std::vector<std::uint16_t> pair_counts_;
  /// Those with a count.
  std::vector<std::uint16_t> pairs_;
  absl::flat_hash_map<std::pair<std::uint64_t, std::size_t>, std::size_t> gains_;
};

/// A place in some rows that are being coded.
struct CodingLane {
  const char* text;
  char* codes;
  std::span<std::int64_t> lengths;
  std::size_t row = 0;
  std::size_t left = 0;
  char* row_codes = codes;

  /// Moves on to a row that has text left. False at the end.
  bool HasText() {
    while (left == 0) {
      if (row > 0) {
        lengths[row - 1] = codes - std::exchange(row_codes, codes);
      }
      if (row == lengths.size()) {
        lengths = {};
        row = 0;
        return false;
      }
      left = lengths[row++];
    }
    return true;
  }

  void Code(const SymbolMatcher& matcher) {
    const auto [code, length] = matcher.Longest(text, left);
    *codes++ = static_cast<char>(code);
    text += length;
    left -= length;
  }
};

}  // namespace

std::string EncodeSymbols(std::string_view text, std::span<std::int64_t> lengths) {
  const auto matcher = std::make_unique<SymbolMatcher>(text);
  const std::vector<std::string_view> sample = SampleOf(text, lengths);
  SymbolTrainer trainer(*matcher);
  for (int round = 1; round <= kTrainingRounds; ++round) {
    trainer.Round(sample, round < kTrainingRounds);
  }

  // Each match waits for the one before it, so two halves of the rows are coded side by side.
  const std::size_t half = lengths.size() / 2;
  const std::size_t middle = std::reduce(lengths.begin(), lengths.begin() + half);
  const auto codes = std::make_unique_for_overwrite<char[]>(text.size());
  CodingLane front{text.data(), codes.get(), lengths.first(half)};
  CodingLane back{text.data() + middle, codes.get() + middle, lengths.subspan(half)};
  while (front.HasText() && back.HasText()) {
    front.Code(*matcher);
    back.Code(*matcher);
  }
  while (front.HasText()) {
    front.Code(*matcher);
  }
  while (back.HasText()) {
    back.Code(*matcher);
  }
  std::string bytes;
  AppendPart(&matcher->table(), 1, bytes);
  bytes.append(codes.get(), front.codes).append(codes.get() + middle, back.codes);
  return bytes;
}

}  // namespace orrery
