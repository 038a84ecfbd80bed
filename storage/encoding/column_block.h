#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "proto/types/column.h"
#include "storage/encoding/integer_stream.h"

namespace orrery {

struct TextClue;

/// Reads one encoded block, of values or of codes. It is a cheap view of `bytes`, which start at
/// a multiple of 8. What it returns owns its memory.
///
/// Thread safety: safe.
class ColumnBlock {
 public:
  /// The numbers are stored in files.
  enum class Form : std::uint8_t {
    kCodes = 1,
    kIntegers = 2,
    kWideIntegers = 3,
    kScaledDoubles = 4,
    kRawDoubles = 5,
    kText = 6,
    kCompressedText = 7,
    kSymbolText = 8,
  };

  /// Throws: kDataLoss if the block is malformed.
  explicit ColumnBlock(std::string_view bytes);
  /// The same, keeping `bytes` alive.
  explicit ColumnBlock(std::shared_ptr<const std::string> bytes) : ColumnBlock(*bytes) {
    owner_ = std::move(bytes);
  }

  /// Blocks that need no bytes.
  [[nodiscard]] static ColumnBlock OfNullCodes(std::size_t row_count);
  [[nodiscard]] static ColumnBlock OfNullIntegers(std::size_t row_count);
  /// `null_bits` may be null, and must outlive it.
  [[nodiscard]] static ColumnBlock OfOnes(std::size_t row_count, const std::uint64_t* null_bits);

  /// Reads as if each code were the one at that place in `table`, which must outlive it. An empty
  /// table changes nothing.
  [[nodiscard]] ColumnBlock Translated(std::span<const std::uint32_t> table) && {
    translation_ = table;
    return std::move(*this);
  }
  /// Requires: integers, a positive factor, and no product that overflows.
  [[nodiscard]] ColumnBlock Multiplied(std::int64_t factor) && {
    first_.MultiplyBy(factor);
    return std::move(*this);
  }

  [[nodiscard]] std::size_t row_count() const { return row_count_; }
  [[nodiscard]] bool is_coded() const { return form_ == Form::kCodes; }
  /// As in "bit-packed" or "dictionary, run-length".
  [[nodiscard]] std::string EncodingName() const;

  /// `rows` never descend. Requires: not coded, and `type` has the physical type that was encoded.
  [[nodiscard]] Column Decode(Type type) const;
  [[nodiscard]] Column Gather(Type type, std::span<const std::uint32_t> rows) const;

  /// Requires: coded.
  void DecodeCodes(std::span<std::uint32_t> codes) const;
  void GatherCodes(std::span<const std::uint32_t> rows, std::span<std::uint32_t> codes) const;
  /// Clears the bit in `mask` of each row whose code is not from `low` to `high`. False, with
  /// nothing done, if the codes must be decoded to tell.
  [[nodiscard]] bool TryKeepCodesBetween(std::uint32_t low, std::uint32_t high,
                                         std::uint64_t* mask) const;
  [[nodiscard]] bool is_translated() const { return !translation_.empty(); }

  /// How many of `values` that are not NULL the block may hold. Its filter, if it has one, rules
  /// out most that it does not. Requires: they have the physical type and scale that was encoded.
  [[nodiscard]] std::size_t CountPossible(const Column& values) const;
  /// Clears the bit in `mask` of most rows that do not fit the clue, and of none that does. False,
  /// with nothing done, if the text must be decoded to tell.
  [[nodiscard]] bool TryKeepPossible(const TextClue& clue, std::uint64_t* mask) const;

  /// For kernels. Requires: codes that are not translated, or a type held in integers, of which
  /// it gives the low 64 bits. A NULL value's place holds one of the block's other values.
  [[nodiscard]] const IntegerStream& integers() const { return first_; }
  /// A bit for each row, set for NULL. Null if no row is NULL, and in a coded block.
  [[nodiscard]] const std::uint64_t* null_bits() const { return null_bits_; }

 private:
  ColumnBlock() = default;

  Column ReadValues(Type type, const std::span<const std::uint32_t>* rows) const;
  Column ReadText(Type type, const std::span<const std::uint32_t>* rows) const;
  Column ReadJoinedText(Type type) const;

  Form form_ = Form::kCodes;
  std::uint8_t decimal_places_ = 0;
  std::size_t row_count_ = 0;
  const std::uint64_t* null_bits_ = nullptr;
  IntegerStream first_;
  IntegerStream second_;
  std::string_view text_;
  std::span<const std::uint64_t> filter_;
  std::span<const std::uint32_t> translation_;
  std::shared_ptr<const std::string> owner_;
};

}  // namespace orrery
