#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include "engine/scan/rows/row_mask.h"
#include "storage/encoding/bit_packing.h"
#include "tests/encoding/simd_targets.h"

namespace orrery::scan {
namespace {

class PackedTest : public SimdTest {
 protected:
  void Fill(std::size_t count, unsigned width) {
    greatest_ = (std::uint64_t{1} << width) - 1;
    numbers_.assign(count + 64, 0);
    std::generate_n(numbers_.begin(), count, [&] { return Number(); });
    words_.assign(PackedWords(count, width), 0);
    Pack(numbers_.data(), count, width, words_.data());
  }

  /// Often at either end of the width.
  std::uint32_t Number() {
    const std::uint64_t kind = random_() % 8;
    return kind < 2 ? kind * greatest_ : random_() & greatest_;
  }

  /// Keeps about one row in `rarity`.
  std::vector<std::uint32_t> Thin(RowMask& mask, std::size_t rarity) {
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < mask.size(); ++row) {
      const bool is_kept = random_() % rarity == 0;
      mask.ClearIf(row, !is_kept);
      rows.insert(rows.end(), is_kept ? 1 : 0, row);
    }
    return rows;
  }

  static std::vector<std::uint32_t> RowsIn(const RowMask& mask) {
    std::vector<std::uint32_t> rows(mask.size() + 64);
    Compact(nullptr, mask.size(), mask.words(), rows.data());
    rows.resize(mask.Count());
    return rows;
  }

  std::mt19937_64 random_{11};
  std::uint32_t greatest_ = 0;
  std::vector<std::uint32_t> numbers_;
  std::vector<std::uint32_t> words_;
};

TEST_P(PackedTest, KeepsNumbersInRanges) {
  for (const unsigned width : {0, 1, 1, 1, 2, 3, 7, 13, 16, 21, 31, 32}) {
    for (const std::size_t count : {1, 33, 1000, 2048}) {
      Fill(count, width);
      std::vector<NumberRange> ranges;
      while (ranges.size() <= kMaxRanges) {
        RowMask packed(count);
        std::vector<std::uint32_t> expected = Thin(packed, 2);
        RowMask plain = packed;
        std::erase_if(expected, [&](std::uint32_t row) {
          return std::ranges::none_of(ranges, [&](NumberRange range) {
            return numbers_[row] >= range.low && numbers_[row] <= range.high;
          });
        });
        KeepPackedInRanges(words_.data(), width, count, ranges, packed.words());
        KeepInRanges(numbers_.data(), count, ranges, plain.words());
        ASSERT_EQ(RowsIn(packed), expected) << width << " bits, " << ranges.size() << " ranges";
        ASSERT_EQ(RowsIn(plain), expected) << width << " bits, " << ranges.size() << " ranges";
        const std::uint64_t low = Number();
        const std::uint64_t high = std::min<std::uint64_t>(low + Number() / 9, ~0U);
        ranges.push_back({static_cast<std::uint32_t>(low), static_cast<std::uint32_t>(high)});
      }
    }
  }
}

TEST_P(PackedTest, GathersAndCompactsAtEveryDensity) {
  for (const unsigned width : {1, 5, 16, 23, 32}) {
    for (const std::size_t count : {70, 5001, 16384}) {
      for (const std::size_t rarity : {1, 2, 9, 14, 40, 90, 300, 20000}) {
        Fill(count, width);
        RowMask mask(count);
        const std::vector<std::uint32_t> rows = Thin(mask, rarity);
        ASSERT_EQ(RowsIn(mask), rows);
        std::vector<std::uint32_t> gathered(rows.size());
        GatherPacked(words_.data(), width, rows.data(), rows.size(), 3, 5, gathered.data());
        std::vector<std::uint32_t> unpacked(rows.size() + 1, 9);
        UnpackMarked(words_.data(), width, count, mask.words(), rows.size(), 3, 5, unpacked.data());
        ASSERT_EQ(unpacked.back(), 9);
        unpacked.pop_back();
        ASSERT_EQ(unpacked, gathered);
        std::vector<std::uint32_t> compacted = numbers_;
        Compact(compacted.data(), count, mask.words(), compacted.data());
        for (std::size_t index = 0; index < rows.size(); ++index) {
          ASSERT_EQ(gathered[index], numbers_[rows[index]] * 3 + 5);
          ASSERT_EQ(compacted[index], numbers_[rows[index]]);
        }
      }
    }
  }
}

TEST_P(PackedTest, RunningTotalsWrapAround) {
  for (const std::size_t count : {0, 1, 15, 16, 17, 1000}) {
    Fill(count, 32);
    std::vector<std::uint32_t> expected = numbers_;
    std::inclusive_scan(numbers_.begin(), numbers_.begin() + count, expected.begin(), std::plus(),
                        7U);
    RunningTotals(numbers_.data(), count, 7, numbers_.data());
    EXPECT_EQ(numbers_, expected);
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, PackedTest, testing::ValuesIn(SupportedTargets()));

}  // namespace
}  // namespace orrery::scan
