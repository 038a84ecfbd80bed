#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "proto/types/value_text.h"
#include "storage/table/table_usage.h"
#include "tests/storage/shop.h"

namespace orrery::test {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

Rows MakeRows(std::size_t count, const std::function<Row(const std::string& number)>& make) {
  Rows rows;
  for (std::size_t number = 0; number < count; ++number) {
    rows.push_back(make(std::to_string(number)));
  }
  return rows;
}

void WriteInBatches(Transaction& transaction, const std::string& table, const Rows& rows) {
  for (std::size_t first = 0; first < rows.size(); first += 3000) {
    Write(transaction, table,
          {rows.begin() + first, rows.begin() + std::min(rows.size(), first + 3000)});
  }
}

TEST(LoadTest, ARefreshReportsEachCountAndKeepsOrdinals) {
  const Shop shop;
  shop.Load("customers", {{"5", "a", "NaN"}, {"3", "NULL", "2.5"}, {"9", "a", "NULL"}});
  const TableReport report =
      shop.Load("customers", {{"4", "b", "0.5"}, {"3", "NULL", "NULL"}, {"5", "a", "NaN"}});

  EXPECT_EQ((std::vector{report.rows.inserted, report.rows.updated, report.rows.unchanged,
                         report.rows.kept}),
            (std::vector<std::uint64_t>{1, 1, 1, 1}));
  EXPECT_EQ(report.unknown_keys.at(0).row_count, 2);
  EXPECT_EQ(ReadRowsById(*shop.database().snapshot(), "customers"),
            (std::map<std::int64_t, Row>{{1, {"5", "a", "NaN"}},
                                         {2, {"3", "NULL", "NULL"}},
                                         {3, {"9", "a", "NULL"}},
                                         {4, {"4", "b", "0.5"}}}));
}

TEST(LoadTest, ASnapshotAddsVersionsOnlyForChanges) {
  const Shop shop;
  const auto snapshot = [](std::string_view day) {
    return WriteOptions{.columns = {0, 2}, .as_of = ParseValue(day, kDateType)};
  };
  shop.Load("products", {{"1", "NULL"}, {"2", "4.00"}}, snapshot("2020-01-01"));

  const Rows later = {{"1", "NULL"}, {"2", "5.00"}, {"3", "6.00"}};
  EXPECT_EQ(shop.Load("products", later, snapshot("2020-05-01")).rows.versions, 2);
  EXPECT_EQ(shop.Read("products"), (Rows{{"1", "2020-01-01", "NULL"},
                                         {"2", "2020-01-01", "4.00"},
                                         {"2", "2020-05-01", "5.00"},
                                         {"3", "2020-05-01", "6.00"}}));
}

TEST(LoadTest, UnknownKeysAreCountedOrRefused) {
  const Shop shop;
  shop.Load("orders", {{"1", "NULL", "a"}});
  shop.Load("offices", {{"north", "1", "a"}});
  const Rows visits = {{"a", "NULL", "NULL", "north", "1"},
                       {"b", "NULL", "NULL", "north", "2"},
                       {"c", "NULL", "NULL", "NULL", "2"}};
  const Rows journal = {{"1", "a"}, {"8", "b"}, {"NULL", "c"}, {"8", "d"}};

  ExpectError(ErrorCode::kConstraint, "(region, id)=(north, 2)",
              [&] { shop.Load("visits", visits, {.strict = true}); });
  ExpectError(ErrorCode::kConstraint, "(order)=(8)",
              [&] { shop.Load("journal", journal, {.strict = true}); });
  EXPECT_EQ(shop.Load("visits", visits).unknown_keys.at(0).row_count, 1);
  EXPECT_EQ(shop.Load("journal", journal).unknown_keys.at(0).row_count, 2);
  EXPECT_EQ(shop.Read("journal").size(), 4);
}

// A load with more rows than its target holds the target's keys, and a smaller one sorts its own.
TEST(LoadTest, LoadsOfAnySizeCountTheSameUnknownKeys) {
  const Shop shop;
  for (const int first : {0, 1}) {
    Rows orders;
    for (int id = first; id < 60; id += 3) {
      orders.push_back({std::to_string(id), "NULL", id % 5 == 0 ? "gone" : "kept"});
    }
    shop.Load("orders", orders);
  }
  shop.Delete("orders", 2, "gone");
  for (const int row_count : {10, 200}) {
    Rows journal;
    std::uint64_t unknown = 0;
    for (int row = 0; row < row_count; ++row) {
      const int id = row * 37 % 70;
      journal.push_back({row % 9 == 1 ? "NULL" : std::to_string(id), "a"});
      unknown += row % 9 != 1 && (id >= 60 || id % 3 == 2 || id % 5 == 0) ? 1 : 0;
    }
    const UnknownKeys reported = shop.Load("journal", journal).unknown_keys.at(0);
    EXPECT_EQ(reported.row_count, unknown);
    EXPECT_EQ(reported.example, "0");
  }
}

TEST(LoadTest, ABatchIdIsTakenOnceAcrossRestarts) {
  Shop shop;
  const auto load = [&] {
    auto transaction = shop.Begin();
    transaction->SetBatchId("monday", {{"public", "journal"}});
    Write(*transaction, "journal", {{"1", "a"}});
    return transaction;
  };
  auto rival = load();
  EXPECT_FALSE(load()->Commit().repeated_batch);
  EXPECT_TRUE(rival->Commit().repeated_batch);
  rival.reset();
  shop.Restart();

  EXPECT_TRUE(load()->Commit().repeated_batch);
  EXPECT_EQ(shop.Read("journal").size(), 1);
  EXPECT_EQ(shop.database().loads().at(0).batch_id, "monday");
}

TEST(LoadTest, LoadsLargerThanMemoryAreSortedAndMerged) {
  Shop shop({.block_rows = 256, .memory_bytes = 3 * kMebibyte});
  Contents wanted;
  wanted["orders"] = MakeRows(24'000, [](const std::string& id) {
    return Row{id, id.substr(0, 2), std::string(100, 'x') + id};
  });
  wanted["remarks"] =
      MakeRows(24'000, [](const std::string& id) { return Row{id.substr(0, 4), id}; });
  wanted["accounts"] = MakeRows(12'000, [](const std::string& id) {
    return Row{"account " + id, std::string("2024-01-1") + id.back(), id};
  });
  std::mt19937 random(1);
  {
    const auto transaction = shop.Begin();
    for (auto& [table, rows] : wanted) {
      std::ranges::shuffle(rows, random);
      WriteInBatches(*transaction, table, rows);
      std::ranges::sort(rows);
    }
    transaction->Commit();
  }
  shop.Load("orders", {wanted["orders"].begin(), wanted["orders"].begin() + 500});
  shop.Compact();
  shop.Restart();

