#include "client/cli/import/destinations.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "client/cli/import/remedy.h"
#include "client/cli/table_sql.h"

namespace orrery::cli {
namespace {

using sources::CatalogTable;

/// Maps the source's schemas to Orrery's.
class SchemaMap {
 public:
  explicit SchemaMap(const ImportCommand& command) : command_(command) {
    if (command.into.size() > 1 && command.into.size() != command.schemas.size()) {
      Fail(ErrorCode::kInvalidArgument, "Give --into once, or once for each --schema.");
    }
  }

  SchemaMap(const ImportSession& session, const sources::SourceDatabase& database,
            const ImportCommand& command)
      : SchemaMap(command) {
    const std::string current = session.Rows("SELECT current_schema").front().front();
    current_ = current.empty() ? current_ : current;
    if (!command.into.empty() || command.schemas.empty()) {
      return;
    }
    const ImportRecords::OfSchema records = ImportRecords(session).CommittedIn(current_);
    for (const std::string& schema : command.schemas) {
      const std::string prefix = SourceName(database, QualifiedName{schema, ""});
      if (std::ranges::any_of(records,
                              [&](auto& one) { return one.second.source.starts_with(prefix); })) {
        in_current_.insert(schema);
      }
    }
  }

  [[nodiscard]] std::string Into(const std::string& schema) const {
    const Names& named = command_.schemas;
    if (command_.into.size() > 1) {
      return command_.into.at(std::ranges::find(named, schema) - named.begin());
    }
    if (!command_.into.empty()) {
      return command_.into.front();
    }
    return named.empty() || in_current_.contains(schema) ? current_ : schema;
  }

 private:
  const ImportCommand& command_;
  std::string current_{kDefaultSchema};
  /// Those that already have copies in the current schema, which stay there.
  std::set<std::string> in_current_;
};

void Place(const SchemaMap& schemas, std::vector<ImportedTable>& tables) {
  std::map<QualifiedName, const ImportedTable*> taken;
  for (ImportedTable& table : tables) {
    table.target = {.name = table.source.name, .schema = schemas.Into(table.source.schema)};
    table.target.is_visible = table.target.schema == kDefaultSchema;
    if (SameName(table.source.name, kRecordsTable)) {
      Fail(ErrorCode::kAlreadyExists,
           "The name \"{}\" is taken by the import's own records. Name the tables to import.",
           table.label);
    }
    const auto [twin, is_first] = taken.emplace(table.target.qualified_name().Folded(), &table);
    if (!is_first && twin->second->source.schema == table.source.schema) {
      Fail(ErrorCode::kAlreadyExists,
           "The names \"{}\" and \"{}\" differ only in case, which Orrery ignores. Name the tables "
           "to import.",
           twin->second->label, table.label);
    }
    if (!is_first) {
      Fail(ErrorCode::kAlreadyExists,
           "Both {} and {} would become {}. Give each --schema an --into of its own.",
           twin->second->label, table.label, table.target.qualified_name().Label());
    }
  }
}

/// The command with schemas that nothing uses.
Remedy ImportElsewhere(const ImportSession& session, const ImportCommand& command) {
  const Connection& connection = session.connection();
  Names taken;
  for (const SchemaDescription& schema :
       connection.client().ListSchemas(connection.call_options())) {
    taken.push_back(schema.name);
  }
  std::vector<Argument> into;
  for (const std::string& schema : command.schemas.empty() ? Names{"source"} : command.schemas) {
    std::string name;
    for (int number = 2; name.empty() || HasName(taken, name); ++number) {
      name = fmt::format("{}_{}", schema, number);
    }
    taken.push_back(name);
    into.push_back({"--into", name});
  }
  return {ImportAgain(command, into, [](const Argument& given) { return given.flag == "--into"; })};
}

/// Makes `target` the table's destination, unless that would ignore a flag or lose other rows.
void Adopt(const ImportSession& session, const ImportCommand& command,
           const TableDescription& target, ImportedTable& table) {
  const std::string label = target.qualified_name().Label();
  if (target.kind == RelationKind::kView) {
    Stop(ErrorCode::kAlreadyExists,
         fmt::format("\"{}\" is a view in Orrery. Import into a schema of its own:", label),
         {ImportElsewhere(session, command)});
  }
  const bool is_dimension =
      target.kind == RelationKind::kDimension || target.kind == RelationKind::kVersionedDimension;
  if ((table.must_be_dimension && !is_dimension) ||
      (!table.time_key.empty() && !SameName(table.time_key, target.time_key))) {
    Stop(ErrorCode::kAlreadyExists,
         fmt::format("Table \"{}\" exists, and is not as {} asks. Leave the flag out, or drop the "
                     "table with its views and copy it anew:",
                     label, table.time_key.empty() ? "--dimension" : "--time-key"),
         {SqlThenImport(command, "DROP TABLE " + SqlName(target) + " CASCADE")});
  }
  table.watermark = table.watermark.empty() ? table.record.watermark : table.watermark;
  table.deletes = table.deletes == Deletes::kUndecided ? table.record.deletes : table.deletes;
  table.invalid_as_null |= table.record.invalid_as_null;
  table.infers_time = table.record.definition && table.record.definition->infers_time;
  table.target = target;
  table.is_new = false;
}

/// What the records call the tables that each of the source's schemas has now.
class SourceListing {
 public:
  explicit SourceListing(sources::SourceDatabase& database) : database_(database) {}

