#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "engine/aggregates/sets/digit_sets.h"
#include "engine/scan/aggregates/digit_pairs.h"
#include "engine/scan/filters/position_set.h"
#include "engine/scan/groups/key_numbers.h"

namespace orrery::scan {
namespace {

constexpr std::size_t kPlenty = 1 << 30;

std::set<std::uint32_t> Members(const DigitSets& sets, std::uint32_t slot, std::uint32_t radix) {
  std::set<std::uint32_t> members(sets.list(slot).begin(), sets.list(slot).end());
  for (std::uint32_t digit = 0; sets.bitmap(slot) != nullptr && digit < radix; ++digit) {
    if (TestBit(sets.bitmap(slot), digit)) {
      members.insert(digit);
    }
  }
  return members;
}

TEST(DigitSets, HoldTheSameDigitsAsListsAndAsBitmaps) {
  constexpr std::uint32_t kRadix = 50'000;
  constexpr std::uint32_t kSlots = 12;
  MemoryBudget memory(kPlenty);
  std::mt19937 random(3);
  DigitSets sets(kRadix, memory);
  sets.GrowTo(kSlots);
  std::vector<std::set<std::uint32_t>> expected(kSlots);
  for (int round = 0; round < 300; ++round) {
    const std::uint32_t slot = random() % kSlots;
    std::vector<std::uint32_t> digits(1 + random() % 200);
    std::ranges::generate(digits, [&] { return random() % (2U << slot) * 12; });
    expected[slot].insert(digits.begin(), digits.end());
    if (round % 2 == 0) {
      sets.Insert(slot, digits);
    } else {
      sets.Insert(std::vector(digits.size(), slot), digits);
    }
  }
  for (std::uint32_t slot = 0; slot < kSlots; ++slot) {
    EXPECT_EQ(Members(sets, slot, kRadix), expected[slot]);
  }
  EXPECT_NE(sets.bitmap(kSlots - 1), nullptr);
}

TEST(DigitSets, ManySmallGroupsCostNoBitmaps) {
  constexpr std::uint32_t kGroups = 100'000;
  MemoryBudget memory(kPlenty);
  DigitSets sets(1'000'000, memory);
  sets.GrowTo(kGroups);
  for (std::uint32_t slot = 0; slot < kGroups; ++slot) {
    sets.Insert(slot, std::vector{slot, slot + 1, slot * 7});
  }
  EXPECT_LT(memory.used_bytes(), kGroups * 64);
}

TEST(DigitPairs, CountDistinctDigitsOfEachSlot) {
  constexpr std::uint32_t kSlots = 3000;
  constexpr std::uint32_t kRadix = 1024;
  constexpr std::uint32_t kSkipped = 5;
  MemoryBudget memory(kPlenty);
  Scheduler scheduler(3);
  const Cancellation cancellation;
  const TaskContext context{scheduler, memory, cancellation};
  ASSERT_TRUE(DigitPairs::CanTake(kSlots, kRadix, 100'000, context));
  EXPECT_FALSE(DigitPairs::CanTake(kSlots, 1 << 30, 100'000, context));
  EXPECT_FALSE(DigitPairs::CanTake(kSlots, kRadix, kPlenty, context));

  DigitPairs pairs(kSlots, kRadix, context);
  std::vector<std::set<std::uint32_t>> expected(kSlots);
  std::mt19937 random(4);
  for (std::size_t round = 0; round < 50; ++round) {
    std::vector<std::uint32_t> slots(2000);
    std::vector<std::uint32_t> digits(slots.size());
    for (std::size_t row = 0; row < slots.size(); ++row) {
      slots[row] = row % 2 == 0 ? kSlots - 1 : random() % kSlots;
      digits[row] = random() % kRadix;
      expected[slots[row]].insert(digits[row]);
    }
    pairs.Add(round % 2, slots, digits);
  }
  pairs.Count(kSkipped);
  for (std::uint32_t slot = 0; slot < kSlots; ++slot) {
    EXPECT_EQ(pairs.count(slot), expected[slot].size() - expected[slot].count(kSkipped));
  }
}

TEST(KeyNumbers, NumbersKeysInOrderOfArrival) {
  MemoryBudget memory(kPlenty);
  std::mt19937_64 random(5);
  KeyNumbers table(memory);
  std::map<std::uint64_t, std::uint32_t> expected;
  for (int round = 0; round < 40; ++round) {
    std::vector<std::uint64_t> keys(1 + random() % 500);
    std::ranges::generate(keys, [&] { return random() % 3000 << (round % 3 * 25); });
    std::vector<std::uint32_t> numbers(keys.size());
    table.Insert(keys, numbers.data());
    for (std::size_t row = 0; row < keys.size(); ++row) {
      ASSERT_EQ(numbers[row], expected.emplace(keys[row], expected.size()).first->second);
      ASSERT_EQ(table.keys()[numbers[row]], keys[row]);
    }
  }
}

TEST(PositionSet, CountsAnyRange) {
  MemoryBudget memory(kPlenty);
  PositionSet set(400, memory);
  set.Add(std::vector<std::uint32_t>{3, 63, 64});
  set.AddRange(100, 200);
  set.Seal();
  EXPECT_EQ(set.count(), 203);
  EXPECT_EQ(set.Count(4, 60), 1);
  EXPECT_EQ(set.Count(64, 37), 2);
  EXPECT_EQ(set.Count(299, 101), 1);
  EXPECT_EQ(set.spans().size(), 3);
}

TEST(PositionSet, SpansSetLongRunsApartFromScatteredPositions) {
  MemoryBudget memory(kPlenty);
  PositionSet set(100'000, memory);
  set.AddRange(1001, 20'000);
  set.AddRange(50'000, 3);
  RowMask scattered(2000);
  for (std::size_t row = 0; row < scattered.size(); ++row) {
    scattered.ClearIf(row, row % 3 != 1);
  }
  set.AddMask(97'999, scattered);
  set.Seal();
  std::vector<std::uint32_t> ends;
  for (const auto [first, last] : set.spans()) {
    ends.insert(ends.end(), {first, last});
  }
  EXPECT_EQ(ends, (std::vector<std::uint32_t>{1001, 21'000, 50'000, 50'002, 98'000, 99'998}));
  EXPECT_EQ(set.count(), 20'003 + scattered.Count());
}

}  // namespace
}  // namespace orrery::scan
