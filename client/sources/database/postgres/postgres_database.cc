#include "client/sources/database/postgres/postgres_database.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "client/sources/database/postgres/output_settings.h"
#include "client/sources/database/postgres/postgres_connection.h"
#include "client/sources/database/postgres/postgres_types.h"
#include "proto/types/value_text.h"

namespace orrery::sources {
namespace {

constexpr const char* kTablesQuery = R"(
  SELECT relname, nspname, format('%I.%I', nspname, relname),
         relkind NOT IN ('r', 'p') OR relispartition
  FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
  WHERE nspname = coalesce(nullif($1, ''), current_schema()) AND relkind IN ('r', 'p', 'v', 'm', 'f')
  ORDER BY relname)";

/// A foreign key to a partitioned table has a hidden copy for each partition.
constexpr const char* kKeysQuery = R"(
  SELECT contype, part.position, own.attname, other.attname,
         CASE WHEN target.relnamespace = connamespace THEN target.relname::text
              ELSE target.relnamespace::regnamespace || '.' || target.relname END
  FROM pg_constraint
  CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS part(own, other, position)
  JOIN pg_attribute own ON (own.attrelid, own.attnum) = (conrelid, part.own)
  LEFT JOIN pg_attribute other ON (other.attrelid, other.attnum) = (confrelid, part.other)
  LEFT JOIN pg_class target ON target.oid = confrelid
  WHERE conrelid = $1::regclass AND contype IN ('p', 'f')
    AND (conparentid = 0 OR target.relispartition IS NOT TRUE)
  ORDER BY conkey, conname, part.position)";

class PostgresDatabase final : public SourceDatabase {
 public:
  explicit PostgresDatabase(const std::string& url) : connection_(url) {
    connection_.Execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    connection_.Execute(kPostgresOutputSettings);
  }

  [[nodiscard]] const std::string& name() const override { return connection_.name(); }

  std::vector<ResultColumn> Describe(const std::string& query) override {
    const auto result = connection_.Describe(query);
    std::vector<ResultColumn> columns;
    for (int i = 0; i < PQnfields(result.get()); ++i) {
      columns.push_back(types_.Describe(PQftype(result.get(), i), PQfmod(result.get(), i)));
      columns.back().name = PQfname(result.get(), i);
    }
    return columns;
  }

  RowStream Run(const std::string& query, std::optional<std::size_t> row_limit) override {
    // The line break ends a comment at the end of the query.
    connection_.Execute(
        row_limit ? fmt::format("COPY (SELECT * FROM ({}\n) AS sample LIMIT {}) TO STDOUT", query,
                                *row_limit)
                  : fmt::format("COPY ({}\n) TO STDOUT", query));
    return [this](std::string& rows) { return connection_.AppendCopiedRow(rows); };
  }

  std::vector<CatalogTable> Tables(const std::string& schema) override {
    const auto result = connection_.Execute(kTablesQuery, {schema});
    std::vector<CatalogTable> tables;
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      const auto field = [&](int column) -> std::string {
        return PQgetvalue(result.get(), row, column);
      };
      tables.push_back({field(0), field(1), field(2), field(3) == "t"});
    }
    return tables;
  }

  TableKeys Keys(const CatalogTable& table) override {
    const auto result = connection_.Execute(kKeysQuery, {table.sql_name});
    TableKeys keys;
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      const auto field = [&](int column) -> std::string {
        return PQgetvalue(result.get(), row, column);
      };
      if (field(0) == "p") {
        keys.primary_key.push_back(field(2));
        continue;
      }
      if (field(1) == "1") {
        keys.foreign_keys.push_back({.referenced_table = field(4)});
      }
      keys.foreign_keys.back().columns.push_back(field(2));
      keys.foreign_keys.back().referenced_columns.push_back(field(3));
    }
    return keys;
  }

  [[nodiscard]] std::string QuoteName(std::string_view name) const override {
    return '"' + absl::StrReplaceAll(std::string(name), {{"\"", "\"\""}}) + '"';
  }

  [[nodiscard]] std::string Literal(const Value& value) const override {
    return value.type().is_time() ? "'" + ValueText(value) + "'" : ValueText(value);
  }

 private:
  PostgresTypes::Rows RowsOf(const std::string& sql) {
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
  PostgresTypes types_{[this](const std::string& sql) { return RowsOf(sql); }};
};

}  // namespace

std::shared_ptr<SourceDatabase> ConnectToPostgres(const std::string& url) {
  return std::make_shared<PostgresDatabase>(url);
}

}  // namespace orrery::sources
