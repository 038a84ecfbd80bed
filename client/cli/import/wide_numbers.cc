#include "client/cli/import/wide_numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <functional>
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

/// A target with fewer digits is the user's choice.
bool MayOutgrow(const CopiedColumn& column) {
  const Type stored = column.target->type.element();
  return (!column.source->type || column.source->type == Type::ArrayOf(kBareNumericColumnType)) &&
         stored.id == TypeId::kNumeric && stored.precision == kMaxNumericDigits;
}

/// Whether a row's value does not fit the target.
std::string MisfitSql(const sources::SourceDatabase& database, const CopiedColumn& column) {
  const int scale = column.target->type.element().scale;
  const auto misfit = [&](const std::string& value) {
    return fmt::format("{0} <> round({0}, {1}) OR abs({0}) >= 1{2}", value, scale,
                       std::string(kMaxNumericDigits - scale, '0'));
  };
  const std::string name = database.QuoteName(column.source->name);
  return column.source->type ? fmt::format("EXISTS (SELECT FROM unnest({}) orrery_value WHERE {})",
                                           name, misfit("orrery_value"))
                             : misfit(name);
}

}  // namespace

std::vector<ColumnDescription> OutgrownNumbers(
    const std::shared_ptr<sources::SourceDatabase>& database, const ImportCommand& command,
    const ImportedTable& table) {
  std::vector<CopiedColumn> columns = table.CopiedColumns();
  std::erase_if(columns, std::not_fn(MayOutgrow));
  Names misfits;
  for (const CopiedColumn& column : columns) {
    misfits.push_back(MisfitSql(*database, column));
  }
  const auto has_rows = [&](const std::string& condition) {
    return HasRows(*database,
                   fmt::format("SELECT 1 FROM {} WHERE {}", table.source.sql_name, condition));
  };
  // Mostly all fit, and one scan shows that.
  if (columns.empty() || database->dialect() == sources::Dialect::kOther ||
      !has_rows(fmt::format("{}", fmt::join(misfits, " OR ")))) {
    return {};
  }
  std::vector<ColumnDescription> outgrown;
  for (const auto& [source, target] : columns) {
    if (!has_rows(MisfitSql(*database, {source, target}))) {
      continue;
    }
    const Type stored = target->type.element();
    const bool is_array = source->type.has_value();
    const std::string values =
        fmt::format("SELECT {}({}) AS v FROM {}", is_array ? "unnest" : "",
                    database->QuoteName(source->name), table.source.sql_name);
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