  /// Whether `record` is of a table that `schema` had, and has no longer.
  bool IsGone(const std::string& schema, const ImportRecord& record) {
    if (!record.source.starts_with(SourceName(database_, QualifiedName{schema, ""}))) {
      return false;
    }
    const auto [names, is_first] = by_schema_.try_emplace(schema);
    if (is_first) {
      for (const CatalogTable& table : database_.Tables(schema)) {
        names->second.insert(SourceName(database_, table));
      }
    }
    return !names->second.contains(record.source);
  }

 private:
  sources::SourceDatabase& database_;
  std::map<std::string, std::set<std::string>> by_schema_;
};

/// A copy of a table that the source has dropped.
struct Orphan {
  const TableDescription* copy;
  std::string source_schema;
};

void DropOrphans(const ImportSession& session, const ImportCommand& command,
                 const std::vector<Orphan>& orphans) {
  Names names;
  std::vector<Argument> discarding;
  Remedy keeping;
  for (const auto& [copy, source_schema] : orphans) {
    const std::string full_name = source_schema + "." + copy->name;
    if (!HasName(command.discards, copy->name) && !HasName(command.discards, full_name)) {
      names.push_back(copy->name);
      discarding.push_back({"--discard", full_name});
      keeping.push_back(
          SqlCommandLine(command, ImportRecords::ForgettingSql(copy->qualified_name())));
    }
  }
  if (!names.empty()) {
    keeping.push_back(ImportAgain(command));
    Stop(ErrorCode::kNotFound,
         fmt::format("The source no longer has the table{} {}. Drop each copy, with the views that "
                     "read it, or keep it as a table of your own:",
                     names.size() > 1 ? "s" : "", fmt::join(names, ", ")),
         {{ImportAgain(command, discarding)}, keeping});
  }
  for (const Orphan& orphan : orphans) {
    session.Define("DROP TABLE IF EXISTS " + SqlName(*orphan.copy) + " CASCADE");
  }
}

/// The copy that another run made: beside the table's own, in a schema of the source's name, or
/// the only one.
std::optional<QualifiedName> FindEarlierCopy(const ImportRecords& records,
                                             const std::vector<TableDescription>& stored,
                                             const std::string& source, const ImportedTable& table,
                                             const ForeignKeyDescription& key) {
  const std::string& own_schema = table.target.schema;
  for (const auto& [name, record] : records.In(own_schema)) {
    if (record.source == source && TableNamed(stored, {own_schema, name}) != nullptr) {
      return QualifiedName{own_schema, name};
    }
  }
  if (key.referenced_schema == table.source.schema) {
    // One that the user made or loaded.
    const TableDescription* namesake = TableNamed(stored, {own_schema, key.referenced_table});
    return namesake != nullptr && !records.Find(namesake->qualified_name())
               ? std::optional(namesake->qualified_name())
               : std::nullopt;
  }
  std::vector<QualifiedName> copies;
  for (const TableDescription& other : stored) {
    if (SameName(other.name, key.referenced_table) &&
        records.CommittedIn(other.schema)[other.name].source == source) {
      if (SameName(other.schema, key.referenced_schema)) {
        return other.qualified_name();
      }
      copies.push_back(other.qualified_name());
    }
  }
  return copies.size() == 1 ? std::optional(copies.front()) : std::nullopt;
}

}  // namespace

std::string SourceName(const sources::SourceDatabase& database, const QualifiedName& table) {
  return fmt::format("{}, table {}.{}", database.name(), table.schema, table.name);
}

std::string SourceName(const sources::SourceDatabase& database, const CatalogTable& table) {
  return SourceName(database, QualifiedName{table.schema, table.name});
}

void ChooseCopiedViews(const ImportSession& session, sources::SourceDatabase& database,
                       const ImportCommand& command, std::vector<CatalogTable>& chosen) {
  if (!command.tables.empty()) {
    return;
  }
  const SchemaMap schemas(session, database, command);
  const std::vector<TableDescription> stored = session.Tables();
  for (const std::string& schema : command.schemas.empty() ? Names{""} : command.schemas) {
    const std::string into = schemas.Into(schema);
    ImportRecords::OfSchema records = ImportRecords(session).CommittedIn(into);
    for (CatalogTable& table : database.Tables(schema)) {
      const TableDescription* copy = TableNamed(stored, {into, table.name});
      if (table.is_derived && copy != nullptr &&
          records[copy->name].source == SourceName(database, table)) {
        chosen.push_back(std::move(table));
      }
    }
  }
}

void PlaceNewTargets(const ImportCommand& command, std::vector<ImportedTable>& tables) {
  Place(SchemaMap(command), tables);
}

void FindTargets(const ImportSession& session, ImportRecords& records,
                 sources::SourceDatabase& database, const ImportCommand& command,
                 std::vector<ImportedTable>& tables) {
  Place(SchemaMap(session, database, command), tables);
  // In one order for all imports, so that they cannot deadlock.
  std::set<std::string> schemas;
  for (const ImportedTable& table : tables) {
    schemas.insert(table.target.schema);
  }
  for (const std::string& schema : schemas) {
    records.Open(schema);
  }
  const std::vector<TableDescription> stored = session.Tables();
  SourceListing listing(database);
  for (ImportedTable& table : tables) {
    const std::string schema = table.target.schema;
    const std::string source = SourceName(database, table.source);
    if (const TableDescription* namesake = TableNamed(stored, table.target.qualified_name())) {
      const std::optional<ImportRecord> record = records.Find(namesake->qualified_name());
      if (record && record->source == source) {
        table.record = *record;
      } else if ((record || namesake->row_count > 0) && !command.full) {
        Stop(ErrorCode::kAlreadyExists,
             fmt::format("Table \"{}\" holds rows that {} {}. Import into a schema of its own:",
                         namesake->qualified_name().Label(),
                         record ? "came from" : "did not come from",
                         record ? record->source : source),
             {ImportElsewhere(session, command)});
      } else if (record) {
        // The database has moved, so its choices hold. Its ids and summaries may not.
        table.record = *record;
        table.record.summaries.reset();
        if (table.record.definition) {
          table.record.definition->id = 0;
        }
      }
      Adopt(session, command, *namesake, table);
      continue;
    }
    for (const auto& [name, record] : records.In(schema)) {
      const TableDescription* copy = TableNamed(stored, {schema, name});
      if (table.source.id != 0 && record.definition && record.definition->id == table.source.id &&
          copy != nullptr && listing.IsGone(table.source.schema, record)) {
        table.record = record;
        Adopt(session, command, *copy, table);
      }
    }
  }
}

void FollowTableNames(const ImportSession& session, ImportRecords& records,
                      sources::SourceDatabase& database, const ImportCommand& command,
                      std::vector<ImportedTable>& tables) {
  std::map<std::string, std::string> into;
  for (ImportedTable& table : tables) {
    TableDescription& target = table.target;
    into[table.source.schema] = target.schema;
    if (!SameName(target.name, table.source.name)) {
      session.Define(fmt::format("ALTER TABLE {} RENAME TO {}", SqlName(target),
                                 QuoteName(table.source.name)));
      records.Forget(target.qualified_name());
      target.name = table.source.name;
    }
  }
  if (!command.tables.empty()) {
    return;
  }
  const std::vector<TableDescription> stored = session.Tables();
  SourceListing listing(database);
  std::vector<Orphan> orphans;
  for (const auto& [source_schema, schema] : into) {
    for (const auto& [name, record] : ImportRecords::OfSchema(records.In(schema))) {
      const auto is_taken = [&, name = QualifiedName{schema, name}](const ImportedTable& table) {
        return SameName(table.target.qualified_name(), name);
      };
      if (!listing.IsGone(source_schema, record) || std::ranges::any_of(tables, is_taken)) {
        continue;
      }
      if (const TableDescription* copy = TableNamed(stored, {schema, name})) {
        orphans.push_back({copy, source_schema});
      }
      records.Forget({schema, name});
    }
  }
  DropOrphans(session, command, orphans);
}

void FindReferencedCopies(std::vector<ImportedTable>& tables) {
  std::map<QualifiedName, QualifiedName> copies;
  for (const ImportedTable& table : tables) {
    copies[{table.source.schema, table.source.name}] = table.target.qualified_name();
  }
  for (ImportedTable& table : tables) {
    for (const ForeignKeyDescription& key : table.keys.foreign_keys) {
      const auto copy = copies.find(key.target());
      table.referenced_copies.push_back(copy == copies.end() ? std::nullopt
                                                             : std::optional(copy->second));
    }
  }
}

void FindReferencedCopies(const ImportSession& session, const ImportRecords& records,
                          const sources::SourceDatabase& database,
                          std::vector<ImportedTable>& tables) {
  FindReferencedCopies(tables);
  const std::vector<TableDescription> stored = session.Tables();
  for (ImportedTable& table : tables) {
    for (std::size_t i = 0; i < table.referenced_copies.size(); ++i) {
      const ForeignKeyDescription& key = table.keys.foreign_keys[i];
      if (!table.referenced_copies[i]) {
        table.referenced_copies[i] =
            FindEarlierCopy(records, stored, SourceName(database, key.target()), table, key);
      }
    }
  }
}

}  // namespace orrery::cli
