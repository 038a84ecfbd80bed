#include "tests/server/soak/shop.h"

#include <fmt/core.h>

#include <functional>
#include <string>

#include "client/library/aggregate_builder.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

constexpr std::int64_t kProducts = 1000;
constexpr std::int64_t kCategories = 8;
constexpr std::int64_t kDays = 50;
/// Each day, each product sells once in each quantity from 1 to this.
constexpr std::int64_t kQuantities = 10;
constexpr std::int64_t kDayRows = kProducts * kQuantities;
constexpr std::int64_t kProductDayUnits = kQuantities * (kQuantities + 1) / 2;

Column Numbers(std::int64_t count, const std::function<std::int64_t(std::int64_t)>& value) {
  Column column(kBigIntType);
  for (std::int64_t row = 0; row < count; ++row) {
    column.Append(value(row));
  }
  return column;
}

std::int64_t Number(const Batch& batch, std::size_t row, std::size_t column) {
  return std::stoll(ValueText(batch.columns.at(column).ValueAt(row)));
}

void CheckLedger(const Client& client, const CallOptions& options) {
  const auto results = client.ExecuteBatch({AggregateBuilder("sales").Max("day").Count().Build(),
                                            SqlQuery{"SELECT max(day) FROM ledger"}},
                                           options);
  Require(Number(results[0].rows, 0, 0) == Number(results[1].rows, 0, 0),
          "the sales and the ledger end on the same day");
  Require(Number(results[0].rows, 0, 1) == kDays * kDayRows, "the sales have a fixed size");
}

void CheckListing(const Client& client, std::int64_t product, const CallOptions& options) {
  const Batch rows = client
                         .Execute("SELECT quantity FROM sales WHERE product = $1 ORDER BY day, 1",
                                  {.parameters = {Value::BigInt(product)}, .call = options})
                         .ReadAll();
  Require(rows.row_count == kDays * kQuantities, "a product has all its sales");
  for (std::size_t row = 0; row < rows.row_count; ++row) {
    Require(rows.columns[0].values<std::int64_t>()[row] ==
                static_cast<std::int64_t>(row) % kQuantities + 1,
            "a product's sales are in order");
  }
}

}  // namespace

Shop::Shop(const Client& client) {
  for (const char* table : {"product (id bigint PRIMARY KEY, category bigint, price bigint)",
                            "sales (day bigint, product bigint REFERENCES product, quantity bigint)"
                            " WITH (sort_key = 'day')",
                            "ledger (day bigint)"}) {
    client.Execute(std::string("CREATE TABLE IF NOT EXISTS ") + table);
  }
  last_day_ = Number(client.Execute("SELECT coalesce(max(day), 0) FROM ledger").ReadAll(), 0, 0);
  RaisePrices(client);
  while (last_day_ < kDays) {
    AddDay(client);
  }
}

void Shop::AddDay(const Client& client) {
  const std::int64_t day = last_day_ + 1;
  const std::string expired = fmt::format("day <= {}", day - kDays);
  LoadStream load =
      client.BeginLoad({.targets = {{"sales", {}, expired}, {"ledger", {}, expired}}});
  load.Send(0, {kDayRows,
                {Column::Repeat(Value::BigInt(day), kDayRows),
                 Numbers(kDayRows, [](std::int64_t row) { return row % kProducts; }),
                 Numbers(kDayRows, [](std::int64_t row) { return row / kProducts + 1; })}});
  load.Send(1, {1, {Column::Repeat(Value::BigInt(day), 1)}});
  load.Commit();
  last_day_ = day;
}

void Shop::RaisePrices(const Client& client) {
  LoadStream load = client.BeginLoad({.targets = {{"product"}}});
  load.Send(0, {kProducts,
                {Numbers(kProducts, [](std::int64_t row) { return row; }),
                 Numbers(kProducts, [](std::int64_t row) { return row % kCategories; }),
                 Column::Repeat(Value::BigInt(price_ + 1), kProducts)}});
  load.Commit();
  ++price_;
}

void Shop::CheckRandomQuery(const Client& client, std::mt19937& random,
                            const CallOptions& options) const {
  switch (random() % 4) {
    case 0:
      return CheckDays(client, options);
    case 1:
      return CheckRevenue(client, options);
    case 2:
      return CheckLedger(client, options);
    default:
      return CheckListing(client, static_cast<std::int64_t>(random() % kProducts), options);
  }
}

void Shop::CheckDays(const Client& client, const CallOptions& options) const {
  const std::int64_t acknowledged = last_day_;
  const Batch days = client
                         .Execute(
                             "SELECT day, sum(quantity), count(DISTINCT product) FROM sales"
                             " GROUP BY day ORDER BY day DESC",
                             {.call = options})
                         .ReadAll();
  Require(days.row_count == kDays, "the number of days is fixed");
  Require(Number(days, 0, 0) >= acknowledged, "an acknowledged day is visible");
  Require(Number(days, 0, 0) - Number(days, kDays - 1, 0) == kDays - 1, "no day is missing");
  for (std::size_t row = 0; row < days.row_count; ++row) {
    Require(Number(days, row, 1) == kProducts * kProductDayUnits, "a day has all its units");
    Require(Number(days, row, 2) == kProducts, "a day has all its products");
  }
}

void Shop::CheckRevenue(const Client& client, const CallOptions& options) const {
  const std::int64_t acknowledged = price_;
  const Batch categories = client
                               .Execute(
                                   "SELECT max(p.price), sum(s.quantity * p.price) FROM sales s"
                                   " JOIN product p ON s.product = p.id GROUP BY p.category",
                                   {.call = options})
                               .ReadAll();
  Require(categories.row_count == kCategories, "every category sells");
  const std::int64_t price = Number(categories, 0, 0);
  Require(price >= acknowledged, "an acknowledged price is visible");
  for (std::size_t row = 0; row < categories.row_count; ++row) {
    Require(
        Number(categories, row, 1) == price * kDays * kProductDayUnits * kProducts / kCategories,
        "all revenue is at one price");
  }
}

}  // namespace orrery
