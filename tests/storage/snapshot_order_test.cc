#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "proto/types/value_text.h"
#include "storage/table/table_usage.h"
#include "tests/storage/shop.h"

namespace orrery::test {
namespace {

constexpr std::size_t kDayColumn = 1;

/// Rows for `rates (id*, day, price, name)`: a snapshot of some columns, or whole stated versions.
struct DatedLoad {
  std::string day;
  std::vector<std::size_t> columns;
  Rows rows;

  [[nodiscard]] bool is_snapshot() const { return std::ranges::count(columns, kDayColumn) == 0; }
};

void CreateRates(const Shop& shop) {
  const auto transaction = shop.Begin();
  transaction->CreateTable({.name = "rates",
                            .columns = {{"id", kBigIntType},
                                        {"day", kDateType},
                                        {"price", kBigIntType},
                                        {"name", kTextType}},
                            .primary_key = {0},
                            .time_key = kDayColumn});
  transaction->Commit();
}

void LoadRates(const Shop& shop, const DatedLoad& load) {
  WriteOptions options{.columns = load.columns};
  if (load.is_snapshot()) {
    options.as_of = ParseValue(load.day, kDateType);
  }
  shop.Load("rates", load.rows, options);
}

std::string DayNumbered(std::size_t number) {
  return fmt::format("2024-{:02}-{:02}", 1 + number / 28, 1 + number % 28);
}

DatedLoad RandomDatedLoad(std::mt19937& random, std::size_t day_count) {
  const std::vector<std::vector<std::size_t>> shapes = {
      {0, 2, 3}, {0, 2, 3}, {0, 2}, {0, 3}, {0, 1, 2, 3}};
  const std::size_t shape = random() % shapes.size();
  // Stated versions have days of their own, since on one day the order of arrival decides.
  DatedLoad load{DayNumbered(2 * (random() % day_count) + (shape + 1) / shapes.size()),
                 shapes[shape]};
  for (int id = 0; id < 6; ++id) {
    const Row whole = {std::to_string(id), load.day, random() % 4 == 0 ? "8" : "10",
                       random() % 4 == 0 ? "NULL" : "loaf"};
    if (random() % 4 != 0) {
      Row& row = load.rows.emplace_back();
      for (const std::size_t column : load.columns) {
        row.push_back(whole[column]);
      }
    }
  }
  return load;
}

/// What the loads leave if they come in order of time.
Rows HistoryInOrder(const std::vector<DatedLoad>& loads) {
  std::multimap<std::string, DatedLoad> by_day;
  for (const DatedLoad& load : loads) {
    by_day.emplace(load.day, load);
  }
  std::map<std::string, Rows> versions_by_key;
  for (const auto& [day, load] : by_day) {
    for (const Row& values : load.rows) {
      Rows& versions = versions_by_key[values[0]];
      Row row = versions.empty() ? Row(4, "NULL") : versions.back();
      for (std::size_t index = 0; index < values.size(); ++index) {
        row[load.columns[index]] = values[index];
      }
      row[kDayColumn] = load.day;
      if (!versions.empty() && versions.back()[kDayColumn] == load.day) {
        versions.pop_back();
      }
      if (!load.is_snapshot() || versions.empty() || versions.back()[2] != row[2] ||
          versions.back()[3] != row[3]) {
        versions.push_back(row);
      }
    }
  }
  Rows history;
  for (const auto& [key, versions] : versions_by_key) {
    history.insert(history.end(), versions.begin(), versions.end());
  }
  return history;
}

TEST(SnapshotOrderTest, AnyOrderOfArrivalGivesTheHistoryOfTheOrderOfTime) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Shop shop;
    CreateRates(shop);
    std::vector<DatedLoad> loads;
    for (int step = 0; step < 40; ++step) {
      if (random() % 10 == 0) {
        const std::string id = std::to_string(random() % 6);
        shop.Delete("rates", 0, id);
        for (DatedLoad& load : loads) {
          std::erase_if(load.rows, [&](const Row& row) { return row[0] == id; });
        }
      } else {
        LoadRates(shop, loads.emplace_back(RandomDatedLoad(random, seed % 2 == 0 ? 5 : 40)));
      }
      if (random() % 10 == 0) {
        shop.Restart();
      }
      ASSERT_EQ(shop.Read("rates"), HistoryInOrder(loads)) << "after step " << step;
    }
  }
}

TEST(SnapshotOrderTest, UnchangedSnapshotsTakeNextToNoRoom) {
  Shop shop;
  CreateRates(shop);
  DatedLoad all{DayNumbered(0), {0, 2, 3}};
  DatedLoad scattered = all;
  std::mt19937 random(1);
  for (int id = 0; id < 5000; ++id) {
    all.rows.push_back({std::to_string(id), "10", "loaf"});
    if (random() % 2 == 0) {
      scattered.rows.push_back(all.rows.back());
    }
  }
  const auto usage = [&] {
    return MeasureTable(
        *shop.database().snapshot()->FindTable(QualifiedName::InDefaultSchema("rates")));
  };
  LoadRates(shop, all);
  const TableUsage first = usage();
  constexpr std::size_t kDays = 100;
  for (std::size_t day = 1; day <= kDays; ++day) {
    scattered.day = DayNumbered(2 * day);
    LoadRates(shop, scattered);
  }
  EXPECT_LT(usage().disk_bytes, first.disk_bytes + kDays * 128);

  shop.Restart();
  const Row& key = scattered.rows.back();
  LoadRates(shop, {DayNumbered(51), {0, 2}, {{key[0], "8"}}});
  Rows history = shop.Read("rates");
  EXPECT_EQ(history.size(), all.rows.size() + 2);
  std::erase_if(history, [&](const Row& row) { return row[0] != key[0]; });
  EXPECT_EQ(history, (Rows{{key[0], DayNumbered(0), "10", "loaf"},
                           {key[0], DayNumbered(51), "8", "loaf"},
                           {key[0], DayNumbered(52), "10", "loaf"}}));
}

TEST(SnapshotOrderTest, SnapshotsInReverseReuseTheirRows) {
  const Shop shop;
  CreateRates(shop);
  for (std::size_t day = 20; day > 0; --day) {
    LoadRates(shop, {DayNumbered(day), {0, 2}, {{"1", "10"}}});
  }
  EXPECT_EQ(shop.Read("rates"), (Rows{{"1", DayNumbered(1), "10", "NULL"}}));
  EXPECT_EQ(shop.database()
                .snapshot()
                ->FindTable(QualifiedName::InDefaultSchema("rates"))
                ->dimension()
                .row_limit(),
            3);
}

}  // namespace
}  // namespace orrery::test
