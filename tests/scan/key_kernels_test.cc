#include "engine/execution/key_kernels.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "tests/encoding/simd_targets.h"

namespace orrery {
namespace {

class KeyKernelTest : public SimdTest {
 protected:
  using Words = std::vector<std::uint64_t>;

  Words RandomWords(std::size_t count, std::uint64_t below) {
    Words words(count);
    std::ranges::generate(words, [&] { return random_() % below; });
    return words;
  }

  static Words SetOf(const Words& words, int shift) {
    Words set(64);
    for (const std::uint64_t word : words) {
      set[word >> shift] |= BitsOfWord(word, shift);
    }
    return set;
  }

  std::mt19937_64 random_{7};
};

TEST_P(KeyKernelTest, AKeyWithAValueOutOfBoundsOrNullIsOutside) {
  constexpr std::size_t kCount = 203;
  std::vector<std::int64_t> highs(kCount);
  std::vector<std::int64_t> lows(kCount);
  std::vector<std::uint8_t> nulls(kCount);
  Words expected;
  for (std::size_t row = 0; row < kCount; ++row) {
    const std::int64_t high = highs[row] = static_cast<std::int64_t>(random_() % 9) - 4;
    const std::int64_t low = lows[row] = static_cast<std::int64_t>(random_() % 12);
    nulls[row] = random_() % 5 == 0 ? 1 : 0;
    const bool is_inside = high >= -3 && high <= 3 && low >= 1 && low <= 10 && nulls[row] == 0;
    expected.push_back(Scramble(is_inside ? (high + 3) * 10 + low - 1 : 70));
  }

  Words words(kCount);
  SetKeyDigits(highs.data(), {-3, 7, 70}, words);
  AppendKeyDigits(lows.data(), {1, 10, 70}, words);
  ReplaceFlagged(nulls.data(), 70, words);
  ScrambleAll(words);

  EXPECT_EQ(words, expected);
}

TEST_P(KeyKernelTest, KeepsTheWordsThatHaveTheirBits) {
  for (const int shift : {kBitmapShift, 58}) {
    for (const std::size_t count : {1, 64, 65, 512, 1111}) {
      const Words words = RandomWords(count, shift == kBitmapShift ? 4096 : ~std::uint64_t{0});
      const Words set = SetOf({words.begin(), words.begin() + std::ssize(words) / 3}, shift);
      Words mask = RandomWords((count + 63) / 64, ~std::uint64_t{0});
      Words expected(mask.size());
      for (std::size_t row = 0; row < count; ++row) {
        if ((~set[words[row] >> shift] & BitsOfWord(words[row], shift)) == 0) {
          expected[row / 64] |= mask[row / 64] & std::uint64_t{1} << row % 64;
        }
      }

      KeepWordsInSet(words, set.data(), shift, mask.data());

      EXPECT_EQ(mask, expected) << count << " words, shift " << shift;
    }
  }
}

TEST_P(KeyKernelTest, ARankCountsTheSmallerWords) {
  Words words = RandomWords(900, 4096);
  const Words bitmap = SetOf(words, kBitmapShift);
  const std::set<std::uint64_t> distinct(words.begin(), words.end());
  Words expected;
  for (const std::uint64_t word : words) {
    expected.push_back(std::distance(distinct.begin(), distinct.find(word)));
  }
  std::vector<std::uint32_t> ranks(bitmap.size());
  std::vector<std::uint32_t> rows(words.size());
  std::iota(rows.begin(), rows.end(), 0);

  EXPECT_EQ(RankBits(bitmap, ranks.data()), distinct.size());
  RankWords(bitmap.data(), ranks.data(), rows, words.data());

  EXPECT_EQ(words, expected);
}

INSTANTIATE_TEST_SUITE_P(Targets, KeyKernelTest, testing::ValuesIn(SupportedTargets()));

}  // namespace
}  // namespace orrery
