#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "proto/types/column.h"
#include "storage/encoding/integer_stream.h"

namespace orrery {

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
  };

  /// Throws: kDataLoss if the block is malformed.
  explicit ColumnBlock(std::string_view bytes);
  /// The same, keeping `bytes` alive.
  explicit ColumnBlock(std::shared_ptr<const std::string> bytes) : ColumnBlock(*bytes) {
    owner_ = std::move(bytes);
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

  /// For kernels. Requires: codes, or a type held in 64-bit integers. A NULL value's place holds
  /// one of the block's other values.
  [[nodiscard]] const IntegerStream& integers() const { return first_; }
  /// A bit for each row, set for NULL. Null if no row is NULL, and in a coded block.
  [[nodiscard]] const std::uint64_t* null_bits() const { return null_bits_; }

 private:
  Column ReadValues(Type type, const std::span<const std::uint32_t>* rows) const;
  Column ReadText(Type type) const;

  Form form_ = Form::kCodes;
  std::uint8_t decimal_places_ = 0;
  std::size_t row_count_ = 0;
  const std::uint64_t* null_bits_ = nullptr;
  IntegerStream first_;
  IntegerStream second_;
  std::string_view text_;
  std::shared_ptr<const std::string> owner_;
};

}  // namespace orrery
