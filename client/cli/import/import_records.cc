#include "client/cli/import/import_records.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "client/cli/table_sql.h"
#include "client/sources/database/row_source.h"
#include "proto/types/copy_text.h"

namespace orrery::cli {
namespace {

TableDescription RecordsTable() {
  return {.name = "orrery_imports",
          .kind = RelationKind::kDimension,
          .columns = {{"table_name", kTextType}, {"source", kTextType}, {"watermark", kTextType}},
          .primary_key = {"table_name"}};
}

}  // namespace

ImportRecords::ImportRecords(const Connection& connection,
                             const std::vector<TableDescription>& existing)
    : has_table_(std::ranges::count(existing, RecordsTable().name, &TableDescription::name) > 0) {
  if (!has_table_) {
    return;
  }
  const Batch rows =
      connection.client()
          .Execute("SELECT table_name, coalesce(source, ''), coalesce(watermark, '') FROM " +
                       RecordsTable().name,
                   connection.query_options())
          .ReadAll();
  for (std::size_t row = 0; row < rows.row_count; ++row) {
    const auto field = [&](std::size_t column) {
      return std::string(rows.columns[column].values<std::string_view>()[row]);
    };
    stored_[field(0)] = {field(1), field(2)};
  }
}

std::optional<ImportRecord> ImportRecords::Find(const std::string& table) const {
  const auto found = stored_.find(table);
  return found == stored_.end() ? std::nullopt : std::optional(found->second);
}

void ImportRecords::Set(const std::string& table, const ImportRecord& record) {
  if (Find(table) == record) {
    return;
  }
  for (const std::string& field : {table, record.source}) {
    AppendEscaped(field, changed_rows_);
    changed_rows_ += '\t';
  }
  AppendEscaped(record.watermark, changed_rows_);
  changed_rows_.append(record.watermark.empty() ? kNullField : "").append("\n");
}

void ImportRecords::AddStatements(std::vector<std::string>& statements) const {
  if (!has_table_) {
    statements.push_back(Definition(RecordsTable()));
  }
}

void ImportRecords::AddChanges(Loader& loader) const {
  if (changed_rows_.empty()) {
    return;
  }
  const TableDescription table = RecordsTable();
  std::vector<sources::ResultColumn> columns(table.columns.size());
  std::ranges::transform(table.columns, columns.begin(), [](const auto& column) {
    return sources::ResultColumn{column.name, column.type};
  });
  const auto open = [changed = changed_rows_](auto /*row_limit*/) -> sources::RowStream {
    return [&changed, sent = false](std::string& rows) mutable {
      rows += sent ? "" : changed;
      return !std::exchange(sent, true);
    };
  };
  std::shared_ptr<sources::Source> source = sources::MakeRowSource(table.name, columns, open, {});
  loader.Add(table, [source = std::move(source)] { return source; }, {}, {});
}

}  // namespace orrery::cli
