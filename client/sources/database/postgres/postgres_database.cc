#include "client/sources/database/postgres/postgres_database.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "client/sources/database/postgres/output_settings.h"
#include "client/sources/database/postgres/postgres_connection.h"
#include "proto/types/value_text.h"

namespace orrery::sources {
namespace {

/// PostgreSQL fixes these numbers in pg_type.dat. A domain is reported as its base type.
enum TypeOid : Oid {
  kBool = 16,
  kInt8 = 20,
  kInt2 = 21,
  kInt4 = 23,
  kOid = 26,
  kFloat4 = 700,
  kFloat8 = 701,
  kBpchar = 1042,
  kDate = 1082,
  kTimestamp = 1114,
  kTimestampTz = 1184,
  kNumeric = 1700,
};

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

/// The modifier is 4 more than the precision, in the high half, and an 11-bit signed scale.
std::optional<Type> NumericType(int modifier) {
  constexpr int kHeaderBytes = 4;
  const int packed = modifier - kHeaderBytes;
  return packed < 0 ? std::nullopt
                    : DeclaredNumeric(packed >> 16, ((packed & 0x7FF) ^ 0x400) - 0x400);
}

std::optional<Type> TypeOf(Oid type, int modifier) {
  switch (type) {
    case kBool:
      return kBooleanType;
    case kInt2:
      return kSmallIntType;
    case kInt4:
      return kIntegerType;
    case kInt8:
    case kOid:
      return kBigIntType;
    case kFloat4:
      return kRealType;
    case kFloat8:
      return kDoubleType;
    case kNumeric:
      return NumericType(modifier);
    case kDate:
      return kDateType;
    case kTimestamp:
      return kTimestampType;
    case kTimestampTz:
      return kTimestampTzType;
    default:
      return kTextType;
  }
}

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
      const Oid type = PQftype(result.get(), i);
      columns.push_back(
          {PQfname(result.get(), i), TypeOf(type, PQfmod(result.get(), i)), type == kBpchar});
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
  PostgresConnection connection_;
};

}  // namespace

std::shared_ptr<SourceDatabase> ConnectToPostgres(const std::string& url) {
  return std::make_shared<PostgresDatabase>(url);
}

}  // namespace orrery::sources
