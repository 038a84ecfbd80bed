#include "engine/scan/kernels.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "engine/scan/rows/row_mask.h"
#include "tests/encoding/simd_targets.h"

namespace orrery::scan {
namespace {

using Numbers = std::vector<std::uint32_t>;
using Integers = std::vector<std::int64_t>;

constexpr std::size_t kOverrun = 64;

class KernelTest : public SimdTest {
 protected:
  static std::vector<std::size_t> Sizes() { return {1, 15, 63, 64, 65, 1000, 2049}; }

  template <typename T>
  std::vector<T> Random(std::size_t size, std::uint64_t below, std::int64_t shift = 0) {
    std::vector<T> values(size + kOverrun);
    std::ranges::generate(values, [&] { return static_cast<T>(random_() % below + shift); });
    return values;
  }

  /// Checks that `keep` leaves, of random rows, just those that pass.
  template <typename Keep, typename Passes>
  void ExpectKept(std::size_t size, Keep keep, Passes passes) {
    RowMask mask(size);
    Numbers expected;
    for (std::uint32_t row = 0; row < size; ++row) {
      const bool is_dropped = random_() % 4 == 0;
      mask.ClearIf(row, is_dropped);
      if (!is_dropped && passes(row)) {
        expected.push_back(row);
      }
    }
    keep(mask.words());
    Numbers rows(size + kOverrun);
    Compact(nullptr, size, mask.words(), rows.data());
    rows.resize(mask.Count());
    EXPECT_EQ(rows, expected) << size << " rows";
  }

