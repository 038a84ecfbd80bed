#include "client/cli/import/imported_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "client/cli/load/column_matching.h"
#include "client/sources/column_names.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"

namespace orrery::cli {
namespace {

using sources::CatalogTable;

/// The position of the table called `name` or `schema.name`, in that case or else in any.
std::optional<std::size_t> FindCalled(const std::vector<CatalogTable>& tables,
                                      const std::string& name) {
  for (const bool is_exact : {true, false}) {
    const auto is = [&](const std::string& own) {
      return is_exact ? own == name : SameName(own, name);
    };
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < tables.size(); ++i) {
      if (!is(tables[i].name) && !is(tables[i].schema + "." + tables[i].name)) {
        continue;
      }
      if (found) {
        Fail(ErrorCode::kInvalidArgument, "\"{}\" may mean {}.{} or {}.{}. Write one of those.",
             name, tables[*found].schema, tables[*found].name, tables[i].schema, tables[i].name);
      }
      found = i;
    }
    if (found) {
      return found;
    }
  }
  return std::nullopt;
}

/// Applies a command's flags to the tables that they name.
class FlagReader {
 public:
  FlagReader(const std::vector<CatalogTable>& chosen, std::vector<ImportedTable>& tables)
      : chosen_(chosen), tables_(tables) {}

  void Apply(const ImportCommand& command) {
    for (const std::string& setting : command.watermarks) {
      SetColumn("--watermark", setting, &ImportedTable::watermark);
    }
    for (const std::string& setting : command.time_keys) {
      MakeDimension(SetColumn("--time-key", setting, &ImportedTable::time_key), "--time-key");
    }
    for (const std::string& setting : command.fact_times) {
      SetColumn("--fact-time", setting, &ImportedTable::fact_time);
    }
    for (const std::string& name : command.dimensions) {
      MakeDimension(Named("--dimension", name), "--dimension");
    }
    for (const std::string& setting : command.deletes) {
      SetDeletes(setting);
    }
    // It may also name a table that the source has dropped.
    for (const std::string& name : command.discards) {
      if (const std::optional<std::size_t> table = FindCalled(chosen_, name)) {
        tables_[*table].discards = true;
      }
    }
  }

 private:
  ImportedTable& Named(std::string_view flag, const std::string& name) {
    const std::optional<std::size_t> table = FindCalled(chosen_, name);
    if (!table) {
      Fail(ErrorCode::kInvalidArgument, "{} names \"{}\", which is not imported.", flag, name);
    }
    return tables_[*table];
  }

  /// `setting` is `TABLE.COLUMN`, and either name may hold a dot.
  ImportedTable& SetColumn(std::string_view flag, const std::string& setting,
                           std::string ImportedTable::* role) {
    for (auto dot = setting.rfind('.'); dot > 0 && dot < setting.size() - 1;
         dot = setting.rfind('.', dot - 1)) {
      if (const std::optional<std::size_t> found = FindCalled(chosen_, setting.substr(0, dot))) {
        ImportedTable& table = tables_[*found];
        if (!(table.*role).empty()) {
          Fail(ErrorCode::kInvalidArgument, "{} is given twice for {}.", flag, table.label);
        }
        const sources::ResultColumn* column = table.FindColumn(setting.substr(dot + 1));
        table.*role = column != nullptr ? column->name : setting.substr(dot + 1);
        return table;
      }
    }
    Fail(ErrorCode::kInvalidArgument, "{} takes TABLE.COLUMN of an imported table, not \"{}\".",
         flag, setting);
  }

  void SetDeletes(const std::string& setting) {
    const std::size_t sign = setting.rfind('=');
    const std::string word = sign == std::string::npos ? setting : setting.substr(sign + 1);
    if (word != "mirror" && word != "keep") {
      Fail(ErrorCode::kInvalidArgument,
           "--deletes takes mirror, keep, TABLE=mirror or TABLE=keep, not \"{}\".", setting);
    }
    const Deletes deletes = word == "keep" ? Deletes::kKeep : Deletes::kMirror;
    if (sign != std::string::npos) {
      Named("--deletes", setting.substr(0, sign)).deletes = deletes;
      return;
    }
    for (ImportedTable& table : tables_) {
      table.deletes = table.deletes == Deletes::kUndecided ? deletes : table.deletes;
    }
  }

