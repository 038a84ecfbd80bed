#include <gtest/gtest.h>

#include <tuple>

#include "tests/storage/shop.h"

namespace orrery::test {
namespace {

constexpr int kTables = 100;

/// Adds a record for each table. False if the batch is known.
bool LoadAll(const Shop& shop, int batch) {
  const auto transaction = shop.Begin();
  if (!transaction->SetBatchId(std::to_string(batch), {{"public", "t0"}})) {
    return false;
  }
  for (int table = 0; table < kTables; ++table) {
    const std::string name = "t" + std::to_string(table);
    if (batch == 0) {
      transaction->CreateTable(
          {.name = name, .columns = {{"id", kBigIntType}}, .primary_key = {0}});
    }
    Write(*transaction, name, {{"1"}});
  }
  transaction->Commit();
  return true;
}

std::size_t FolderBytes(const Shop& shop) {
  return shop.database().Check(Cancellation()).byte_count;
}

auto Records(const Shop& shop) {
  std::vector<std::tuple<std::uint64_t, std::int64_t, std::string, std::string, std::uint64_t>> all;
  for (const LoadRecord& record : shop.database().loads()) {
    all.emplace_back(record.commit_number, record.committed_at, record.batch_id,
                     record.table_name.name, record.rows.unchanged);
  }
  return all;
}

TEST(LoadHistoryTest, StopsGrowingButKeepsBatchIds) {
  Shop shop;
  int batch = 0;
  const auto bytes_after = [&](int batches) {
    while (batch < batches) {
      EXPECT_TRUE(LoadAll(shop, batch++));
    }
    return FolderBytes(shop);
  };
  const std::size_t early = bytes_after(120);
  EXPECT_LT(bytes_after(180), early + early / 10);

  const auto records = Records(shop);
  ASSERT_EQ(records.size(), 10'000);
  shop.Restart();
  EXPECT_EQ(Records(shop), records);
  while (batch-- > 0) {
    EXPECT_FALSE(LoadAll(shop, batch));
  }
}

TEST(LoadHistoryTest, RemembersOnlyTheLatestBatchIds) {
  Shop shop({.batch_ids_per_table = 3});
  const auto is_new = [&](int batch) {
    return shop.Begin()->SetBatchId(std::to_string(batch), {{"public", "journal"}});
  };
  for (int batch = 0; batch < 10; ++batch) {
    const auto transaction = shop.Begin();
    ASSERT_TRUE(transaction->SetBatchId(std::to_string(batch), {{"public", "journal"}}));
    Write(*transaction, "journal", {{"1", "a"}});
    transaction->Commit();
  }
  for (int run = 0; run < 2; ++run, shop.Restart()) {
    EXPECT_TRUE(is_new(6));
    EXPECT_FALSE(is_new(7));
    EXPECT_FALSE(is_new(9));
  }
}

}  // namespace
}  // namespace orrery::test