  std::mt19937_64 random_{7};
};

TEST_P(KernelTest, KeepsPositionsInASet) {
  for (const std::size_t size : Sizes()) {
    for (const std::size_t set_size : {1, 32, 33, 64, 500, 512, 513, 1024, 1025, 5000}) {
      const auto set = Random<std::uint64_t>(set_size / 64 + 1, ~std::uint64_t{0});
      const auto positions = Random<std::uint32_t>(size, set_size);
      ExpectKept(
          size, [&](auto* mask) { KeepInSet(positions.data(), size, set.data(), set_size, mask); },
          [&](auto row) { return (set[positions[row] / 64] >> positions[row] % 64 & 1) != 0; });
    }
  }
}

TEST_P(KernelTest, KeepsValuesInARangeAndNoNulls) {
  for (const std::size_t size : Sizes()) {
    const auto values = Random<std::int64_t>(size, 20, -10);
    const auto nulls = Random<std::uint8_t>(size, 2);
    ExpectKept(
        size,
        [&](auto* mask) { KeepValuesBetween(values.data(), nulls.data(), size, -3, 4, mask); },
        [&](auto row) { return nulls[row] == 0 && values[row] >= -3 && values[row] <= 4; });
  }
}

TEST_P(KernelTest, CarriesBitsBetweenABlockAndItsKeptRows) {
  for (const std::size_t size : Sizes()) {
    const auto marks = Random<std::uint64_t>(size / 64, ~std::uint64_t{0});
    const auto is_marked = [&](std::size_t row) { return (marks[row / 64] >> row % 64 & 1) != 0; };
    RowMask outer(size);
    Numbers rows;
    for (std::size_t row = 0; row < size; ++row) {
      const bool is_dropped = row % 300 > 130 && random_() % 3 != 0;
      outer.ClearIf(row, is_dropped);
      rows.insert(rows.end(), is_dropped ? 0 : 1, row);
    }
    ExpectKept(
        rows.size(),
        [&](auto* mask) { KeepMarkedAmong(marks.data(), outer.words(), outer.word_count(), mask); },
        [&](auto row) { return is_marked(rows[row]); });

    KeepAmong(marks.data(), outer.word_count(), outer.words());
    for (std::size_t place = 0; place < rows.size(); ++place) {
      ASSERT_EQ(outer.words()[rows[place] / 64] >> rows[place] % 64 & 1, is_marked(place));
    }
  }
}

TEST_P(KernelTest, CountsStepsOnlyOfValuesInTheProgression) {
  for (const std::int64_t step : {1, 2, 3, 12, 13, 64}) {
    const Progression progression{-100, static_cast<std::uint64_t>(step), 9};
    Integers values = Random<std::int64_t>(3000, 900, -200);
    values.insert(values.end(), {INT64_MIN, INT64_MAX});
    Numbers expected;
    for (const std::int64_t value : values) {
      const bool is_in = value >= -100 && value < -100 + 9 * step && (value + 100) % step == 0;
      expected.push_back(is_in ? 5 + (value + 100) / step : 1);
    }
    Numbers numbers(values.size(), 1);
    CountSteps(values.data(), values.size(), progression, 5, numbers.data());
    EXPECT_EQ(numbers, expected) << "step " << step;
  }
}

TEST_P(KernelTest, CompactsInPlace) {
  for (const std::size_t size : Sizes()) {
    auto numbers = Random<std::uint32_t>(size, 1000);
    RowMask mask(size);
    Numbers expected;
    for (std::size_t row = 0; row < size; ++row) {
      mask.ClearIf(row, numbers[row] % 3 == 0);
      expected.insert(expected.end(), numbers[row] % 3 == 0 ? 0 : 1, numbers[row]);
    }
    Compact(numbers.data(), size, mask.words(), numbers.data());
    numbers.resize(expected.size());
    EXPECT_EQ(numbers, expected);
  }
}

TEST_P(KernelTest, ExpandsShortAndLongRuns) {
  const auto values = Random<std::uint32_t>(200, 1000);
  Numbers ends;
  Numbers expected;
  for (std::size_t run = 0; run < 200; ++run) {
    expected.insert(expected.end(), 1 + random_() % (run % 5 == 0 ? 100 : 5), values[run] + 9);
    ends.push_back(expected.size());
  }
  Numbers rows(expected.size() + kOverrun);
  ExpandRuns(values.data(), ends.data(), ends.size(), 9, rows.data());
  rows.resize(expected.size());
  EXPECT_EQ(rows, expected);

  Numbers lengths(ends.size());
  std::adjacent_difference(ends.begin(), ends.end(), lengths.begin());
  EXPECT_EQ(LongestRun(ends.data(), ends.size()), std::ranges::max(lengths));
  EXPECT_EQ(LongestRun(ends.data(), 1), ends[0]);
}

TEST_P(KernelTest, BucketsAreExactAtTheirEdges) {
  for (const std::int64_t width : {1LL, 3LL, 1'000'000LL, 86'400'000'000LL}) {
    const std::int64_t origin = -7 * width;
    Integers values;
    Numbers expected;
    for (const std::uint32_t bucket : Random<std::uint32_t>(300, 100'000'000, 1)) {
      values.insert(values.end(), {origin + (bucket - 1) * width, origin + bucket * width - 1});
      expected.insert(expected.end(), 2, bucket);
    }
    Numbers buckets(values.size());
    Bucket(values.data(), values.size(), origin, width, buckets.data());
    EXPECT_EQ(buckets, expected) << "width " << width;
  }
}

TEST_P(KernelTest, ArithmeticAgreesWithPlainLoops) {
  for (const std::size_t size : Sizes()) {
    auto narrow = Random<std::int32_t>(size, 4'000'000'000, -2'000'000'000);
    auto small = Random<std::int32_t>(size, 2000, -1000);
    const auto nulls = Random<std::uint64_t>(size / 64, ~std::uint64_t{0});
    Integers expected(size);
    for (std::size_t row = 0; row < size; ++row) {
      const std::int64_t value =
          (std::int64_t{narrow[row]} * small[row] - (7 - 3 * small[row])) * 5;
      expected[row] = (nulls[row / 64] >> row % 64 & 1) != 0 ? -8 : value + 1;
    }
    EXPECT_EQ(Sum(narrow.data(), size),
              std::accumulate(narrow.begin(), narrow.end() - kOverrun, std::int64_t{0}));
    Integers left(size + kOverrun);
    Integers difference(size);
    std::vector<std::int32_t> scaled(size);
    Combine(ArithmeticOp::kMultiply, {narrow.data(), true}, {small.data(), true}, size,
            {left.data()});
    Scale({small.data(), true}, size, -3, 7, {scaled.data(), true});
    Combine(ArithmeticOp::kSubtract, {left.data()}, {scaled.data(), true}, size,
            {difference.data()});
    Scale({difference.data()}, size, 5, 1, {left.data()});
    SetMarked(nulls.data(), size, -8, {left.data()});
    left.resize(size);
    EXPECT_EQ(left, expected);
    EXPECT_EQ(Sum(left.data(), size), std::accumulate(left.begin(), left.end(), std::int64_t{0}));
    std::int64_t min = left[0];
    std::int64_t max = left[0];
    FindBounds(left.data(), size, min, max);
    EXPECT_EQ(min, std::ranges::min(left));
    EXPECT_EQ(max, std::ranges::max(left));
  }
}

TEST_P(KernelTest, CollapsesRunsThatExpandAgain) {
  for (const std::size_t size : Sizes()) {
    for (const std::size_t values : {1, 3, 50, 5000}) {
      Numbers numbers = Random<std::uint32_t>(size, values);
      std::sort(numbers.begin(), numbers.begin() + std::ssize(numbers) / 2);
      const Numbers original(numbers.begin(), numbers.end() - kOverrun);
      Numbers expected;
      std::ranges::unique_copy(original, std::back_inserter(expected));

      Numbers ends(size);
      numbers.resize(CollapseRuns(numbers.data(), size, ends.data()));
      EXPECT_EQ(numbers, expected);
      Numbers expanded(size + kOverrun);
      ExpandRuns(numbers.data(), ends.data(), numbers.size(), 0, expanded.data());
      expanded.resize(size);
      EXPECT_EQ(expanded, original);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, KernelTest, testing::ValuesIn(SupportedTargets()));

}  // namespace
}  // namespace orrery::scan
