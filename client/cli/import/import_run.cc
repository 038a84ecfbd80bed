#include "client/cli/import/import_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/cli/import/alteration.h"
#include "client/cli/import/column_changes.h"
#include "client/cli/import/destinations.h"
#include "client/cli/import/fact_times.h"
#include "client/cli/import/imported_enums.h"
#include "client/cli/import/key_changes.h"
#include "client/cli/import/key_spellings.h"
#include "client/cli/import/refresh.h"
#include "client/cli/import/remedy.h"
#include "client/cli/import/renamed_columns.h"
#include "client/cli/import/renamed_labels.h"
#include "client/cli/import/star_proposal.h"
#include "client/cli/import/watermark.h"
#include "client/cli/import/wide_numbers.h"
#include "client/cli/load/loader.h"
#include "client/cli/output/output.h"
#include "client/cli/table_sql.h"
#include "client/cli/terminal/display_text.h"
#include "client/cli/terminal/messages.h"

namespace orrery::cli {
namespace {

/// A sentence that says what each later import does.
std::string DescribeRefresh(const ImportedTable& table) {
  const TableDescription& target = table.target;
  const std::string rows =
      table.watermark.empty()
          ? "all rows"
          : fmt::format("the rows from the greatest {} on, and older ranges that changed",
                        table.watermark);
  if (!target.time_key.empty()) {
    return fmt::format("Each import reads {}, and adds a version for each change.", rows);
  }
  return table.watermark.empty() && target.kind != RelationKind::kDimension
             ? fmt::format("Each import reads all rows. To read fewer, pass --watermark {}.COLUMN.",
                           table.label)
             : fmt::format("Each import reads {}.", rows);
}

void PrintNewTable(const ImportCommand& command, ImportedTable& table) {
  Output output;
  if (!command.follow) {
    table.notes.push_back(DescribeRefresh(table));
  }
  for (const std::string& note : std::exchange(table.notes, {})) {
    output.Write("-- " + Printable(note) + "\n");
  }
  output.Write(PrintableDefinition(table.target) + "\n");
  output.Flush();
}

/// Describes again the targets that exist, and returns all of Orrery's tables.
std::vector<TableDescription> UpdateTargets(const ImportSession& session,
                                            std::vector<ImportedTable>& tables) {
  std::vector<TableDescription> stored = session.Tables();
  for (ImportedTable& table : tables) {
    if (const TableDescription* target = TableNamed(stored, table.target.qualified_name())) {
      table.target = *target;
    }
  }
  return stored;
}

void PlanWiderNumbers(const ImportSession& session,
                      const std::shared_ptr<sources::SourceDatabase>& database,
                      const ImportCommand& command, ImportedTable& table, ColumnChanges& changes) {
  std::vector<ColumnDescription> outgrown;
  session.WhileIdle([&] { outgrown = OutgrownNumbers(database, command, table); });
  for (const ColumnDescription& column : outgrown) {
    const auto is_retyped = [&](const TypeChange& change) {
      return change.column.name == column.name;
    };
    if (std::ranges::any_of(changes.retyped, is_retyped)) {
      continue;
    }
    const std::string name = QuoteName(column.name);
    const std::string stored_type = TypeSql(*ColumnNamed(table.target, column.name));
    const std::string conversion = TryCastSql(session, name, stored_type, TypeSql(column));
    if (table.outlives_source() && !command.round &&
        session.Count(fmt::format("{} WHERE {} IS DISTINCT FROM {}", StoredRows(table.target), name,
                                  TryCastSql(session, conversion, TypeSql(column), stored_type))) >
            0) {
      Stop(ErrorCode::kBadValue,
           fmt::format(
               "{}.{} needs the type {}, which would change values that the source no longer has. "
               "To keep every digit, make the column text. Or round them:",
               table.label, column.name, TypeSql(column)),
           {{ImportAgain(command, {{"--round"}})}});
    }
    table.is_redefined = true;
    // A kept value that is too large must stop the run, and not become NULL.
    changes.retyped.push_back(
        {column, table.outlives_source() ? name + "::" + TypeSql(column) : conversion});
  }
}

void FollowColumns(const ImportSession& session,
                   const std::shared_ptr<sources::SourceDatabase>& database,
                   const ImportCommand& command, const ImportScope& scope, ImportedEnums& enums,
                   KeyChanges& keys, std::vector<ImportedTable>& tables) {
  for (ImportedTable& table : tables) {
    FollowRenamedColumns(session, command, table);
  }
  UpdateTargets(session, tables);
  for (const ImportedTable& table : tables) {
    enums.Refresh(table);
    FollowRenamedLabels(session, table);
  }
  KeyChanges::Changes changes;
  for (ImportedTable& table : tables) {
    if (!table.is_new) {
      ColumnChanges& own = changes[table.target.qualified_name()];
      own = PlanColumnChanges(session, command, enums, table);
      if (!scope.current_tables.contains(table.source.sql_name)) {
        PlanWiderNumbers(session, database, command, table, own);
      }
    }
  }
  keys.Loosen(changes);
  UpdateTargets(session, tables);
  for (const ImportedTable& table : tables) {
    if (!table.is_new) {
      ApplyColumnChanges(session, command, table, changes.at(table.target.qualified_name()));
    }
  }
}

/// Refuses flags that would have no effect.
void CheckFlags(const ImportCommand& command, const ImportScope& scope,
                const std::vector<ImportedTable>& tables) {
  const auto none = [&](const auto& is) { return std::ranges::none_of(tables, is); };
  if (!command.as_of.empty() && !scope.reads_whole &&
      none([](const ImportedTable& table) { return !table.target.time_key.empty(); })) {
    Fail(ErrorCode::kInvalidArgument, "--as-of dates versions, and no table has a --time-key.");
  }
  if (!command.deletes.empty() && command.deletes.back().ends_with("keep") &&
      none([](const ImportedTable& table) { return !table.watermark.empty(); })) {
    Fail(ErrorCode::kInvalidArgument,
         "--deletes keep needs a --watermark. A table that is read whole mirrors the source.");
  }
}

ImportRecord RecordToSave(const sources::SourceDatabase& database, const ImportedTable& table) {
  ImportRecord record = table.record;
  record.source = SourceName(database, table.source);
  record.watermark = table.watermark;
  record.deletes = table.watermark.empty() ? Deletes::kUndecided : table.deletes;
  record.invalid_as_null = table.invalid_as_null;
  RecordedDefinition& definition =
      record.definition.emplace(RecordedDefinition{.id = table.source.id,
                                                   .primary_key = table.keys.primary_key,
                                                   .infers_time = table.infers_time});
  for (const sources::ResultColumn& column : table.columns) {
    definition.columns.push_back(RecordOf(column));
  }
  for (std::size_t i = 0; i < table.referenced_copies.size(); ++i) {
    if (table.referenced_copies[i]) {
      definition.foreign_keys.push_back(table.keys.foreign_keys[i].columns);
    }
  }
  return record;
}

}  // namespace

std::vector<ImportedTable> ImportTables(const Connection& connection,
                                        const std::shared_ptr<sources::SourceDatabase>& database,
                                        const std::vector<sources::CatalogTable>& chosen,
                                        const ImportCommand& command, const ImportScope& scope) {
  const ImportSession session(connection);
  ImportRecords records(session);
  std::vector<ImportedTable> tables;
  session.WhileIdle([&] { tables = DescribeTables(*database, chosen, command); });
  FindTargets(session, records, *database, command, tables);
  FollowTableNames(session, records, *database, command, tables);
  UpdateTargets(session, tables);
  FindReferencedCopies(session, records, *database, tables);

  ImportedEnums enums(&session, command);
  KeyChanges keys(session, command, tables);
  FollowColumns(session, database, command, scope, enums, keys, tables);
  KeyReferencedCopies(session, records, *database, tables);
  ProposeColumns(enums, tables);
  const std::vector<TableDescription> existing = UpdateTargets(session, tables);
  session.WhileIdle([&] { ProposeStar(database, command, existing, tables); });
  for (ImportedTable& table : tables) {
    CheckWatermark(command, table);
  }
  CheckFlags(command, scope, tables);
  for (ImportedTable& table : tables) {
    if (table.is_new) {
      PrintNewTable(command, table);
      session.Execute(Definition(table.target));
    }
  }
  keys.Tie();
  UpdateTargets(session, tables);
  FindSpellings(session, records, *database, tables);

  for (ImportedTable& table : tables) {
    table.was_read =
        table.is_new || table.is_redefined || !scope.current_tables.contains(table.source.sql_name);
    if (scope.reads_whole) {
      table.record.summaries.reset();
    }
  }
  ReadWithReferenced(tables);
  for (const ImportedTable& table : tables) {
    if (table.was_read && !table.loose_keys.empty()) {
      session.WhileIdle([&] { CheckSpellings(*database, table); });
    }
  }
  RefreshRows(session, database, command, tables);
  keys.Attach();

  const std::vector<TableDescription> stored = UpdateTargets(session, tables);
  for (ImportedTable& table : tables) {
    CheckFactTimes(session, command, stored, table);
    if (scope.reads_whole) {
      table.record.summaries.reset();
    }
    table.record = RecordToSave(*database, table);
    records.Save(table.target.qualified_name(), table.record);
  }
  return tables;
}

std::vector<ImportedTable> FindCopies(const Connection& connection,
                                      sources::SourceDatabase& database,
                                      const std::vector<sources::CatalogTable>& chosen,
                                      const ImportCommand& command) {
  const ImportSession session(connection);
  ImportRecords records(session);
  std::vector<ImportedTable> tables = DescribeTables(database, chosen, command);
  FindTargets(session, records, database, command, tables);
  FindReferencedCopies(session, records, database, tables);
  FindSpellings(session, records, database, tables);
  return tables;
}

void PrintProposal(const std::shared_ptr<sources::SourceDatabase>& database,
                   const std::vector<sources::CatalogTable>& chosen, const ImportCommand& command) {
  std::vector<ImportedTable> tables = DescribeTables(*database, chosen, command);
  PlaceNewTargets(command, tables);
  FindReferencedCopies(tables);
  std::set<std::string> schemas = {std::string(kDefaultSchema)};
  for (const ImportedTable& table : tables) {
    if (schemas.insert(table.target.schema).second) {
      PrintStatement("CREATE SCHEMA IF NOT EXISTS " + QuoteName(table.target.schema));
    }
  }
  ImportedEnums enums(nullptr, command);
  ProposeColumns(enums, tables);
  ProposeStar(database, command, {}, tables);
  for (ImportedTable& table : tables) {
    CheckWatermark(command, table);
    PrintNewTable(command, table);
  }
}

void ReportImport(const std::vector<ImportedTable>& tables, double seconds) {
  for (const ImportedTable& table : tables) {
    if (table.was_read) {
      ReportTable(table.report, !table.target.primary_key.empty(), seconds);
    }
    for (const std::string& note : table.notes) {
      Say("Note: {}", note);
    }
  }
}

}  // namespace orrery::cli
