#include "tests/storage/shop.h"

#include <gtest/gtest.h>

#include <numeric>
#include <utility>

#include "proto/types/value_text.h"
#include "storage/files/disk_reserve.h"

namespace orrery::test {
namespace {

void CreateTables(Transaction& transaction) {
  const ColumnDefinition id{"id", kBigIntType};
  const ColumnDefinition name{"name", kTextType};
  const ColumnDefinition note{"note", kTextType};
  const ColumnDefinition day{"day", kDateType};
  const ColumnDefinition score{"score", kDoubleType};
  const ColumnDefinition region{"region", kTextType};
  const ColumnDefinition customer{"customer", kBigIntType};
  const ColumnDefinition order{"order", kBigIntType};
  const TableId regions =
      transaction.CreateTable({.name = "regions", .columns = {name, note}, .primary_key = {0}});
  const TableId customers = transaction.CreateTable({.name = "customers",
                                                     .columns = {id, region, score},
                                                     .primary_key = {0},
                                                     .foreign_keys = {{{1}, regions}}});
  const TableId offices = transaction.CreateTable(
      {.name = "offices", .columns = {region, id, note}, .primary_key = {0, 1}});
  const TableId products =
      transaction.CreateTable({.name = "products",
                               .columns = {id, day, {"price", Type::Numeric(30, 2)}},
                               .primary_key = {0},
                               .time_key = 1});
  const TableId orders = transaction.CreateTable({.name = "orders",
                                                  .columns = {id, customer, note},
                                                  .primary_key = {0},
                                                  .sort_key = {0},
                                                  .foreign_keys = {{{1}, customers}}});
  transaction.CreateTable(
      {.name = "lines",
       .columns = {order, {"number", kIntegerType}, {"product", kBigIntType}, day},
       .primary_key = {0, 1},
       .sort_key = {0, 1},
       .foreign_keys = {{{0}, orders}, {{2}, products, 3}},
       .parent_key = 0});
  transaction.CreateTable({.name = "remarks",
                           .columns = {order, note},
                           .foreign_keys = {{{0}, orders}},
                           .parent_key = 0});
  transaction.CreateTable(
      {.name = "accounts", .columns = {name, day, score}, .primary_key = {0}, .sort_key = {1}});
  transaction.CreateTable({.name = "visits",
                           .columns = {note, day, customer, region, id},
                           .sort_key = {0, 1},
                           .foreign_keys = {{{2}, customers}, {{3, 4}, offices}}});
  transaction.CreateTable(
      {.name = "journal", .columns = {order, note}, .foreign_keys = {{{0}, orders}}});
}

}  // namespace

Shop::Shop(ShopOptions options, std::shared_ptr<MemoryFolder> folder)
    : options_(std::move(options)), folder_(std::move(folder)), memory_(options_.memory_bytes) {
  Open();
  if (options_.primary.empty() && database_->snapshot()->tables().empty()) {
    const auto transaction = Begin();
    CreateTables(*transaction);
    transaction->Commit();
  }
}

void Shop::Open() {
  database_ = Database::Open({.files = folder_,
                              .memory = memory_,
                              .resident_memory = memory_,
                              .dictionary_memory = dictionary_memory_,
                              .scheduler = scheduler_,
                              .block_rows = options_.block_rows,
                              .background_maintenance = options_.background_maintenance,
                              .reserve_bytes = options_.reserve_bytes,
                              .batch_ids_per_table = options_.batch_ids_per_table,
                              .warn =
                                  [this](const std::string& message) {
                                    EXPECT_TRUE(options_.expects_warnings) << message;
                                  },
                              .primary = options_.primary});
}

void Shop::Restart() {
  auto survivor = folder_->AfterPowerLoss();
  database_.reset();
  EXPECT_EQ(memory_.used_bytes(), 0);
  folder_ = std::move(survivor);
  Open();
}

Rows Shop::Read(const std::string& table) const { return ReadRows(*database_->snapshot(), table); }

std::size_t Shop::SegmentCount(const std::string& table) const {
  return database_->snapshot()->FindTable(QualifiedName::InDefaultSchema(table))->segments().size();
}

std::vector<std::string> Shop::Problems() const { return database_->Check(cancellation_).problems; }

std::vector<std::string> Shop::DataFiles() const {
  std::vector<std::string> names = folder_->List();
  std::erase(names, DiskReserve::kName);
  return names;
}

TableReport Shop::Load(const std::string& table, const Rows& rows, WriteOptions options) const {
  const auto transaction = Begin();
  Write(*transaction, table, rows, std::move(options));
  return transaction->Commit().tables.at(0);
}

void Shop::Delete(const std::string& table, std::size_t column, const std::string& value) const {
  const auto transaction = Begin();
  DeleteWhere(*transaction, table, column, value);
  transaction->Commit();
}

TableId IdOf(const Transaction& transaction, const std::string& table) {
  return transaction.snapshot()->FindTable(QualifiedName::InDefaultSchema(table))->definition().id;
}

void Write(Transaction& transaction, const std::string& table, const Rows& rows,
           WriteOptions options) {
  const TableDefinition& definition =
      transaction.snapshot()->FindTable(QualifiedName::InDefaultSchema(table))->definition();
  if (options.columns.empty()) {
    options.columns.resize(definition.visible_column_count());
    std::iota(options.columns.begin(), options.columns.end(), 0);
  }
  Batch batch{rows.size()};
  for (std::size_t index = 0; index < options.columns.size(); ++index) {
    Column& column = batch.columns.emplace_back(definition.columns[options.columns[index]].type);
    for (const Row& row : rows) {
      column.AppendValue(row.at(index) == "NULL" ? Value::Null(column.type())
                                                 : ParseValue(row[index], column.type()));
    }
  }
  transaction.OpenWriter(definition.id, std::move(options)).Write(batch);
}

Rows DeleteWhere(Transaction& transaction, const std::string& table, std::size_t column,
                 const std::string& value, DeleteCause cause) {
  transaction.Lock({QualifiedName::InDefaultSchema(table), Access::kChange});
  std::vector<std::int64_t> ids;
  Rows rows;
  for (const auto& [id, row] : ReadRowsById(*transaction.snapshot(), table)) {
    if (row[column] == value) {
      ids.push_back(id);
      rows.push_back(row);
    }
  }
  transaction.DeleteRows(IdOf(transaction, table), ids, cause);
  return rows;
}

std::optional<Error> ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

void ExpectError(ErrorCode code, const std::string& text, const std::function<void()>& action) {
  const std::optional<Error> error = ErrorOf(action);
  ASSERT_TRUE(error) << "expected an error about " << text;
  EXPECT_EQ(error->code(), code) << error->what();
  EXPECT_NE(std::string(error->what()).find(text), std::string::npos) << error->what();
}

}  // namespace orrery::test
