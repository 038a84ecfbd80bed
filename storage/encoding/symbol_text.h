#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/types/column.h"
#include "storage/encoding/integer_stream.h"
#include "storage/encoding/text_clue.h"

namespace orrery {

/// What each byte of coded text stands for. Every byte that the text holds is a symbol of its own,
/// so there are no escapes. Files hold it as it lies in memory.
struct SymbolTable {
  static constexpr std::size_t kSize = 256;
  static constexpr std::size_t kMaxSymbolBytes = 8;

  /// Of all rows, decoded.
  std::uint64_t text_bytes = 0;
  /// Padded with zeros.
  std::array<std::uint64_t, kSize> symbols{};
  std::array<std::uint8_t, kSize> lengths{};

  [[nodiscard]] std::string_view symbol(std::size_t code) const {
    return {reinterpret_cast<const char*>(&symbols[code]), lengths[code]};
  }
};

static_assert(sizeof(SymbolTable) == 2312);

/// Gives a table that suits some rows, followed by their codes. `lengths` become the rows' counts
/// of codes. Requires: the rows lie end to end in `text`, and 8 more bytes can be read.
[[nodiscard]] std::string EncodeSymbols(std::string_view text, std::span<std::int64_t> lengths);

/// Reads what `EncodeSymbols` gave. Rows can be decoded singly, and searched without decoding.
/// Every call throws kDataLoss if the bytes are malformed.
class SymbolText {
 public:
  SymbolText(std::string_view bytes, const IntegerStream& code_counts, std::size_t row_count);

  [[nodiscard]] Column Decode(Type type) const;
  [[nodiscard]] Column Gather(Type type, std::span<const std::uint32_t> rows) const;
  /// Clears the bit in `mask` of most rows that do not fit the clue, and of none that does.
  void KeepPossible(const TextClue& clue, std::uint64_t* mask) const;

 private:
  /// Row `i` has the codes from `starts[i]` to `starts[i + 1]`.
  [[nodiscard]] Column DecodeRows(Type type, const std::uint8_t* codes,
                                  std::span<const std::uint32_t> starts,
                                  std::size_t text_bytes) const;
  [[nodiscard]] std::size_t DecodedBytes(std::span<const std::uint8_t> codes) const;
  void KeepByEnds(std::string_view prefix, std::string_view suffix, std::uint64_t* mask) const;
  void KeepByInner(std::string_view inner, std::uint64_t* mask) const;

  const SymbolTable* table_;
  std::span<const std::uint8_t> codes_;
  std::vector<std::uint32_t> starts_;
};

}  // namespace orrery