  for (const auto& [table, rows] : wanted) {
    EXPECT_TRUE(shop.Read(table) == rows) << table;
    EXPECT_EQ(shop.SegmentCount(table), 1) << table;
  }
}

TEST(LoadTest, TooManyUnknownKeysFailTheLoadAndFreeTheirMemory) {
  const Shop shop({.block_rows = 256, .memory_bytes = 2 * kMebibyte});
  const std::size_t used_before = shop.memory().used_bytes();
  ExpectError(ErrorCode::kResourceExhausted, "\"region, id\"", [&] {
    WriteInBatches(*shop.Begin(), "visits", MakeRows(50'000, [](const std::string& id) {
      return Row{"NULL", "NULL", "NULL", id, "1"};
    }));
  });
  EXPECT_EQ(shop.memory().used_bytes(), used_before);
}

TEST(LoadTest, ASmallChangeToALargeTableCostsLittle) {
  const Shop shop({.block_rows = 1024});
  for (const std::string table : {"customers", "orders"}) {
    shop.Load(table, MakeRows(60'000, [](const std::string& id) { return Row{id, "1", id}; }));
    const auto before = shop.database().snapshot();
    const std::size_t used_before = shop.memory().used_bytes();
    const std::size_t written_before = shop.folder().bytes_written();

    EXPECT_EQ(shop.Load(table, {{"30000", "1", "0.5"}}).rows.updated, 1);
    EXPECT_LT(shop.memory().used_bytes() - used_before, 64 * 1024) << table;
    EXPECT_LT(shop.folder().bytes_written() - written_before, 16 * 1024) << table;
  }
}

TEST(LoadTest, ManyRefreshesOfADimensionDoNotFillTheDisk) {
  Shop shop;
  const auto disk_bytes = [&] {
    return MeasureTable(
               *shop.database().snapshot()->FindTable(QualifiedName::InDefaultSchema("customers")))
        .disk_bytes;
  };
  Rows rows;
  std::uint64_t first_bytes = 0;
  for (int day = 0; day < 20; ++day) {
    rows = MakeRows(
        2000, [&](const std::string& id) { return Row{id, "a", std::to_string(day) + ".5"}; });
    shop.Load("customers", rows);
    first_bytes = day == 0 ? disk_bytes() : first_bytes;
    EXPECT_LE(disk_bytes(), 3 * first_bytes);
  }
  shop.Restart();
  std::ranges::sort(rows);
  EXPECT_TRUE(shop.Read("customers") == rows);
}

}  // namespace
}  // namespace orrery::test
