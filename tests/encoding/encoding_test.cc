#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <set>
#include <vector>

#include "proto/types/error.h"
#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_encoder.h"
#include "storage/encoding/block_statistics.h"
#include "storage/encoding/column_block.h"
#include "tests/encoding/simd_targets.h"

namespace orrery {
namespace {

using Integers = std::vector<std::int64_t>;

class EncodingTest : public SimdTest {
 protected:
  std::size_t RandomSize() {
    const std::vector<std::size_t> sizes = {1, 2, 31, 33, 64, 700, 1024, 1025, 2500};
    return random_() % 40 == 0 ? kMaxBlockRows : sizes[random_() % sizes.size()];
  }

  Integers RandomIntegers(unsigned width) {
    const std::uint64_t base = width == 64 ? 0 : random_() % 2000 - 1000;
    const std::uint64_t step = width < 40 && random_() % 2 == 0 ? 1 + random_() % 1000 : 1;
    const std::size_t run = std::array{1, 1, 4, 100}[random_() % 4];
    Integers values(RandomSize());
    for (std::size_t row = 0; row < values.size(); ++row) {
      const std::uint64_t offset = width == 0 ? 0 : random_() >> (64 - width);
      values[row] = row == 0 || random_() % run == 0
                        ? static_cast<std::int64_t>(base + step * offset)
                        : values[row - 1];
    }
    if (random_() % 3 == 0) {
      std::ranges::sort(values);
    }
    return values;
  }

  std::vector<std::uint32_t> RandomRows(std::size_t size) {
    const std::size_t one_in = random_() % 2 == 0 ? 2 : 50;
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < size; ++row) {
      rows.insert(rows.end(), random_() % one_in == 0 ? 1 + random_() % 2 : 0, row);
    }
    return rows;
  }

  /// Returns the encoding's name.
  template <typename T>
  std::string RoundTrip(Type type, const std::vector<T>& values) {
    const std::size_t null_percent = std::vector<std::size_t>{0, 0, 30, 100}[random_() % 4];
    Column column(type);
    for (const T& value : values) {
      random_() % 100 < null_percent ? column.AppendNull() : column.Append(value);
    }
    std::string bytes;
    EncodeValues(column, bytes, random_() % 2 == 0 ? Effort::kSmallest : Effort::kSearchable);
    EXPECT_EQ(bytes.size() % 8, 0);
    const ColumnBlock block(bytes);
    const std::vector<std::uint32_t> rows = RandomRows(values.size());
    EXPECT_TRUE(Same<T>(block.Decode(type), column));
    EXPECT_TRUE(Same<T>(block.Gather(type, rows), column.Take(rows)));
    return block.EncodingName();
  }

  template <typename T>
  static bool Same(const Column& actual, const Column& expected) {
    bool same = actual.size() == expected.size();
    for (std::size_t row = 0; same && row < actual.size(); ++row) {
      same =
          actual.IsNull(row) == expected.IsNull(row) &&
          (actual.IsNull(row) || Bits(actual.values<T>()[row]) == Bits(expected.values<T>()[row]));
    }
    return same;
  }
  static std::int64_t Bits(double value) { return std::bit_cast<std::int64_t>(value); }
  static auto Bits(auto value) { return value; }

