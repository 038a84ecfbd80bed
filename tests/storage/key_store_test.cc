#include "storage/keys/key_store.h"

#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <map>
#include <random>

#include "storage/keys/key_lease.h"

namespace orrery {
namespace {

constexpr std::size_t kPlentyOfBytes = std::size_t{1} << 30;

Column Integers(const std::vector<std::int64_t>& values) {
  Column column(kBigIntType);
  for (const std::int64_t value : values) {
    column.Append(value);
  }
  return column;
}

std::vector<Code> Intern(KeyStore& store, const Column& keys) {
  std::vector<Code> codes(keys.size());
  store.Intern({&keys, 1}, codes);
  return codes;
}

std::vector<Code> Find(const KeySpace& space, const Column& keys) {
  std::vector<Code> codes(keys.size());
  space.Find({&keys, 1}, codes);
  return codes;
}

TEST(KeyStoreTest, EvenlySpacedIntegersTakeNoMemory) {
  constexpr std::int64_t kLowest = std::numeric_limits<std::int64_t>::min();
  MemoryBudget memory(kPlentyOfBytes);
  KeyStore store(1, {kBigIntType}, memory);
  EXPECT_EQ(Intern(store, Integers({-10, 0, 10, 0, 20})), (std::vector<Code>{1, 2, 3, 2, 4}));
  EXPECT_EQ(memory.used_bytes(), 0);

  EXPECT_EQ(Intern(store, Integers({5, 30, kLowest})), (std::vector<Code>{5, 6, 7}));
  store.Publish(8);
  EXPECT_EQ(Find(store, Integers({20, 30, 40, -20, 5, 15, kLowest})),
            (std::vector<Code>{4, 6, 0, 0, 5, 0, 7}));
}

TEST(KeyStoreTest, EqualDoublesAreOneKey) {
  MemoryBudget memory(kPlentyOfBytes);
  KeyStore store(1, {kDoubleType}, memory);
  Column keys(kDoubleType);
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  for (const double key : {0.0, -0.0, kNan, -kNan}) {
    keys.Append(key);
  }
  keys.AppendNull();
  EXPECT_EQ(Intern(store, keys), (std::vector<Code>{1, 1, 2, 2, 0}));
}

TEST(KeyStoreTest, NumbersKeysAsAMapDoes) {
  MemoryBudget memory(kPlentyOfBytes);
  KeyStore store(1, {kTextType, kBigIntType}, memory);
  std::map<std::pair<std::string, std::int64_t>, Code> expected;
  std::mt19937 random(1);
  for (int batch = 0; batch < 20; ++batch) {
    std::vector<Column> keys = {Column(kTextType), Column(kBigIntType)};
    std::vector<Code> wanted;
    for (int row = 0; row < 1000; ++row) {
      std::string text(random() % 24, 'a');
      if (!text.empty()) {
        text[random() % text.size()] = static_cast<char>(random() % 3);
      }
      const auto number = static_cast<std::int64_t>(random() % 30);
      keys[0].Append<std::string_view>(text);
      keys[1].Append(number);
      wanted.push_back(expected.try_emplace({text, number}, expected.size() + 1).first->second);
    }
    std::vector<Code> codes(wanted.size());
    store.Intern(keys, codes);
    ASSERT_EQ(codes, wanted);
    const Column texts = store.Decode(codes, 0);
    ASSERT_TRUE(
        std::ranges::equal(texts.values<std::string_view>(), keys[0].values<std::string_view>()));
  }
}

TEST(KeyStoreTest, NumbersIntegersOfAnySpreadAsAMapDoes) {
  constexpr std::uint64_t kHighest = std::numeric_limits<std::int64_t>::max();
  std::mt19937_64 random(1);
  for (int round = 0; round < 60; ++round) {
    MemoryBudget memory(kPlentyOfBytes);
    KeyStore store(1, {kBigIntType}, memory);
    std::map<std::int64_t, Code> expected;
    const std::uint64_t origin =
        std::array<std::uint64_t, 3>{0, -500ULL, kHighest - 900}[round % 3];
    const std::uint64_t step =
        std::array<std::uint64_t, 5>{1, 7, 12, 1 << 30, 1ULL << 40}[round % 5];
    for (std::uint64_t batch = 0; batch < 8; ++batch) {
      std::vector<std::int64_t> keys;
      std::vector<Code> wanted;
      for (std::uint64_t row = 0; row < 300; ++row) {
        const std::uint64_t drifting = batch * 900 + row * 3;
        const std::array places = {random() % 2000, drifting, drifting + random() % 3, -drifting};
        // Now and then a key between the steps, or far away.
        const std::uint64_t stray = random() % 2000 == 0 ? random() >> (random() % 64) : 0;
        keys.push_back(static_cast<std::int64_t>(origin + places[round % 4] * step + stray));
        wanted.push_back(expected.try_emplace(keys.back(), expected.size() + 1).first->second);
      }
      const Code published = store.size();
      ASSERT_EQ(Intern(store, Integers(keys)), wanted);
      ASSERT_TRUE(std::ranges::equal(store.Decode(wanted, 0).values<std::int64_t>(), keys));
      for (std::size_t row = 0; row < keys.size(); ++row) {
        keys[row] ^= static_cast<std::int64_t>(row % 4 / 3);
        const auto found = expected.find(keys[row]);
        wanted[row] = found != expected.end() && found->second < published ? found->second : 0;
      }
      ASSERT_EQ(Find(store, Integers(keys)), wanted);
      store.Publish(store.draft_size());
    }
  }
}

TEST(KeyStoreTest, OnlyKeysThatNobodyElseKnowsAreRenumbered) {
  MemoryBudget memory(kPlentyOfBytes);
  const auto store = std::make_shared<KeyStore>(1, std::vector{kBigIntType}, memory);
  const KeyLease own({store, store});
  const std::vector<Code> order = {3, 1};
  Intern(*store, Integers({10, 20, 30}));
  {
    const KeyLease other({store});
    EXPECT_FALSE(store->TryRenumberDraft(order, 1));
  }
  EXPECT_TRUE(store->TryRenumberDraft(order, 1));
  EXPECT_EQ(Intern(*store, Integers({10, 20, 30})), (std::vector<Code>{2, 3, 1}));
  store->Publish(2);
  EXPECT_FALSE(store->TryRenumberDraft(order, 1));
}

TEST(KeyStoreTest, UncommittedKeysAreUnseenAndGoWithTheLastLease) {
  MemoryBudget memory(kPlentyOfBytes);
  const auto store = std::make_shared<KeyStore>(1, std::vector{kBigIntType}, memory);
  {
    const KeyLease outer({store});
    {
      const KeyLease inner({store});
      Intern(*store, Integers({1, 2, 3, 90, 70, 80}));
      store->Publish(3);
    }
    EXPECT_EQ(Find(*store, Integers({2, 3, 90})), (std::vector<Code>{2, 0, 0}));
    EXPECT_EQ(store->draft_size(), 7);
    store->Publish(5);
  }
  EXPECT_EQ(Intern(*store, Integers({80, 90, 3})), (std::vector<Code>{5, 4, 3}));
}

}  // namespace
}  // namespace orrery