  static void MakeDimension(ImportedTable& table, std::string_view flag) {
    if (table.keys.primary_key.empty()) {
      Fail(ErrorCode::kInvalidArgument,
           "{} needs a primary key, which {} lacks. Print the tables with --dry-run, add one, and "
           "create them before importing.",
           flag, table.label);
    }
    table.must_be_dimension = true;
  }

  const std::vector<CatalogTable>& chosen_;
  std::vector<ImportedTable>& tables_;
};

/// In a cycle, one table has to come before another that it references.
std::vector<ImportedTable> ReferencedFirst(const std::vector<ImportedTable>& tables) {
  std::vector<ImportedTable> ordered;
  std::set<const ImportedTable*> seen;
  const auto visit = [&](const auto& self, const ImportedTable& table) -> void {
    if (!seen.insert(&table).second) {
      return;
    }
    for (const ForeignKeyDescription& key : table.keys.foreign_keys) {
      const auto target = std::ranges::find_if(tables, [&](const ImportedTable& other) {
        return other.source.name == key.referenced_table &&
               other.source.schema == key.referenced_schema;
      });
      if (target != tables.end()) {
        self(self, *target);
      }
    }
    ordered.push_back(table);
  };
  for (const ImportedTable& table : tables) {
    visit(visit, table);
  }
  return ordered;
}

Names RequiredPaths(const ImportedTable& table, const std::vector<ImportedTable>& tables) {
  Names paths;
  for (const ForeignKeyDescription& key : table.keys.foreign_keys) {
    for (const ImportedTable& header : tables) {
      if (header.source.name != key.referenced_table ||
          header.source.schema != key.referenced_schema) {
        continue;
      }
      for (const sources::ResultColumn& column : header.columns) {
        for (const std::string& part : key.columns) {
          if (!column.nullable) {
            paths.push_back(part + "." + column.name);
          }
        }
      }
    }
  }
  return paths;
}

/// The source's columns that fill the target's primary key. Empty if it has none, or they do not.
Names SourceOfPrimaryKey(const ImportedTable& table) {
  const std::vector<CopiedColumn> copied = table.CopiedColumns();
  Names key;
  for (const std::string& name : table.target.primary_key) {
    const auto found = std::ranges::find_if(
        copied, [&](const CopiedColumn& column) { return column.target->name == name; });
    if (found == copied.end()) {
      return {};
    }
    key.push_back(found->source->name);
  }
  return key;
}

}  // namespace

