#include "client/cli/import/refresh.h"

#include <fmt/format.h>

#include <cstddef>
#include <optional>

#include "client/cli/load/column_matching.h"
#include "client/cli/table_sql.h"
#include "client/sources/column_names.h"
#include "proto/types/value_text.h"

namespace orrery::cli {
namespace {

/// Where a column of the source goes. Null if the target leaves it out.
const ColumnDescription* TargetColumn(const ImportedTable& table, const std::string& name) {
  const std::optional<std::size_t> position =
      sources::ColumnNames(ColumnNamesOf(table.target)).Find(name);
  return position ? &table.target.columns[*position] : nullptr;
}

/// NULL if the table has none.
Value GreatestWatermark(const Connection& connection, const ImportedTable& table) {
  const ColumnDescription& column = *TargetColumn(table, table.watermark);
  const std::string name = QuoteName(column.name);
  // No row would ever come after infinity.
  const std::string sql =
      fmt::format("SELECT max({}) FROM {}{}", name, QuoteName(table.target.name),
                  column.type.is_time() ? " WHERE " + name + " < 'infinity'" : "");
  return connection.client()
      .Execute(sql, connection.query_options())
      .ReadAll()
      .columns.front()
      .ValueAt(0);
}

/// Rows at the watermark are read again, since more may have been committed with the same value.
std::string FromWatermark(const std::string& column, const std::string& literal) {
  return fmt::format("{0} >= {1} OR {0} IS NULL", column, literal);
}

}  // namespace

void CheckWatermark(const ImportedTable& table, const ImportCommand& command) {
  if (table.watermark.empty()) {
    return;
  }
  const auto refuse = [&](const std::string& reason) {
    Fail(ErrorCode::kInvalidArgument, "{}.{} cannot be the watermark: {}.", table.source.name,
         table.watermark, reason);
  };
  const sources::ResultColumn* source = table.FindColumn(table.watermark);
  const ColumnDescription* target = TargetColumn(table, table.watermark);
  if (source == nullptr || target == nullptr) {
    refuse(source == nullptr ? "the source has no such column"
                             : "the table in Orrery has no such column");
  }
  const Type type = target->type;
  if (!type.is_exact_number() && !type.is_time()) {
    refuse(fmt::format("it is {}, not an integer, numeric, date or timestamp", type.ToString()));
  }
  const bool same_kind = type.is_time() ? source->type && source->type->id == type.id
                                        : !source->type || source->type->is_exact_number();
  if (!same_kind) {
    refuse(fmt::format("it is {} in Orrery, but another type in the source", type.ToString()));
  }
  if (command.round &&
      (!source->type || source->type->scale > type.scale || source->finer_than_microseconds ||
       source->type->dropped_digits < type.dropped_digits)) {
    refuse("--round could change its values");
  }
}

std::string DescribeRefresh(const ImportedTable& table) {
  const TableDescription& target = table.target;
  const std::string rows = table.watermark.empty()
                               ? "all rows"
                               : fmt::format("the rows from the greatest {} on", table.watermark);
  if (!target.time_key.empty()) {
    return fmt::format("Each import reads {}, and adds a version for each change.", rows);
  }
  if (!target.primary_key.empty()) {
    return fmt::format("Each import reads {}, and inserts or updates them by key.", rows);
  }
  return table.watermark.empty()
             ? fmt::format(
                   "Each import replaces all rows. To append instead, pass --watermark {}.COLUMN.",
                   target.name)
             : fmt::format("Each import appends {}.", rows);
}

Refresh PlanRefresh(const Connection& connection, const sources::SourceDatabase& database,
                    const ImportedTable& table, const ImportCommand& command) {
  Refresh refresh{.replace_where = "true"};
  const sources::ColumnNames target_names(ColumnNamesOf(table.target));
  std::vector<std::string> selected;
  std::vector<std::string> left_out;
  for (const sources::ResultColumn& column : table.columns) {
    if (const std::optional<std::size_t> position = target_names.Find(column.name)) {
      const std::string name = database.QuoteName(column.name);
      // Only PostgreSQL has arrays, and only as JSON can they have several dimensions here.
      const bool nests =
          column.type && column.type->is_array() && table.target.columns[*position].type.is_json();
      selected.push_back(nests ? fmt::format("to_jsonb({0}) AS {0}", name) : name);
    } else {
      left_out.push_back(column.name);
    }
  }
  if (selected.empty()) {
    Fail(ErrorCode::kInvalidArgument, "Table \"{}\" has none of its source's columns: {}.",
         table.target.name, fmt::join(left_out, ", "));
  }
  if (!left_out.empty()) {
    refresh.notes.push_back(
        fmt::format("{} lacks these columns of its source, so they are left out: {}.",
                    table.target.name, fmt::join(left_out, ", ")));
  }
  refresh.query =
      fmt::format("SELECT {} FROM {}", fmt::join(selected, ", "), table.source.sql_name);

  if (!table.is_new && !table.watermark.empty() && !command.full) {
    if (const Value greatest = GreatestWatermark(connection, table); !greatest.is_null()) {
      const std::string text = ValueText(greatest);
      refresh.query += " WHERE " + FromWatermark(database.QuoteName(table.watermark),
                                                 database.Literal(greatest));
      refresh.replace_where =
          FromWatermark(QuoteName(TargetColumn(table, table.watermark)->name), "'" + text + "'");
      refresh.notes.push_back(
          fmt::format("Reading {} from {} {} on.", table.source.name, table.watermark, text));
    }
  }
  if (table.is_new || !table.target.primary_key.empty()) {
    refresh.replace_where.clear();
  }
  return refresh;
}

}  // namespace orrery::cli
