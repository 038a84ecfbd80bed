#include "storage/encoding/symbol_text.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_bytes.h"

namespace orrery {
namespace {

/// Codes are decoded this many at a time, without regard to rows, which spares a branch for each.
constexpr std::size_t kStretchCodes = 2048;

/// Finds some bytes in coded text. Its state is how many of them it has just passed, times
/// `kStateBits`. A code has the next state for every state in one word, so a step is one shift.
class SymbolAutomaton {
 public:
  static constexpr std::size_t kStateBits = 6;
  static constexpr std::size_t kMaxBytes = 64 / kStateBits - 1;

  SymbolAutomaton(std::string_view wanted, const SymbolTable& table)
      : found_(wanted.size() * kStateBits) {
    // As in Knuth, Morris and Pratt's search, but the last state is never left.
    std::array<std::array<std::uint8_t, 256>, kMaxBytes + 1> after{};
    for (std::size_t state = 0, fallback = 0; state < wanted.size(); ++state) {
      const auto byte = static_cast<std::uint8_t>(wanted[state]);
      const std::size_t next_fallback = after[fallback][byte];
      after[state] = after[fallback];
      after[state][byte] = state + 1;
      fallback = next_fallback;
    }
    after[wanted.size()].fill(wanted.size());
    for (std::size_t code = 0; code < SymbolTable::kSize; ++code) {
      for (std::size_t from = 0; from <= wanted.size(); ++from) {
        std::uint64_t state = from;
        for (const char byte : table.symbol(code)) {
          state = after[state][static_cast<std::uint8_t>(byte)];
        }
        steps_[code] |= state * kStateBits << (from * kStateBits);
      }
    }
  }

  /// Only the low bits of a state count.
  [[nodiscard]] std::uint64_t Step(std::uint64_t state, std::uint8_t code) const {
    return steps_[code] >> (state % 64);
  }
  [[nodiscard]] bool HasFound(std::uint64_t state) const { return state % 64 == found_; }

 private:
  std::array<std::uint64_t, SymbolTable::kSize> steps_{};
  std::uint64_t found_;
};

}  // namespace

SymbolText::SymbolText(std::string_view bytes, const IntegerStream& code_counts,
                       std::size_t row_count)
    : table_(TakePart<SymbolTable>(bytes, 1)),
      codes_(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()),
      starts_(row_count + 1) {
  CheckBlock(code_counts.is_narrow() && !codes_.empty() &&
             codes_.size() <= std::numeric_limits<std::uint32_t>::max() &&
             table_->text_bytes <= codes_.size() * SymbolTable::kMaxSymbolBytes &&
             std::ranges::max(table_->lengths) <= SymbolTable::kMaxSymbolBytes);
  code_counts.DecodeOffsets(code_counts.step(), code_counts.base(), starts_.data() + 1);
  std::uint64_t total = 0;
  for (std::uint32_t& start : starts_) {
    start = total += start;
  }
  CheckBlock(total == codes_.size());
}

std::size_t SymbolText::DecodedBytes(std::span<const std::uint8_t> codes) const {
  std::size_t bytes = 0;
  for (const std::uint8_t code : codes) {
    bytes += table_->lengths[code];
  }
  return bytes;
}

Column SymbolText::DecodeRows(Type type, const std::uint8_t* codes,
                              std::span<const std::uint32_t> starts, std::size_t text_bytes) const {
  const SymbolTable& table = *table_;
  const std::size_t row_count = starts.size() - 1;
  Column column = Column::Uninitialized(type, row_count);
  std::string_view* values = column.mutable_values<std::string_view>().data();
  char* const text = column.AllocateText(text_bytes + SymbolTable::kMaxSymbolBytes);
  std::array<std::uint16_t, kStretchCodes + 1> places;
  std::size_t written = 0;
  const char* row_start = text;
  for (std::size_t first = 0, row = 0; row < row_count; first += kStretchCodes) {
    const std::size_t count = std::min(kStretchCodes, starts.back() - first);
    const std::uint8_t* stretch = codes + first;
    CheckBlock(written + count * SymbolTable::kMaxSymbolBytes <= text_bytes ||
               written + DecodedBytes({stretch, count}) <= text_bytes);
    char* const out = text + written;
    std::size_t place = 0;
#pragma clang loop unroll_count(8)
    for (std::size_t index = 0; index < count; ++index) {
      const std::uint8_t code = stretch[index];
      places[index] = place;
      std::memcpy(out + place, &table.symbols[code], SymbolTable::kMaxSymbolBytes);
      place += table.lengths[code];
    }
    places[count] = place;
    written += place;
    for (; row < row_count && starts[row + 1] <= first + count; ++row) {
      const char* row_end = out + places[starts[row + 1] - first];
      values[row] = {row_start, row_end};
      row_start = row_end;
    }
  }
  CheckBlock(written == text_bytes);
  return column;
}

Column SymbolText::Decode(Type type) const {
  return DecodeRows(type, codes_.data(), starts_, table_->text_bytes);
}

Column SymbolText::Gather(Type type, std::span<const std::uint32_t> rows) const {
  if (rows.size() * 2 > starts_.size()) {
    return Decode(type).Take(rows);
  }
  // A row that is asked for again is decoded once.
  std::vector<std::uint32_t> places(rows.size());
  std::vector<std::uint32_t> starts = {0};
  std::vector<std::uint8_t> codes;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (const std::uint32_t row = rows[index]; index == 0 || row != rows[index - 1]) {
      codes.insert(codes.end(), codes_.begin() + starts_[row], codes_.begin() + starts_[row + 1]);
      starts.push_back(codes.size());
    }
    places[index] = starts.size() - 2;
  }
  Column decoded = DecodeRows(type, codes.data(), starts, DecodedBytes(codes));
  return decoded.size() == rows.size() ? decoded : decoded.Take(places);
}

