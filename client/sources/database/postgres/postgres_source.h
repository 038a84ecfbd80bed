#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/sources/database/postgres/postgres_types.h"
#include "client/sources/database/source_database.h"

namespace orrery::sources {

/// PostgreSQL's transactions and catalog, which are the same through any driver.
class PostgresSource : public SourceDatabase {
 public:
  [[nodiscard]] Dialect dialect() const final { return Dialect::kPostgres; }
  void BeginSnapshot(const std::vector<CatalogTable>& tables) final;
  RowStream Run(const std::string& query, std::optional<std::size_t> row_limit) final;
  std::vector<CatalogTable> Tables(const std::string& schema) final;
  std::vector<ResultColumn> Columns(const CatalogTable& table) final;
  TableKeys Keys(const CatalogTable& table) final;
  [[nodiscard]] std::string QuoteName(std::string_view name) const final;
  [[nodiscard]] std::string Literal(const Value& value) const final;

 protected:
  /// The constructor of a driver's class calls this, once it is connected.
  void BeginReading();
  [[nodiscard]] PostgresTypes& types() { return types_; }

 private:
  /// Runs one statement. NULL is read as empty text, and a boolean as `t` or `f`.
  virtual PostgresTypes::Rows Query(const std::string& sql) = 0;
  /// As `Run`.
  virtual RowStream Stream(const std::string& query, std::optional<std::size_t> row_limit) = 0;

  void CheckRowSecurity(const std::string& table_list);

  PostgresTypes types_{[this](const std::string& sql) { return Query(sql); }};
  bool has_snapshot_ = false;
};

}  // namespace orrery::sources
