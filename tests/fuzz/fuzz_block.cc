// The input is one encoded block. It is read in every way that a scan might.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "proto/types/error.h"
#include "storage/encoding/bit_packing.h"
#include "storage/encoding/column_block.h"
#include "storage/encoding/text_clue.h"
#include "tests/fuzz/fuzz.h"

namespace orrery {
namespace {

using Form = ColumnBlock::Form;

Type TypeOf(Form form) {
  switch (form) {
    case Form::kIntegers:
      return kBigIntType;
    case Form::kWideIntegers:
      return kUuidType;
    case Form::kScaledDoubles:
    case Form::kRawDoubles:
      return kDoubleType;
    default:
      return kTextType;
  }
}

std::vector<std::uint32_t> EveryNthRow(const ColumnBlock& block, std::uint32_t step) {
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < block.row_count(); row += step) {
    rows.push_back(row);
  }
  return rows;
}

std::vector<std::uint64_t> FullMask(const ColumnBlock& block) {
  std::vector<std::uint64_t> mask(MaskWords(block.row_count()));
  std::ranges::fill(mask, ~std::uint64_t{0});
  return mask;
}

/// `orrery check` only decodes, so text that decodes must read the same in the other ways.
void CompareWithDecoded(const ColumnBlock& block, const Column& texts) {
  const auto values = texts.values<std::string_view>();
  const std::vector<std::uint32_t> rows = EveryNthRow(block, 3);
  Require(std::ranges::equal(block.Gather(kTextType, rows).values<std::string_view>(),
                             texts.Take(rows).values<std::string_view>()),
          "single rows are as in the whole block");
  for (const TextClue& clue : {TextClue{.inner = "bab"}, TextClue{.prefix = "ab", .suffix = "/"}}) {
    std::vector<std::uint64_t> mask = FullMask(block);
    if (!block.TryKeepPossible(clue, mask.data())) {
      return;
    }
    for (std::size_t row = 0; row < values.size(); ++row) {
      const bool fits = values[row].starts_with(clue.prefix) &&
                        values[row].ends_with(clue.suffix) &&
                        values[row].find(clue.inner) != std::string_view::npos;
      Require(!fits || (mask[row / 64] >> (row % 64) & 1) != 0, "a search keeps each match");
    }
  }
}

}  // namespace

void Fuzz(std::string_view input) {
  const std::string aligned(input);
  const ColumnBlock block(aligned);
  block.integers().KeepBetween(7, std::int64_t{1} << 40, FullMask(block).data());
  if (block.is_coded()) {
    std::vector<std::uint32_t> codes(block.row_count());
    block.DecodeCodes(codes);
    return;
  }
  const Type type = TypeOf(static_cast<Form>(input.front()));
  const Column values = block.Decode(type);
  Require(block.CountPossible(values) <= values.size(), "a filter adds no values");
  for (const std::uint32_t step : {1, 20}) {
    const std::vector<std::uint32_t> rows = EveryNthRow(block, step);
    TextOf({rows.size(), {block.Gather(type, rows)}});
  }
  if (type == kTextType) {
    CompareWithDecoded(block, values);
  }
}

}  // namespace orrery