void SymbolText::KeepPossible(const TextClue& clue, std::uint64_t* mask) const {
  if (!clue.prefix.empty() || !clue.suffix.empty()) {
    KeepByEnds(clue.prefix, clue.suffix, mask);
  }
  if (const std::string_view inner = clue.inner; !inner.empty()) {
    // Texts tend to differ more toward their ends.
    KeepByInner(inner.substr(inner.size() - std::min(inner.size(), SymbolAutomaton::kMaxBytes)),
                mask);
  }
}

void SymbolText::KeepByEnds(std::string_view prefix, std::string_view suffix,
                            std::uint64_t* mask) const {
  std::array<std::uint8_t, SymbolTable::kSize> may_start;
  std::array<std::uint8_t, SymbolTable::kSize> may_end;
  for (std::size_t code = 0; code < SymbolTable::kSize; ++code) {
    const std::string_view symbol = table_->symbol(code);
    may_start[code] = prefix.starts_with(symbol) || symbol.starts_with(prefix) ? 1 : 0;
    may_end[code] = suffix.ends_with(symbol) || symbol.ends_with(suffix) ? 1 : 0;
  }
  const std::size_t row_count = starts_.size() - 1;
  for (std::size_t first = 0; first < row_count; first += 64) {
    std::uint64_t bits = 0;
    for (std::size_t row = first; row < std::min(first + 64, row_count); ++row) {
      if (starts_[row] != starts_[row + 1]) {
        const std::uint64_t fits =
            may_start[codes_[starts_[row]]] & may_end[codes_[starts_[row + 1] - 1]];
        bits |= fits << (row % 64);
      }
    }
    mask[first / 64] &= bits;
  }
}

void SymbolText::KeepByInner(std::string_view inner, std::uint64_t* mask) const {
  constexpr std::size_t kCodesAtOnce = 8;
  const SymbolAutomaton automaton(inner, *table_);
  const std::size_t row_count = starts_.size() - 1;
  std::vector<std::uint64_t> possible(MaskWords(row_count));
  // The search runs on across rows, which can only let in a row too many.
  for (std::size_t row = 0; row < row_count;) {
    std::size_t place = starts_[row];
    for (std::uint64_t state = 0; place + kCodesAtOnce <= codes_.size(); place += kCodesAtOnce) {
#pragma unroll
      for (std::size_t index = 0; index < kCodesAtOnce; ++index) {
        state = automaton.Step(state, codes_[place + index]);
      }
      if (automaton.HasFound(state)) {
        break;
      }
    }
    while (row < row_count && starts_[row + 1] <= place) {
      ++row;
    }
    for (; row < row_count && starts_[row] < place + kCodesAtOnce; ++row) {
      possible[row / 64] |= std::uint64_t{1} << (row % 64);
    }
  }
  for (std::size_t word = 0; word < possible.size(); ++word) {
    mask[word] &= possible[word];
  }
}

}  // namespace orrery
