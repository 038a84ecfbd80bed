#include "client/sources/database/summary_sql.h"

#include <fmt/format.h>

namespace orrery::sources {
namespace {

/// The bytes of a value, with their length in front so that neighbours cannot trade any.
std::string MySqlDigestPart(const std::string& name, const ResultColumn& column) {
  // The text of a float has only six digits.
  const std::string bytes = fmt::format(
      fmt::runtime(column.type == kRealType ? "CAST({} + 0e0 AS BINARY)" : "CAST({} AS BINARY)"),
      name);
  return fmt::format("COALESCE(CONCAT(LENGTH({0}), ':', {0}), '-')", bytes);
}

}  // namespace

std::optional<std::string> RowDigestSql(const SourceDatabase& database,
                                        const std::vector<ResultColumn>& columns,
                                        const std::vector<std::string>& values) {
  const bool is_mysql = database.dialect() == Dialect::kMySql;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    parts.push_back(is_mysql ? MySqlDigestPart(values[i], columns[i]) : values[i]);
  }
  switch (database.dialect()) {
    case Dialect::kPostgres:
      return fmt::format("hashtextextended(ROW({})::text COLLATE \"C\", 0)",
                         fmt::join(parts, ", "));
    case Dialect::kMySql:
      // Sums of CRC32 would miss values that trade rows, as that function is linear.
      return fmt::format("CAST(CONV(LEFT(MD5(CONCAT({})), 15), 16, 10) AS SIGNED)",
                         fmt::join(parts, ", "));
    case Dialect::kOther:
      break;
  }
  return std::nullopt;
}

std::optional<std::string> EpochSecondsSql(const SourceDatabase& database,
                                           const ResultColumn& column) {
  const std::string name = database.QuoteName(column.name);
  switch (database.dialect()) {
    case Dialect::kPostgres:
      return fmt::format("CASE WHEN isfinite({0}) THEN floor(extract(epoch FROM {0}))::bigint END",
                         name);
    case Dialect::kMySql:
      // A snapshot's session is in UTC.
      return fmt::format("(TO_SECONDS({}) - TO_SECONDS('1970-01-01'))", name);
    case Dialect::kOther:
      break;
  }
  return std::nullopt;
}

}  // namespace orrery::sources