const sources::ResultColumn* ImportedTable::FindColumn(const std::string& name) const {
  const auto found = std::ranges::find_if(
      columns, [&](const auto& column) { return SameName(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

const ColumnDescription* ImportedTable::TargetOf(const std::string& name) const {
  if (const ColumnDescription* namesake = ColumnNamed(target, name)) {
    return namesake;
  }
  const std::optional<std::size_t> near = sources::ColumnNames(ColumnNamesOf(target)).Find(name);
  return near && FindColumn(target.columns[*near].name) == nullptr ? &target.columns[*near]
                                                                   : nullptr;
}

Names ImportedTable::TargetsOf(const Names& names) const {
  Names targets;
  for (const std::string& name : names) {
    const ColumnDescription* column = TargetOf(name);
    if (column == nullptr) {
      return {};
    }
    targets.push_back(column->name);
  }
  return targets;
}

std::vector<CopiedColumn> ImportedTable::CopiedColumns() const {
  std::vector<CopiedColumn> copied;
  for (const sources::ResultColumn& column : columns) {
    if (const ColumnDescription* own = TargetOf(column.name)) {
      copied.push_back({&column, own});
    }
  }
  return copied;
}

Names ImportedTable::RowKey() const {
  if (Names key = SourceOfPrimaryKey(*this); !key.empty()) {
    if (versioning() == Versioning::kHistory) {
      key.push_back(FindColumn(target.time_key)->name);
    }
    return key;
  }
  std::vector<Names> candidates = keys.unique_keys;
  candidates.insert(candidates.begin(), keys.primary_key);
  for (const Names& key : candidates) {
    const Names targets = TargetsOf(key);
    const auto is_blank = [&](const std::string& name) { return HasName(blank_columns, name); };
    if (!targets.empty() && std::ranges::none_of(targets, is_blank)) {
      return key;
    }
  }
  return {};
}

bool ImportedTable::is_keyed() const { return !SourceOfPrimaryKey(*this).empty(); }

Versioning ImportedTable::versioning() const {
  if (target.time_key.empty()) {
    return Versioning::kNone;
  }
  if (FindColumn(target.time_key) == nullptr) {
    return Versioning::kSnapshots;
  }
  return repeats_keys || (HasName(keys.primary_key, target.time_key) && !HasUniqueKey())
             ? Versioning::kHistory
             : Versioning::kDated;
}

bool ImportedTable::adds_versions() const {
  return versioning() == Versioning::kSnapshots || versioning() == Versioning::kDated;
}

bool ImportedTable::HasUniqueKey() const {
  const auto is_within_key = [&](const Names& key) {
    return !key.empty() && std::ranges::all_of(key, [&](const std::string& name) {
      return HasName(target.primary_key, name);
    });
  };
  return is_within_key(keys.primary_key) || std::ranges::any_of(keys.unique_keys, is_within_key);
}

bool ImportedTable::outlives_source() const {
  return adds_versions() || (!watermark.empty() && deletes == Deletes::kKeep) ||
         record.referenced_rows > 0;
}

std::vector<CatalogTable> ChooseTables(sources::SourceDatabase& database,
                                       const ImportCommand& command) {
  std::vector<CatalogTable> all;
  std::set<std::string> listed;
  for (const std::string& schema : command.schemas.empty() ? Names{""} : command.schemas) {
    if (!listed.insert(schema).second) {
      Fail(ErrorCode::kInvalidArgument, "--schema {} is given twice.", schema);
    }
    std::vector<CatalogTable> own = database.Tables(schema);
    if (command.tables.empty()) {
      std::erase_if(own, [](const CatalogTable& table) { return table.is_derived; });
    }
    if (own.empty()) {
      Fail(ErrorCode::kNotFound, "{} has no tables in {}. Name the right one with --schema.",
           database.name(), schema.empty() ? "its default schema" : "schema \"" + schema + "\"");
    }
    all.insert(all.end(), own.begin(), own.end());
  }
  std::vector<CatalogTable> named;
  for (const std::string& name : command.tables) {
    const std::optional<std::size_t> found = FindCalled(all, name);
    if (!found) {
      Names names(all.size());
      std::ranges::transform(all, names.begin(), &CatalogTable::name);
      Fail(ErrorCode::kNotFound,
           "{} has no table \"{}\". It has: {}. For another schema, pass --schema.",
           database.name(), name, fmt::join(names, ", "));
    }
    if (std::ranges::count(named, all[*found].sql_name, &CatalogTable::sql_name) == 0) {
      named.push_back(all[*found]);
    }
  }
  return command.tables.empty() ? all : named;
}

std::vector<ImportedTable> DescribeTables(sources::SourceDatabase& database,
                                          const std::vector<CatalogTable>& chosen,
                                          const ImportCommand& command) {
  std::vector<ImportedTable> tables;
  std::map<std::string, std::vector<CatalogTable>> in_snapshot;
  for (const CatalogTable& source : chosen) {
    // A table may have been replaced by a namesake since it was chosen.
    std::vector<CatalogTable>& listed = in_snapshot[source.schema];
    if (listed.empty()) {
      listed = database.Tables(source.schema);
    }
    const auto now = std::ranges::find(listed, source.name, &CatalogTable::name);
    ImportedTable& table = tables.emplace_back();
    table.source = source;
    table.source.id = now != listed.end() ? now->id : source.id;
    table.label = command.schemas.size() > 1 ? source.schema + "." + source.name : source.name;
    table.columns = database.Columns(source);
    table.keys = database.Keys(source);
    table.invalid_as_null = command.invalid_as_null;
    const auto is_nullable = [&](const auto& name) { return table.FindColumn(name)->nullable; };
    for (const Names& key : table.keys.unique_keys) {
      if (table.keys.primary_key.empty() && std::ranges::none_of(key, is_nullable)) {
        table.keys.primary_key = key;
      }
    }
  }
  for (ImportedTable& table : tables) {
    table.required_paths = RequiredPaths(table, tables);
  }
  FlagReader(chosen, tables).Apply(command);
  return ReferencedFirst(tables);
}

ColumnDescription ProposedColumn(const sources::ResultColumn& column) {
  return {column.name, column.type.value_or(kBareNumericColumnType)};
}

RecordedColumn RecordOf(const sources::ResultColumn& column) {
  const auto& enum_type = column.enum_type;
  const std::string type = ProposedColumn(column).type.ToString();
  return {column.id,
          column.name,
          column.declared_type,
          enum_type ? type + " as " + enum_type->name : type,
          enum_type ? enum_type->labels : Names(),
          enum_type ? enum_type->label_ids : Names()};
}

}  // namespace orrery::cli
