#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "proto/types/error.h"
#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_encoder.h"
#include "storage/encoding/column_block.h"
#include "storage/encoding/text_clue.h"

namespace orrery {
namespace {

class SearchableTest : public testing::Test {
 protected:
  /// Few letters, so that what is sought often overlaps itself and spans symbols.
  std::string RandomText(std::size_t most_parts) {
    static const std::vector<std::string> parts = {"a", "b",  "ab", "aab",  "é",
                                                   "/", "07", "x",  {'\0'}, "babaa"};
    std::string text;
    for (std::size_t left = random_() % (most_parts + 1); left > 0; --left) {
      text += parts[random_() % parts.size()];
    }
    return text;
  }

  Column RandomTexts(std::size_t rows, std::size_t most_parts) {
    Column texts(kTextType);
    for (std::size_t row = 0; row < rows; ++row) {
      random_() % 20 == 0 ? texts.AppendNull()
                          : texts.Append<std::string_view>(RandomText(most_parts));
    }
    return texts;
  }

  Column RandomIds(std::size_t rows, int bits) {
    Column ids(kBigIntType);
    for (std::size_t row = 0; row < rows; ++row) {
      ids.Append<std::int64_t>(random_() >> (64 - bits));
    }
    return ids;
  }

  static std::string Encoded(const Column& column, Effort effort = Effort::kSearchable) {
    std::string bytes;
    EncodeValues(column, bytes, effort);
    return bytes;
  }

  static void ExpectSame(const Column& actual, const Column& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t row = 0; row < actual.size(); ++row) {
      ASSERT_EQ(actual.ValueAt(row), expected.ValueAt(row)) << row;
    }
  }

  std::mt19937_64 random_{7};
};

TEST_F(SearchableTest, SymbolsGiveAllRowsOrSingleOnes) {
  for (const auto& [rows, most_parts] :
       {std::pair(16384, 4), std::pair(3001, 30), std::pair(3, 90000)}) {
    const Column texts = RandomTexts(rows, most_parts);
    const std::string bytes = Encoded(texts);
    const ColumnBlock block(bytes);
    ASSERT_EQ(block.EncodingName(), "symbols");
    ExpectSame(block.Decode(kTextType), texts);
    for (const std::size_t count : {0, 1, 2, 100, 2000}) {
      std::vector<std::uint32_t> wanted(count);
      std::ranges::generate(wanted, [&] { return random_() % texts.size(); });
      std::ranges::sort(wanted);
      ExpectSame(block.Gather(kTextType, wanted), texts.Take(wanted));
    }
  }
}

TEST_F(SearchableTest, TextThatZstdPacksFarBetterKeepsZstd) {
  const Column texts = Column::Repeat(Value::Text(RandomText(100) + "and so on"), 5000);
  EXPECT_EQ(ColumnBlock(Encoded(texts)).EncodingName(), "zstd");
}

TEST_F(SearchableTest, ClueKeepsEveryMatchAndFewOthers) {
  const Column texts = RandomTexts(2500, 16);
  const std::string bytes = Encoded(texts);
  std::size_t misfits = 0;
  std::size_t misfits_kept = 0;
  for (int round = 0; round < 120; ++round) {
    const TextClue clue{round % 3 == 0 ? RandomText(3) : "", round % 4 != 0 ? RandomText(8) : "",
                        round % 5 == 0 ? RandomText(3) : ""};
    std::vector<std::uint64_t> mask(MaskWords(texts.size()), ~std::uint64_t{0});
    ASSERT_TRUE(ColumnBlock(bytes).TryKeepPossible(clue, mask.data()));
    for (std::size_t row = 0; row < texts.size(); ++row) {
      const std::string_view text = texts.values<std::string_view>()[row];
      const bool is_kept = (mask[row / 64] >> (row % 64) & 1) != 0;
      if (text.starts_with(clue.prefix) && text.ends_with(clue.suffix) &&
          text.find(clue.inner) != text.npos) {
        ASSERT_TRUE(is_kept) << "round " << round << ", row " << row;
      } else {
        ++misfits;
        misfits_kept += is_kept ? 1 : 0;
      }
    }
  }
  EXPECT_LT(misfits_kept, misfits / 5);
}

TEST_F(SearchableTest, FilterPassesItsOwnValuesAndFewOthers) {
  const std::vector<std::function<Column()>> makers = {[&] { return RandomIds(4000, 64); },
                                                       [&] { return RandomTexts(4000, 60); }};
  for (const auto& make : makers) {
    const Column own = make();
    const std::string bytes = Encoded(own);
    const ColumnBlock block(bytes);
    EXPECT_EQ(block.CountPossible(own), own.size() - std::ranges::count(own.nulls(), 1));
    EXPECT_LT(block.CountPossible(make()), own.size() / 8);
  }
}

TEST_F(SearchableTest, FilterCostsATenthAndNothingForNarrowIntegers) {
  const Column wide = RandomIds(4000, 64);
  EXPECT_LE(Encoded(wide).size(), Encoded(wide, Effort::kSmallest).size() * 11 / 10 + 8);
  const Column narrow = RandomIds(4000, 30);
  EXPECT_EQ(Encoded(narrow), Encoded(narrow, Effort::kSmallest));
}

TEST_F(SearchableTest, DamagedBlocksAreRefusedOrReadWithinBounds) {
  Column repeats(kBigIntType);
  for (std::int64_t row = 0; row < 1500; ++row) {
    repeats.Append(row / 3 * 7919 % 100003);
  }
  for (const Column& column : {RandomTexts(1500, 16), RandomIds(1500, 64), repeats}) {
    const std::string bytes = Encoded(column);
    std::size_t refused = 0;
    for (int round = 0; round < 1500; ++round) {
      std::string damaged = bytes;
      // The count of rows stays, since a reader's buffers are sized by it.
      const std::size_t place = random_() % (round % 2 == 0 ? 256 : bytes.size());
      damaged[place < 4 || place >= 8 ? place : 0] ^= 1 << (random_() % 8);
      try {
        const ColumnBlock block(damaged);
        std::vector<std::uint64_t> mask(MaskWords(column.size()), ~std::uint64_t{0});
        if (!block.TryKeepPossible({"a", "ab", "b"}, mask.data())) {
          block.integers().KeepBetween(5, std::int64_t{1} << 60, mask.data());
        }
        EXPECT_EQ(block.Gather(column.type(), std::vector<std::uint32_t>{0, 1499}).size(), 2);
        EXPECT_LE(block.CountPossible(block.Decode(column.type()).Slice(0, 9)), 9);
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ErrorCode::kDataLoss);
        ++refused;
      }
    }
    EXPECT_GT(refused, 0);
    EXPECT_THROW(ColumnBlock(std::string_view(bytes).substr(0, bytes.size() - 8)), Error);
  }
}

}  // namespace
}  // namespace orrery
