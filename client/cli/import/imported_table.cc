#include "client/cli/import/imported_table.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "proto/types/error.h"

namespace orrery::cli {
namespace {

using sources::CatalogTable;

std::vector<CatalogTable> NamedTables(sources::SourceDatabase& database,
                                      const ImportCommand& command) {
  std::vector<CatalogTable> all = database.Tables(command.schema);
  if (command.tables.empty()) {
    std::erase_if(all, [](const CatalogTable& table) { return table.is_derived; });
  }
  if (all.empty()) {
    Fail(ErrorCode::kNotFound, "{} has no tables in {}. Name the right one with --schema.",
         database.name(),
         command.schema.empty() ? "its default schema" : "schema \"" + command.schema + "\"");
  }
  std::vector<CatalogTable> named;
  for (const std::string& name : command.tables) {
    auto found = std::ranges::find(all, name, &CatalogTable::name);
    if (found == all.end()) {
      found = std::ranges::find_if(
          all, [&](const auto& table) { return absl::EqualsIgnoreCase(table.name, name); });
    }
    if (found == all.end()) {
      std::vector<std::string> names(all.size());
      std::ranges::transform(all, names.begin(), &CatalogTable::name);
      Fail(ErrorCode::kNotFound,
           "{} has no table \"{}\". It has: {}. For another schema, pass --schema.",
           database.name(), name, fmt::join(names, ", "));
    }
    if (std::ranges::count(named, found->name, &CatalogTable::name) == 0) {
      named.push_back(*found);
    }
  }
  return command.tables.empty() ? all : named;
}

ImportedTable* FindTable(std::vector<ImportedTable>& tables, const std::string& name) {
  const auto found = std::ranges::find_if(tables, [&](const ImportedTable& table) {
    return absl::EqualsIgnoreCase(table.source.name, name);
  });
  return found == tables.end() ? nullptr : &*found;
}

/// `setting` is `TABLE.COLUMN`, and either name may hold a dot.
ImportedTable& SetColumn(std::vector<ImportedTable>& tables, std::string_view flag,
                         const std::string& setting, std::string ImportedTable::* role) {
  for (auto dot = setting.find('.'); dot < setting.size() - 1; dot = setting.find('.', dot + 1)) {
    if (ImportedTable* table = FindTable(tables, setting.substr(0, dot))) {
      if (!(table->*role).empty()) {
        Fail(ErrorCode::kInvalidArgument, "{} is given twice for {}.", flag, table->source.name);
      }
      const sources::ResultColumn* column = table->FindColumn(setting.substr(dot + 1));
      table->*role = column != nullptr ? column->name : setting.substr(dot + 1);
      return *table;
    }
  }
  Fail(ErrorCode::kInvalidArgument, "{} takes TABLE.COLUMN of an imported table, not \"{}\".", flag,
       setting);
}

void MakeDimension(ImportedTable& table, std::string_view flag) {
  if (table.keys.primary_key.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "{} needs a primary key, which {} lacks. Print the tables with --dry-run, add one, and "
         "create them before importing.",
         flag, table.source.name);
  }
  table.must_be_dimension = true;
}

}  // namespace

const sources::ResultColumn* ImportedTable::FindColumn(const std::string& name) const {
  const auto found = std::ranges::find_if(
      columns, [&](const auto& column) { return absl::EqualsIgnoreCase(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

std::vector<ImportedTable> ChooseTables(sources::SourceDatabase& database,
                                        const ImportCommand& command) {
  std::vector<ImportedTable> tables;
  std::vector<CatalogTable> named = NamedTables(database, command);
  database.BeginSnapshot(named);
  for (CatalogTable& source : named) {
    if (const ImportedTable* twin = FindTable(tables, source.name)) {
      Fail(ErrorCode::kAlreadyExists,
           "The names \"{}\" and \"{}\" differ only in case, which Orrery ignores. Name the tables "
           "to import.",
           twin->source.name, source.name);
    }
    ImportedTable& table = tables.emplace_back();
    table.columns = database.Columns(source);
    table.keys = database.Keys(source);
    for (ForeignKeyDescription& key : table.keys.foreign_keys) {
      if (key.referenced_schema != source.schema) {
        key.referenced_table = key.referenced_schema + "." + key.referenced_table;
      }
    }
    table.source = std::move(source);
  }
  for (const std::string& setting : command.watermarks) {
    SetColumn(tables, "--watermark", setting, &ImportedTable::watermark);
  }
  for (const std::string& setting : command.time_keys) {
    MakeDimension(SetColumn(tables, "--time-key", setting, &ImportedTable::time_key), "--time-key");
  }
  for (const std::string& name : command.dimensions) {
    ImportedTable* table = FindTable(tables, name);
    if (table == nullptr) {
      Fail(ErrorCode::kInvalidArgument, "--dimension names \"{}\", which is not imported.", name);
    }
    MakeDimension(*table, "--dimension");
  }
  return tables;
}

}  // namespace orrery::cli
