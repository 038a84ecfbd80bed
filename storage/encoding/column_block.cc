#include "storage/encoding/column_block.h"

#include <zstd.h>

#include <algorithm>
#include <vector>

#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_bytes.h"
#include "storage/encoding/block_encoder.h"
#include "storage/encoding/stream_kernels.h"
#include "storage/encoding/symbol_text.h"
#include "storage/encoding/value_filter.h"

namespace orrery {
namespace {

using Form = ColumnBlock::Form;
using Rows = std::span<const std::uint32_t>;

Physical PhysicalOf(Form form) {
  switch (form) {
    case Form::kWideIntegers:
      return Physical::kInt128;
    case Form::kScaledDoubles:
    case Form::kRawDoubles:
      return Physical::kDouble;
    case Form::kText:
    case Form::kCompressedText:
    case Form::kSymbolText:
      return Physical::kText;
    default:
      return Physical::kInt64;
  }
}

void ReadIntegers(const IntegerStream& stream, const Rows* rows, std::int64_t* values) {
  if (rows != nullptr) {
    stream.Gather(*rows, values);
  } else {
    stream.Decode(values);
  }
}

}  // namespace

ColumnBlock::ColumnBlock(std::string_view bytes) {
  const BlockHeader& header = *TakePart<BlockHeader>(bytes, 1);
  form_ = static_cast<Form>(header.form);
  decimal_places_ = header.decimal_places;
  row_count_ = header.row_count;
  CheckBlock(form_ >= Form::kCodes && form_ <= Form::kSymbolText && row_count_ > 0 &&
             row_count_ <= kMaxBlockRows &&
             header.flags <= (BlockHeader::kHasNulls | BlockHeader::kHasFilter));
  if ((header.flags & BlockHeader::kHasNulls) != 0) {
    null_bits_ = TakePart<std::uint64_t>(bytes, MaskWords(row_count_));
  }
  first_ = IntegerStream(bytes, row_count_);
  CheckBlock(!is_coded() || first_.is_narrow());
  if (form_ == Form::kWideIntegers) {
    second_ = IntegerStream(bytes, row_count_);
  } else if (PhysicalOf(form_) == Physical::kText) {
    const std::uint64_t size = *TakePart<std::uint64_t>(bytes, 1);
    text_ = {TakePart<char>(bytes, size), size};
  }
  if ((header.flags & BlockHeader::kHasFilter) != 0) {
    const std::uint64_t size = *TakePart<std::uint64_t>(bytes, 1);
    filter_ = {TakePart<std::uint64_t>(bytes, size), size};
  }
}

ColumnBlock ColumnBlock::OfNullCodes(std::size_t row_count) {
  ColumnBlock block;
  block.row_count_ = row_count;
  block.first_ = IntegerStream::Repeat(0, row_count);
  return block;
}

ColumnBlock ColumnBlock::OfNullIntegers(std::size_t row_count) {
  return OfOnes(row_count, kAllNullBits.data());
}

ColumnBlock ColumnBlock::OfOnes(std::size_t row_count, const std::uint64_t* null_bits) {
  ColumnBlock block;
  block.form_ = Form::kIntegers;
  block.row_count_ = row_count;
  block.null_bits_ = null_bits;
  block.first_ = IntegerStream::Repeat(1, row_count);
  return block;
}

std::string ColumnBlock::EncodingName() const {
  switch (form_) {
    case Form::kCodes:
      return "dictionary, " + std::string(first_.LayoutName());
    case Form::kScaledDoubles:
      return "scaled, " + std::string(first_.LayoutName());
    case Form::kText:
      return "plain";
    case Form::kCompressedText:
      return "zstd";
    case Form::kSymbolText:
      return "symbols";
    default:
      return std::string(first_.LayoutName());
  }
}

Column ColumnBlock::Decode(Type type) const { return ReadValues(type, nullptr); }

Column ColumnBlock::Gather(Type type, Rows rows) const { return ReadValues(type, &rows); }

void ColumnBlock::DecodeCodes(std::span<std::uint32_t> codes) const {
  first_.DecodeOffsets(first_.step(), first_.base(), codes.data());
  if (is_translated()) {
    Translate(translation_.data(), translation_.size(), codes.data(), row_count_);
  }
}

void ColumnBlock::GatherCodes(Rows rows, std::span<std::uint32_t> codes) const {
  first_.GatherOffsets(rows, first_.step(), first_.base(), codes.data());
  if (is_translated()) {
    Translate(translation_.data(), translation_.size(), codes.data(), rows.size());
  }
}

bool ColumnBlock::TryKeepCodesBetween(std::uint32_t low, std::uint32_t high,
                                      std::uint64_t* mask) const {
  constexpr std::size_t kMaxCodesToSearch = 1024;
  if (!is_translated()) {
    first_.KeepBetween(low, high, mask);
    return true;
  }
  if (translation_.size() > kMaxCodesToSearch) {
    return false;
  }
  const auto is_kept = [&](std::uint32_t code) { return code >= low && code <= high; };
  const auto first = std::ranges::find_if(translation_, is_kept);
  const auto end = std::find_if_not(first, translation_.end(), is_kept);
  if (std::any_of(end, translation_.end(), is_kept)) {
    return false;
  }
  first_.KeepBetween(first - translation_.begin(), end - translation_.begin() - 1, mask);
  return true;
}

std::size_t ColumnBlock::CountPossible(const Column& values) const {
  return CountPassing(filter_, values);
}

bool ColumnBlock::TryKeepPossible(const TextClue& clue, std::uint64_t* mask) const {
  if (form_ == Form::kSymbolText) {
    SymbolText(text_, first_, row_count_).KeepPossible(clue, mask);
  }
  return form_ == Form::kSymbolText;
}

Column ColumnBlock::ReadValues(Type type, const Rows* rows) const {
  CheckBlock(!is_coded() && type.physical() == PhysicalOf(form_));
  const std::size_t size = rows != nullptr ? rows->size() : row_count_;
  Column column;
  if (type.physical() == Physical::kText) {
    column = ReadText(type, rows);
  } else if (form_ == Form::kWideIntegers) {
    column = Column::Uninitialized(type, size);
    std::vector<std::int64_t> lows(size);
    std::vector<std::int64_t> highs(size);
    ReadIntegers(first_, rows, lows.data());
    ReadIntegers(second_, rows, highs.data());
    std::ranges::transform(lows, highs, column.mutable_values<Int128>().begin(),
                           [](std::int64_t low, std::int64_t high) {
                             return static_cast<Int128>((static_cast<UInt128>(high) << 64) + low);
                           });
  } else {
    column = Column::Uninitialized(type, size);
    ReadIntegers(first_, rows, column.mutable_values<std::int64_t>().data());
    if (form_ == Form::kScaledDoubles) {
      DivideInPlace(column.mutable_values<double>().data(), size, DecimalDivisor(decimal_places_));
    }
  }
  if (null_bits_ != nullptr) {
    const auto nulls = column.mutable_nulls();
    for (std::size_t index = 0; index < size; ++index) {
      const std::size_t row = rows != nullptr ? (*rows)[index] : index;
      nulls[index] = null_bits_[row / 64] >> (row % 64) & 1;
    }
  }
  return column;
}

Column ColumnBlock::ReadText(Type type, const Rows* rows) const {
  if (form_ == Form::kSymbolText) {
    const SymbolText text(text_, first_, row_count_);
    return rows != nullptr ? text.Gather(type, *rows) : text.Decode(type);
  }
  return rows != nullptr ? ReadJoinedText(type).Take(*rows) : ReadJoinedText(type);
}

Column ColumnBlock::ReadJoinedText(Type type) const {
  std::vector<std::int64_t> lengths(row_count_);
  first_.Decode(lengths.data());
  std::size_t total = 0;
  for (const std::int64_t length : lengths) {
    CheckBlock(length >= 0 && !__builtin_add_overflow(total, length, &total));
  }
  const bool is_compressed = form_ == Form::kCompressedText;
  CheckBlock(total ==
             (is_compressed ? ZSTD_getFrameContentSize(text_.data(), text_.size()) : text_.size()));

  Column column = Column::Uninitialized(type, row_count_);
  char* text = column.AllocateText(total);
  if (is_compressed) {
    CheckBlock(ZSTD_decompress(text, total, text_.data(), text_.size()) == total);
  } else {
    std::ranges::copy(text_, text);
  }
  const auto values = column.mutable_values<std::string_view>();
  for (std::size_t row = 0; row < row_count_; ++row) {
    values[row] = {text, static_cast<std::size_t>(lengths[row])};
    text += lengths[row];
  }
  return column;
}

}  // namespace orrery
