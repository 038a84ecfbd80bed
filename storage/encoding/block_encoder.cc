#include "storage/encoding/block_encoder.h"

#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <vector>

#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_bytes.h"
#include "storage/encoding/column_block.h"
#include "storage/encoding/symbol_text.h"
#include "storage/encoding/value_filter.h"

namespace orrery {
namespace {

using Form = ColumnBlock::Form;

constexpr int kZstdLevel = 1;
constexpr std::size_t kZstdSampleBytes = std::size_t{32} << 10;
constexpr double kMaxSymbolsOverZstd = 1.4;
/// Less text does not pay for a table of symbols.
constexpr std::size_t kMinSymbolTextBytes = 4 * sizeof(SymbolTable);

IntegerStream::Runs RunsFor(Effort effort) {
  return effort == Effort::kSparse ? IntegerStream::Runs::kShortToo
                                   : IntegerStream::Runs::kOnlyLong;
}

void AppendHeader(Form form, const Column& column, int decimal_places, std::string& bytes) {
  const auto nulls = column.nulls();
  const bool has_nulls = std::ranges::find(nulls, 1) != nulls.end();
  const BlockHeader header{static_cast<std::uint8_t>(form),
                           static_cast<std::uint8_t>(decimal_places),
                           has_nulls ? BlockHeader::kHasNulls : std::uint16_t{0},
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

std::int64_t Rounded(double value) {
  return static_cast<std::int64_t>(value + std::copysign(0.5, value));
}

bool SurvivesScaling(double value, double divisor) {
  constexpr double kLargestExact = 0x1p52;
  return std::abs(value * divisor) < kLargestExact &&
         std::bit_cast<std::int64_t>(static_cast<double>(Rounded(value * divisor)) / divisor) ==
             std::bit_cast<std::int64_t>(value);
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
          column, [&](double value) -> std::int64_t { return Rounded(value * divisor); }, bytes);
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

/// Whether symbols of that size are worth the room that zstd would save.
bool AreSymbolsSmall(std::size_t symbol_bytes, std::string_view text) {
  const std::string_view sample = text.substr(0, kZstdSampleBytes);
  const double zstd_share =
      static_cast<double>(Compress(sample).size()) / static_cast<double>(sample.size());
  return static_cast<double>(symbol_bytes) <=
         kMaxSymbolsOverZstd * zstd_share * static_cast<double>(text.size());
}

void EncodeText(const Column& column, Effort effort, std::string& bytes) {
  const auto values = column.values<std::string_view>();
  std::vector<std::int64_t> lengths(values.size());
  std::size_t total = 0;
  for (std::size_t row = 0; row < values.size(); ++row) {
    lengths[row] = column.IsNull(row) ? 0 : std::ssize(values[row]);
    total += lengths[row];
  }
  const auto joined = std::make_unique_for_overwrite<char[]>(total + SymbolTable::kMaxSymbolBytes);
  char* next = joined.get();
  for (std::size_t row = 0; row < values.size(); ++row) {
    next = std::copy_n(values[row].data(), lengths[row], next);
  }
  std::fill_n(next, SymbolTable::kMaxSymbolBytes, '\0');
  const std::string_view text(joined.get(), total);

  const auto append = [&](Form form, std::span<const std::int64_t> sizes, std::string_view body) {
    const std::uint64_t size = body.size();
    AppendHeader(form, column, 0, bytes);
    IntegerStream::Encode(sizes, bytes, RunsFor(effort));
    AppendPart(&size, 1, bytes);
    AppendPart(body.data(), size, bytes);
  };
  const auto saves_room = [&](std::string_view body) { return body.size() < total - total / 8; };
  if (effort == Effort::kSearchable && column.type().is_string() && total >= kMinSymbolTextBytes) {
    std::vector<std::int64_t> code_counts = lengths;
    const std::string coded = EncodeSymbols(text, code_counts);
    if (saves_room(coded) && AreSymbolsSmall(coded.size(), text)) {
      return append(Form::kSymbolText, code_counts, coded);
    }
  }
  if (effort != Effort::kQuick) {
    if (const std::string compressed = Compress(text); saves_room(compressed)) {
      return append(Form::kCompressedText, lengths, compressed);
    }
  }
  append(Form::kText, lengths, text);
}

void RequireBlockSize(std::size_t rows) {
  Require(rows > 0 && rows <= kMaxBlockRows, "a block has from 1 to kMaxBlockRows rows");
}

}  // namespace

void EncodeValues(const Column& values, std::string& bytes, Effort effort) {
  RequireBlockSize(values.size());
  const std::size_t start = bytes.size();
  VisitPhysical(values.type(), [&]<typename T>() {
    if constexpr (std::is_same_v<T, std::string_view>) {
      EncodeText(values, effort, bytes);
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      EncodeIntegers(values, effort, bytes);
    } else {
      Encode(values, values.values<T>(), bytes);
    }
  });
  if (effort != Effort::kSearchable) {
    return;
  }
  const std::vector<std::uint64_t> filter = MakeValueFilter(values, bytes.size() - start);
  if (const std::uint64_t size = filter.size(); size > 0) {
    reinterpret_cast<BlockHeader*>(bytes.data() + start)->flags |= BlockHeader::kHasFilter;
    AppendPart(&size, 1, bytes);
    AppendPart(filter.data(), size, bytes);
  }
}

void EncodeWideCodes(std::span<const std::int64_t> codes, std::string& bytes, Effort effort) {
  RequireBlockSize(codes.size());
  const BlockHeader header{.form = static_cast<std::uint8_t>(Form::kCodes),
                           .row_count = static_cast<std::uint32_t>(codes.size())};
  AppendPart(&header, 1, bytes);
  IntegerStream::Encode(codes, bytes, RunsFor(effort));
}

void EncodeCodes(std::span<const std::uint32_t> codes, std::string& bytes, Effort effort) {
  EncodeWideCodes(std::vector<std::int64_t>(codes.begin(), codes.end()), bytes, effort);
}

}  // namespace orrery