  std::mt19937_64 random_{20};
};

TEST_P(EncodingTest, IntegersOfEveryWidthSurvive) {
  std::set<std::string> encodings;
  for (unsigned round = 0; round < 65 * 4; ++round) {
    encodings.insert(RoundTrip(kBigIntType, RandomIntegers(round % 65)));
  }
  EXPECT_EQ(encodings,
            (std::set<std::string>{"bit-packed", "constant", "delta", "repeats", "run-length"}));
}

TEST_P(EncodingTest, RangeFilterOnPackedDataAgreesWithComparing) {
  for (unsigned round = 0; round < 65 * 8; ++round) {
    const Integers values = RandomIntegers(round % 65);
    std::string bytes;
    IntegerStream::Encode(values, bytes);
    std::string_view view = bytes;
    const auto near_a_value = [&] {
      return static_cast<std::int64_t>(values[random_() % values.size()] + random_() % 3 - 1);
    };
    const std::int64_t low = round % 5 == 0 ? kTimeMinusInfinity : near_a_value();
    const std::int64_t high = round % 7 == 0 ? kTimeInfinity : near_a_value();
    std::vector<std::uint64_t> mask(MaskWords(values.size()), ~std::uint64_t{0});
    IntegerStream(view, values.size()).KeepBetween(low, high, mask.data());
    for (std::size_t row = 0; row < values.size(); ++row) {
      ASSERT_EQ(mask[row / 64] >> (row % 64) & 1, values[row] >= low && values[row] <= high)
          << "round " << round << ", row " << row;
    }
  }
}

TEST_P(EncodingTest, FilterOnFlagsAgreesWithComparing) {
  Integers flags(2 * kPackRows);
  std::ranges::generate(flags, [&] { return random_() % 2; });
  std::string bytes;
  IntegerStream::Encode(flags, bytes);
  for (const std::int64_t wanted : {0, 1}) {
    std::vector<std::uint64_t> mask(MaskWords(flags.size()));
    std::ranges::generate(mask, std::ref(random_));
    std::vector<std::uint64_t> expected = mask;
    for (std::size_t row = 0; row < flags.size(); ++row) {
      expected[row / 64] &= ~(std::uint64_t{flags[row] != wanted} << (row % 64));
    }
    std::string_view view = bytes;
    IntegerStream(view, flags.size()).KeepBetween(wanted, wanted, mask.data());
    EXPECT_EQ(mask, expected);
  }
}

TEST_P(EncodingTest, CodesSurvive) {
  for (unsigned round = 0; round < 33 * 3; ++round) {
    const Integers integers = RandomIntegers(round % 33);
    const std::vector<std::uint32_t> codes(integers.begin(), integers.end());
    std::string bytes;
    EncodeCodes(codes, bytes);
    const ColumnBlock block(bytes);
    std::vector<std::uint32_t> decoded(codes.size());
    block.DecodeCodes(decoded);
    ASSERT_EQ(decoded, codes);
    const std::vector<std::uint32_t> rows = RandomRows(codes.size());
    block.GatherCodes(rows, decoded = std::vector<std::uint32_t>(rows.size()));
    for (std::size_t index = 0; index < rows.size(); ++index) {
      ASSERT_EQ(decoded[index], codes[rows[index]]);
    }
  }
}

TEST_P(EncodingTest, TranslatedCodesAgreeWithLookingUp) {
  for (const std::uint32_t table_size : {1, 3, 4, 5, 8, 9, 16, 17, 2000}) {
    std::vector<std::uint32_t> table(table_size);
    std::ranges::generate(table, [&] { return random_() % (table_size + 1); });
    std::vector<std::uint32_t> codes(RandomSize());
    std::ranges::generate(codes, [&] { return random_() % table_size; });
    std::string bytes;
    EncodeCodes(codes, bytes);
    const ColumnBlock block = ColumnBlock(bytes).Translated(table);
    std::vector<std::uint32_t> decoded(codes.size());
    block.DecodeCodes(decoded);
    std::vector<std::uint64_t> mask(MaskWords(codes.size()), ~std::uint64_t{0});
    const bool has_filtered = block.TryKeepCodesBetween(table[0], table[0], mask.data());
    for (std::size_t row = 0; row < codes.size(); ++row) {
      ASSERT_EQ(decoded[row], table[codes[row]]);
      ASSERT_EQ((mask[row / 64] >> (row % 64) & 1) != 0, !has_filtered || decoded[row] == table[0]);
    }
  }
}

TEST(ColumnBlockTest, SparseCodesCostByTheirValues) {
  constexpr std::size_t kStride = 50;
  std::vector<std::uint32_t> codes(kMaxBlockRows);
  for (std::size_t row = 0; row < codes.size(); row += kStride) {
    codes[row] = row * row % 60'000 + 1;
  }
  std::string bytes;
  EncodeCodes(codes, bytes, Effort::kSparse);
  EXPECT_LT(bytes.size(), 17 * codes.size() / kStride);
  std::vector<std::uint32_t> decoded(codes.size());
  ColumnBlock(bytes).DecodeCodes(decoded);
  EXPECT_EQ(decoded, codes);
}

TEST_P(EncodingTest, DoublesKeepEveryBit) {
  std::set<std::string> encodings;
  const std::vector<double> odd = {-0.0, std::nan(""), HUGE_VAL, 1e-320, 1e300, 0.1 + 0.2};
  for (unsigned round = 0; round < 40; ++round) {
    std::vector<double> values;
    for (const std::int64_t cents : RandomIntegers(round)) {
      values.push_back(static_cast<double>(cents) / 100);
    }
    if (round % 3 == 0) {
      values.back() = odd[round / 3 % odd.size()];
    }
    encodings.insert(RoundTrip(kDoubleType, values));
  }
  EXPECT_TRUE(encodings.contains("scaled, bit-packed") && encodings.contains("bit-packed"));
}

TEST_P(EncodingTest, WideNumbersAndTextSurvive) {
  std::set<std::string> encodings;
  for (unsigned width = 0; width <= 64; width += 2) {
    std::vector<Int128> numbers;
    std::vector<std::string> texts;
    for (const std::int64_t value : RandomIntegers(width)) {
      numbers.push_back(Int128{value} * value * (value % 2 == 0 ? 1 : -1));
      texts.push_back(value % 7 == 0 ? "" : "näme " + std::to_string(value));
    }
    RoundTrip(Type::Numeric(38, 0), numbers);
    encodings.insert(
        RoundTrip(kTextType, std::vector<std::string_view>(texts.begin(), texts.end())));
  }
  EXPECT_EQ(encodings, (std::set<std::string>{"plain", "zstd"}));
}

INSTANTIATE_TEST_SUITE_P(Simd, EncodingTest, testing::ValuesIn(SupportedTargets()),
                         [](const auto& test) { return hwy::TargetName(test.param); });

TEST(ColumnBlockTest, FlagCostsOneBit) {
  Column flags(kIntegerType);
  for (std::size_t row = 0; row < kMaxBlockRows; ++row) {
    flags.Append<std::int64_t>(std::popcount(row) % 2);
  }
  std::string bytes;
  EncodeValues(flags, bytes);
  EXPECT_LE(bytes.size(), kMaxBlockRows / 8 + 32);
}

TEST(ColumnBlockTest, RefusesABlockThatIsCutShort) {
  std::string bytes;
  EncodeValues(Column::Repeat(Value::Text("some text"), 100), bytes);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(ColumnBlock(std::string_view(bytes).substr(0, size)), Error) << size;
  }
}

