#include "client/sources/database/odbc/postgres_driver.h"

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/sources/database/odbc/cursor.h"
#include "client/sources/database/odbc/result_columns.h"
#include "client/sources/database/postgres/postgres_source.h"

namespace orrery::sources::odbc {
namespace {

std::string WithOwnSpellings(const Handle& connection, const std::string& query) {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const FetchedColumn& column : ResultColumns(*Prepare(connection, query))) {
    const std::string& name = names.emplace_back(fmt::format("c{}", names.size()));
    values.push_back(column.is_respelled ? name + "::varchar(60)" : name);
  }
  // The line break ends a comment at the end of the query.
  return fmt::format("SELECT {} FROM ({}\n) AS source ({})", fmt::join(values, ", "), query,
                     fmt::join(names, ", "));
}

/// A query that gives the type number of each of the `count` columns of `query`, in one row, and
/// reads no rows. The driver takes most types for text.
std::string PostgresTypesQuery(const std::string& query, std::size_t count) {
  std::vector<std::string> names;
  std::vector<std::string> types;
  while (names.size() < count) {
    const std::string& name = names.emplace_back(fmt::format("c{}", names.size()));
    types.push_back(fmt::format("pg_typeof({})::oid::bigint", name));
  }
  return fmt::format("SELECT {} FROM (SELECT) AS one LEFT JOIN ({}\n) AS source ({}) ON false",
                     fmt::join(types, ", "), query, fmt::join(names, ", "));
}

class PostgresDriver final : public PostgresSource {
 public:
  explicit PostgresDriver(std::unique_ptr<Connection> connection)
      : connection_(std::move(connection)) {
    BeginReading();
  }

  [[nodiscard]] const std::string& name() const override { return connection_->target().name(); }

  /// Only the driver knows precisions and lengths, so its types stay where they are of one kind.
  std::vector<ResultColumn> Describe(const std::string& query) override {
    // What the driver says of a char that has no length.
    constexpr std::uint32_t kGuessedLength = 255;
    std::vector<ResultColumn> columns =
        Descriptions(ResultColumns(*Prepare(connection_->handle(), query)));
    if (columns.empty()) {
      return columns;
    }
    const Row oids = Query(PostgresTypesQuery(query, columns.size())).front();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::optional<Type> given = columns[i].type;
      ResultColumn own = types().Describe(std::stoul(oids[i]), -1);
      columns[i].enum_type = own.enum_type;
      if (own.type && given &&
          (own.form == TextForm::kPadded ? given->max_length == kGuessedLength
                                         : own.type->id != given->id)) {
        own.name = columns[i].name;
        columns[i] = std::move(own);
      }
    }
    return columns;
  }

 private:
  PostgresTypes::Rows Query(const std::string& sql) override { return connection_->Query(sql); }

  RowStream Stream(const std::string& query, std::optional<std::size_t> row_limit) override {
    const Handle& handle = connection_->handle();
    Execute(handle, fmt::format("DECLARE orrery_rows NO SCROLL CURSOR FOR {}{}",
                                WithOwnSpellings(handle, query),
                                row_limit ? fmt::format(" LIMIT {}", *row_limit) : ""));
    return [&handle, cursor = std::shared_ptr<Cursor>()](std::string& rows) mutable {
      if (cursor && cursor->AppendRows(rows)) {
        return true;
      }
      cursor = std::make_shared<Cursor>(Execute(handle, "FETCH 10000 FROM orrery_rows"),
                                        Fetching::kByBlock);
      if (cursor->AppendRows(rows)) {
        return true;
      }
      Execute(handle, "CLOSE orrery_rows");
      return false;
    };
  }

  std::unique_ptr<Connection> connection_;
};

}  // namespace

std::shared_ptr<SourceDatabase> ReadAsPostgres(std::unique_ptr<Connection> connection) {
  return std::make_shared<PostgresDriver>(std::move(connection));
}

}  // namespace orrery::sources::odbc
