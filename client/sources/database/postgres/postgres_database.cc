#include "client/sources/database/postgres/postgres_database.h"

#include <fmt/format.h>

#include "client/sources/database/postgres/postgres_connection.h"
#include "client/sources/database/postgres/postgres_source.h"

namespace orrery::sources {
namespace {

class PostgresDatabase final : public PostgresSource {
 public:
  explicit PostgresDatabase(const std::string& url) : connection_(url) { BeginReading(); }

  [[nodiscard]] const std::string& name() const override { return connection_.name(); }

  std::vector<ResultColumn> Describe(const std::string& query) override {
    const auto result = connection_.Describe(query);
    std::vector<ResultColumn> columns;
    for (int i = 0; i < PQnfields(result.get()); ++i) {
      columns.push_back(types().Describe(PQftype(result.get(), i), PQfmod(result.get(), i)));
      columns.back().name = PQfname(result.get(), i);
    }
    return columns;
  }

 private:
  RowStream Stream(const std::string& query, std::optional<std::size_t> row_limit) override {
    // The line break ends a comment at the end of the query.
    connection_.Execute(
        row_limit ? fmt::format("COPY (SELECT * FROM ({}\n) AS sample LIMIT {}) TO STDOUT", query,
                                *row_limit)
                  : fmt::format("COPY ({}\n) TO STDOUT", query));
    return [this](std::string& rows) { return connection_.AppendCopiedRow(rows); };
  }

  PostgresTypes::Rows Query(const std::string& sql) override {
    const auto result = connection_.Execute(sql);
    PostgresTypes::Rows rows(PQntuples(result.get()));
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        rows[row].emplace_back(PQgetvalue(result.get(), row, column));
      }
    }
    return rows;
  }

  PostgresConnection connection_;
};

}  // namespace

std::shared_ptr<SourceDatabase> ConnectToPostgres(const std::string& url) {
  return std::make_shared<PostgresDatabase>(url);
}

}  // namespace orrery::sources