TEST(BlockStatisticsTest, NaNIsTheGreatestAndNullIsCounted) {
  Column column(kDoubleType);
  column.AppendNull();
  for (const double value : {std::nan(""), 2.5, -1.0}) {
    column.Append(value);
  }
  const BlockStatistics statistics = BlockStatistics::Of(column);
  EXPECT_EQ(statistics.Min(kDoubleType), Value::Double(-1.0));
  EXPECT_TRUE(std::isnan(statistics.Max(kDoubleType).As<double>()));
  EXPECT_EQ(statistics.null_count, 1);
}

TEST(BlockStatisticsTest, BoundsOfTextsAreThoseOfTheLeastAndTheGreatest) {
  std::mt19937 random(4);
  for (int round = 0; round < 3000; ++round) {
    std::vector<std::string> texts(5, std::string(random() % 18, round % 2 == 0 ? '\xFF' : 'a'));
    Column column(kByteaType);
    for (std::string& text : texts) {
      for (std::size_t left = random() % 4; left > 0; --left) {
        text += std::string_view("\0a\xFF", 3)[random() % 3];
      }
      column.Append<std::string_view>(text);
    }
    const auto alone = [&](auto text) {
      return BlockStatistics::Of(column.Slice(text - texts.begin(), 1));
    };
    ASSERT_EQ(BlockStatistics::Of(column).min, alone(std::ranges::min_element(texts)).min) << round;
    ASSERT_EQ(BlockStatistics::Of(column).max, alone(std::ranges::max_element(texts)).max) << round;
  }
}

TEST(BlockStatisticsTest, BoundsHoldForLongText) {
  const Value text = Value::Text("fifteen letters\xF4\x8F\xBF\xBF and more");
  const BlockStatistics statistics = BlockStatistics::Of(Column::Repeat(text, 1));
  EXPECT_LT(Compare(statistics.Min(kTextType), text), 0);
  EXPECT_GT(Compare(statistics.Max(kTextType), text), 0);
}

}  // namespace
}  // namespace orrery
