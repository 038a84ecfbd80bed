#include <absl/strings/match.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/import/import_records.h"
#include "client/cli/import/imported_enums.h"
#include "client/cli/import/imported_table.h"
#include "client/cli/import/refresh.h"
#include "client/cli/import/star_proposal.h"
#include "client/cli/load/loader.h"
#include "client/cli/output/output.h"
#include "client/cli/table_sql.h"
#include "client/cli/terminal/display_text.h"
#include "client/cli/terminal/messages.h"
#include "client/sources/database/connect.h"
#include "client/sources/database/row_source.h"

namespace orrery::cli {
namespace {

std::string SourceName(const sources::SourceDatabase& database, const ImportedTable& table) {
  return fmt::format("{}, table {}.{}", database.name(), table.source.schema, table.source.name);
}

/// Makes `target` the table's destination, unless that would ignore a flag or lose other rows.
void Adopt(const TableDescription& target, const std::optional<ImportRecord>& record,
           const std::string& source_name, const ImportCommand& command, ImportedTable& table) {
  if (target.kind == RelationKind::kView) {
    Fail(ErrorCode::kAlreadyExists, "\"{}\" is a view in Orrery, so it cannot be imported into.",
         target.name);
  }
  const bool is_dimension =
      target.kind == RelationKind::kDimension || target.kind == RelationKind::kVersionedDimension;
  if ((table.must_be_dimension && !is_dimension) ||
      (!table.time_key.empty() && !absl::EqualsIgnoreCase(table.time_key, target.time_key))) {
    Fail(ErrorCode::kAlreadyExists,
         "Table \"{}\" exists, and is not as {} asks. Drop it, or leave the flag out.", target.name,
         table.time_key.empty() ? "--dimension" : "--time-key");
  }
  if (target.row_count > 0 && !command.full && (!record || record->source != source_name)) {
    Fail(ErrorCode::kAlreadyExists,
         "Table \"{}\" holds rows {} {}. To overwrite them, pass --full.", target.name,
         record ? "that came from" : "that did not come from",
         record ? record->source : source_name);
  }
  if (record && table.watermark.empty()) {
    table.watermark = record->watermark;
  }
  table.target = target;
  table.is_new = false;
}

/// Makes each name without a schema mean a table of `schema`, unless that is empty. Returns the
/// tables that such names find.
std::vector<TableDescription> EnterSchema(const Connection& connection, const std::string& schema) {
  const Client& client = connection.client();
  if (!schema.empty()) {
    for (const char* verb : {"CREATE SCHEMA IF NOT EXISTS ", "SET search_path = "}) {
      client.Execute(verb + QuoteIdentifier(schema), connection.query_options());
    }
  }
  std::vector<TableDescription> tables = client.ListTables(connection.call_options());
  std::erase_if(tables, [](const TableDescription& table) { return !table.is_visible; });
  return tables;
}

void PrintNewTables(const std::vector<ImportedTable>& tables, const std::string& schema,
                    const std::vector<std::string>& enum_statements) {
  Output output;
  if (!schema.empty() && std::ranges::any_of(tables, &ImportedTable::is_new)) {
    output.Write(Printable(fmt::format("CREATE SCHEMA IF NOT EXISTS {0}; SET search_path = {0};",
                                       QuoteName(schema))) +
                 "\n");
  }
  for (const std::string& statement : enum_statements) {
    output.Write(Printable(statement) + ";\n");
  }
  for (const ImportedTable& table : tables) {
    if (!table.is_new) {
      continue;
    }
    for (const std::string& note : table.notes) {
      output.Write("-- " + Printable(note) + "\n");
    }
    output.Write("-- " + Printable(DescribeRefresh(table)) + "\n" +
                 PrintableDefinition(table.target) + "\n");
  }
  output.Flush();
}

void LoadTables(const Connection& connection,
                const std::shared_ptr<sources::SourceDatabase>& database,
                const std::vector<ImportedTable>& tables, ImportRecords& records,
                const ImportCommand& command) {
  LoadRequest request{.strict = command.strict, .as_of = command.as_of};
  for (const ImportedTable& table : tables) {
    if (table.is_new) {
      request.statements.push_back(Definition(table.target));
    }
  }
  records.AddStatements(request.statements);

  Loader loader(connection, request);
  for (const ImportedTable& table : tables) {
    const Refresh refresh = PlanRefresh(connection, *database, table, command);
    for (const std::string& note : refresh.notes) {
      Say("Note: {}", note);
    }
    std::shared_ptr<sources::Source> source = sources::MakeQuerySource(
        SourceName(*database, table), database,
        {.values = {.round = command.round, .zone = connection.zone()}, .query = refresh.query});
    records.Set(table.target.name, {source->name(), table.watermark});
    loader.Add(
        table.target, [source = std::move(source)] { return source; }, {}, refresh.replace_where);
  }
  records.AddChanges(loader);
  loader.Run({});
}

}  // namespace

bool Run(const Connection& connection, const ImportCommand& command) {
  const auto database = sources::Connect(command.url);
  std::vector<ImportedTable> tables = ChooseTables(*database, command);

  // A dry run proposes every table, and needs no server.
  std::vector<TableDescription> existing =
      command.dry_run ? std::vector<TableDescription>() : EnterSchema(connection, command.into);
  ImportRecords records(connection, existing);
  const std::vector<std::string> enum_statements =
      AdoptEnums(command.dry_run ? nullptr : &connection, existing, tables);
  for (ImportedTable& table : tables) {
    const auto found = std::ranges::find_if(existing, [&](const auto& other) {
      return absl::EqualsIgnoreCase(other.name, table.source.name);
    });
    if (found != existing.end()) {
      Adopt(*found, records.Find(found->name), SourceName(*database, table), command, table);
    }
  }
  ProposeStar(database, existing, tables);
  for (const ImportedTable& table : tables) {
    CheckWatermark(table, command);
  }
  PrintNewTables(tables, command.into, enum_statements);
  if (!command.dry_run) {
    for (const std::string& statement : enum_statements) {
      connection.client().Execute(statement, connection.query_options());
    }
    LoadTables(connection, database, tables, records, command);
  }
  return true;
}

}  // namespace orrery::cli
