#include "client/cli/import/wide_numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "client/cli/import/remedy.h"
#include "client/cli/import/source_queries.h"
#include "proto/types/decimal.h"

namespace orrery::cli {
namespace {

/// The most digits that a column's values have before the point, and after it.
struct NeededDigits {
  int whole;
  int fraction;
};

/// `values` is a query whose column is `v`.
NeededDigits MeasureDigits(const std::shared_ptr<sources::SourceDatabase>& database,
                           const std::string& values) {
  const Batch digits = ReadSource(
      database,
      fmt::format("SELECT coalesce(max(CASE WHEN abs(v) < 1 THEN 0 ELSE "
                  "length(CAST(floor(abs(v)) AS {0})) END), 0), "
                  "coalesce(max(length(trim(TRAILING '0' FROM CAST(abs(v) - floor(abs(v)) AS {0})))"
                  " - 2), 0) FROM ({1}) n WHERE CAST(abs(v) AS {0}) NOT IN ('NaN', 'Infinity')",
                  database->dialect() == sources::Dialect::kMySql ? "CHAR" : "text", values),
      {kBigIntType, kBigIntType});
  const auto number = [&](std::size_t column) {
    return std::max(0, static_cast<int>(digits.columns[column].values<std::int64_t>().front()));
  };
  return {number(0), number(1)};
}

}  // namespace

std::vector<ColumnDescription> OutgrownNumbers(
    const std::shared_ptr<sources::SourceDatabase>& database, const ImportCommand& command,
    const ImportedTable& table) {
  std::vector<ColumnDescription> outgrown;
  for (const auto& [source, target] : table.CopiedColumns()) {
    const Type stored = target->type.element();
    const bool is_array = source->type == Type::ArrayOf(kBareNumericColumnType);
    // A type with fewer digits is the user's choice.
    if ((source->type && !is_array) || stored.id != TypeId::kNumeric ||
        stored.precision != kMaxNumericDigits || database->dialect() == sources::Dialect::kOther) {
      continue;
    }
    const std::string values =
        fmt::format("SELECT {}({}) AS v FROM {}", is_array ? "unnest" : "",
                    database->QuoteName(source->name), table.source.sql_name);
    // This is the quicker scan.
    if (!HasRows(
            *database,
            fmt::format("SELECT 1 FROM ({}) n WHERE v <> round(v, {}) OR abs(v) >= 1{}", values,
                        int{stored.scale}, std::string(kMaxNumericDigits - stored.scale, '0')))) {
      continue;
    }
    const auto [whole, fraction] = MeasureDigits(database, values);
    const int room = kMaxNumericDigits - whole;
    if (fraction > room && !command.round && !command.dry_run) {
      Stop(ErrorCode::kBadValue,
           fmt::format("{}.{} has values with {} digits before the point and {} after it, and a "
                       "numeric holds {} in all. To keep every digit, make the column text. Or "
                       "round them:",
                       table.label, source->name, whole, fraction, kMaxNumericDigits),
           {{ImportAgain(command, {{"--round"}})}});
    }
    const int wanted = command.round ? stored.scale : std::max<int>(stored.scale, fraction);
    const Type type =
        room < 0 ? kDoubleType : Type::Numeric(kMaxNumericDigits, std::min(wanted, room));
    if (type != stored) {
      outgrown.push_back({target->name, is_array ? Type::ArrayOf(type) : type});
    }
  }
  return outgrown;
}

}  // namespace orrery::cli
