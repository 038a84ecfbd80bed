#include "storage/encoding/block_encoder.h"

#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_bytes.h"
#include "storage/encoding/column_block.h"

namespace orrery {
namespace {

using Form = ColumnBlock::Form;

constexpr int kZstdLevel = 1;

IntegerStream::Runs RunsFor(Effort effort) {
  return effort == Effort::kSparse ? IntegerStream::Runs::kShortToo
                                   : IntegerStream::Runs::kOnlyLong;
}

void AppendHeader(Form form, const Column& column, int decimal_places, std::string& bytes) {
  const auto nulls = column.nulls();
  const bool has_nulls = std::ranges::find(nulls, 1) != nulls.end();
  const BlockHeader header{static_cast<std::uint8_t>(form),
                           static_cast<std::uint8_t>(decimal_places), has_nulls,
                           static_cast<std::uint32_t>(column.size())};
  AppendPart(&header, 1, bytes);
  if (has_nulls) {
    std::vector<std::uint64_t> bits(MaskWords(nulls.size()));
    for (std::size_t row = 0; row < nulls.size(); ++row) {
      bits[row / 64] |= std::uint64_t{nulls[row]} << (row % 64);
    }
    AppendPart(bits.data(), bits.size(), bytes);
  }
}

/// A NULL repeats its neighbour, which widens no range and breaks no run.
template <typename T, typename ToInteger>
void AppendIntegers(const Column& column, ToInteger to_integer, std::string& bytes,
                    Effort effort = Effort::kSmallest) {
  const auto values = column.values<T>();
  const auto nulls = column.nulls();
  const std::size_t first = std::ranges::find(nulls, 0) - nulls.begin();
  std::vector<std::int64_t> integers(values.size());
  std::int64_t latest = first < values.size() ? to_integer(values[first]) : 0;
  for (std::size_t row = 0; row < values.size(); ++row) {
    latest = !nulls.empty() && nulls[row] != 0 ? latest : to_integer(values[row]);
    integers[row] = latest;
  }
  IntegerStream::Encode(integers, bytes, RunsFor(effort));
}

void EncodeIntegers(const Column& column, Effort effort, std::string& bytes) {
  AppendHeader(Form::kIntegers, column, 0, bytes);
  if (column.may_have_nulls()) {
    AppendIntegers<std::int64_t>(column, [](std::int64_t value) { return value; }, bytes, effort);
  } else {
    IntegerStream::Encode(column.values<std::int64_t>(), bytes);
  }
}

void Encode(const Column& column, std::span<const Int128> /*values*/, std::string& bytes) {
  AppendHeader(Form::kWideIntegers, column, 0, bytes);
  const auto low = [](Int128 value) { return static_cast<std::int64_t>(value); };
  AppendIntegers<Int128>(column, low, bytes);
  // What is left after the signed low half is 0 for all small numbers, negative ones too.
  AppendIntegers<Int128>(
      column,
      [&](Int128 value) {
        return static_cast<std::int64_t>((static_cast<UInt128>(value) - low(value)) >> 64);
      },
      bytes);
}

bool SurvivesScaling(double value, double divisor) {
  constexpr double kLargestExact = 0x1p52;
  return std::abs(value * divisor) < kLargestExact &&
         std::bit_cast<std::int64_t>(static_cast<double>(std::llround(value * divisor)) /
                                     divisor) == std::bit_cast<std::int64_t>(value);
}

void Encode(const Column& column, std::span<const double> values, std::string& bytes) {
  for (int places = 0; places <= kMaxDecimalPlaces; ++places) {
    const double divisor = DecimalDivisor(places);
    std::size_t row = 0;
    while (row < values.size() && (column.IsNull(row) || SurvivesScaling(values[row], divisor))) {
      ++row;
    }
    if (row == values.size()) {
      AppendHeader(Form::kScaledDoubles, column, places, bytes);
      AppendIntegers<double>(
          column, [&](double value) -> std::int64_t { return std::llround(value * divisor); },
          bytes);
      return;
    }
  }
  AppendHeader(Form::kRawDoubles, column, 0, bytes);
  AppendIntegers<double>(
      column, [](double value) { return std::bit_cast<std::int64_t>(value); }, bytes);
}

std::string Compress(std::string_view text) {
  std::string compressed(ZSTD_compressBound(text.size()), '\0');
  const std::size_t size =
      ZSTD_compress(compressed.data(), compressed.size(), text.data(), text.size(), kZstdLevel);
  Require(ZSTD_isError(size) == 0, "zstd compresses a block");
  compressed.resize(size);
  return compressed;
}

void EncodeText(const Column& column, Effort effort, std::string& bytes) {
  const auto values = column.values<std::string_view>();
  std::vector<std::int64_t> lengths(values.size());
  std::string text;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!column.IsNull(row)) {
      lengths[row] = static_cast<std::int64_t>(values[row].size());
      text += values[row];
    }
  }
  const std::string compressed = effort != Effort::kQuick ? Compress(text) : std::string();
  const bool compress = !compressed.empty() && compressed.size() < text.size() - text.size() / 8;
  const std::uint64_t stored_size = compress ? compressed.size() : text.size();

  AppendHeader(compress ? Form::kCompressedText : Form::kText, column, 0, bytes);
  IntegerStream::Encode(lengths, bytes, RunsFor(effort));
  AppendPart(&stored_size, 1, bytes);
  AppendPart((compress ? compressed : text).data(), stored_size, bytes);
}

void RequireBlockSize(std::size_t rows) {
  Require(rows > 0 && rows <= kMaxBlockRows, "a block has from 1 to kMaxBlockRows rows");
}

}  // namespace

void EncodeValues(const Column& values, std::string& bytes, Effort effort) {
  RequireBlockSize(values.size());
  VisitPhysical(values.type(), [&]<typename T>() {
    if constexpr (std::is_same_v<T, std::string_view>) {
      EncodeText(values, effort, bytes);
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      EncodeIntegers(values, effort, bytes);
    } else {
      Encode(values, values.values<T>(), bytes);
    }
  });
}

void EncodeCodes(std::span<const std::uint32_t> codes, std::string& bytes, Effort effort) {
  RequireBlockSize(codes.size());
  const BlockHeader header{.form = static_cast<std::uint8_t>(Form::kCodes),
                           .row_count = static_cast<std::uint32_t>(codes.size())};
  AppendPart(&header, 1, bytes);
  IntegerStream::Encode(std::vector<std::int64_t>(codes.begin(), codes.end()), bytes,
                        RunsFor(effort));
}

}  // namespace orrery
