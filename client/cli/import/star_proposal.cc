#include "client/cli/import/star_proposal.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

#include "client/cli/import/fact_times.h"
#include "client/cli/import/source_queries.h"
#include "client/cli/import/wide_numbers.h"

namespace orrery::cli {
namespace {

/// Requires: the table has the column.
ColumnDescription& ColumnToEdit(TableDescription& table, const std::string& name) {
  return table.columns[ColumnNamed(table, name) - table.columns.data()];
}

class Proposer {
 public:
  Proposer(const std::shared_ptr<sources::SourceDatabase>& database, const ImportCommand& command,
           std::vector<TableDescription> stored, const std::vector<ImportedTable>& tables)
      : database_(database), command_(command), tables_(tables), defined_(std::move(stored)) {}

  void Define(ImportedTable& table) {
    TableDescription& target = table.target;
    for (const ColumnDescription& column : OutgrownNumbers(database_, command_, table)) {
      ColumnToEdit(target, column.name).type = column.type;
    }
    ChooseKind(table);
    for (const std::string& name : target.primary_key) {
      // Such a value has several spellings, so it can be a key only as its text.
      Type& type = ColumnToEdit(target, name).type;
      type = type.has_synonyms() ? kTextType : type;
    }
    for (std::size_t i = 0; i < table.referenced_copies.size(); ++i) {
      const ForeignKeyDescription& key = table.keys.foreign_keys[i];
      if (const std::string why = AddForeignKey(key, table.referenced_copies[i], table);
          !why.empty()) {
        table.notes.push_back(LeftOutKey(table, key, why));
      }
    }
    if (target.kind == RelationKind::kComposite) {
      ChooseOrder(table);
    }
    std::vector<std::size_t> all_keys(target.foreign_keys.size());
    std::iota(all_keys.begin(), all_keys.end(), 0);
    DateReferences(command_, defined_, all_keys, table, target);
    defined_.push_back(target);
  }

 private:
  [[nodiscard]] bool IsReferenced(const ImportedTable& table) const {
    return std::ranges::any_of(tables_, [&](const ImportedTable& other) {
      return std::ranges::count(other.referenced_copies, table.target.qualified_name()) > 0;
    });
  }

  void ChooseKind(ImportedTable& table) const {
    TableDescription& target = table.target;
    const Names& key = table.keys.primary_key;
    const bool is_referenced = !key.empty() && IsReferenced(table);
    if (table.must_be_dimension || (is_referenced && table.watermark.empty() &&
                                    CountRows(database_, table) <= kMaxDimensionRows)) {
      target.kind = RelationKind::kDimension;
    }
    // A watermark that is not the key brings changed rows, which are found quickest by their key.
    if (target.kind == RelationKind::kDimension || is_referenced ||
        (!table.watermark.empty() && key != std::vector{table.watermark})) {
      target.primary_key = key;
    }
    if (!table.time_key.empty()) {
      target.kind = RelationKind::kVersionedDimension;
      target.time_key = table.time_key;
      std::erase(target.primary_key, table.time_key);
      if (table.FindColumn(table.time_key) == nullptr) {
        // A commit time is an instant, and must be the same one for queries in every zone.
        target.columns.push_back(
            {table.time_key, command_.follow ? kTimestampTzType : kTimestampType});
      }
    }
  }

  /// Returns what stands in the way, or nothing.
  std::string AddForeignKey(const ForeignKeyDescription& declared,
                            const std::optional<QualifiedName>& copy, ImportedTable& table) const {
    TableDescription& target = table.target;
    if (!copy) {
      return declared.referenced_schema == table.source.schema
                 ? "that table is not imported"
                 : "that table is not imported, as it would be with a --schema for each schema";
    }
    const TableDescription* referenced =
        SameName(*copy, target.qualified_name()) ? &target : TableNamed(defined_, *copy);
    if (referenced == nullptr) {
      return "the tables reference each other";
    }
    std::optional<ForeignKeyDescription> key = ForeignKeyTo(*referenced, declared);
    if (!key) {
      return std::string(kNotToPrimaryKey);
    }
    for (std::size_t i = 0; i < key->columns.size(); ++i) {
      ColumnDescription& own = ColumnToEdit(target, key->columns[i]);
      const ColumnDescription& other = *ColumnNamed(*referenced, key->referenced_columns[i]);
      if (!own.type.is_integer() || !other.type.is_integer()) {
        own.type = other.type;
        own.enum_sql = other.enum_sql;
      }
    }
    // A source may declare one key many times.
    if (std::ranges::none_of(target.foreign_keys, [&](const auto& other) {
          return other.columns == key->columns && other.target() == key->target();
        })) {
      target.foreign_keys.push_back(std::move(*key));
    }
    return {};
  }

  /// A detail table's key starts with that of its master, which lies on disk in that order.
  [[nodiscard]] const TableDescription* ParentOf(const ImportedTable& table) const {
    const Names& own_key = table.keys.primary_key;
    const std::vector<ForeignKeyDescription>& keys = table.target.foreign_keys;
    for (const ForeignKeyDescription& key : keys) {
      const TableDescription* master = TableNamed(defined_, key.target());
      if (master != nullptr && master->kind == RelationKind::kComposite &&
          master->sort_key == master->primary_key && key.columns.size() < own_key.size() &&
          std::equal(key.columns.begin(), key.columns.end(), own_key.begin()) &&
          std::ranges::count(keys, key.target(), &ForeignKeyDescription::target) == 1) {
        return master;
      }
    }
    return nullptr;
  }

  void ChooseOrder(ImportedTable& table) const {
    TableDescription& target = table.target;
    if (!target.primary_key.empty()) {
      target.sort_key = target.primary_key;
    } else if (const TableDescription* parent = ParentOf(table)) {
      target.kind = RelationKind::kAttached;
      target.parent = parent->name;
      target.parent_schema = parent->schema;
    } else {
      target.sort_key = ProposeSortKey(target, SampleColumns(database_, table));
    }
  }

  const std::shared_ptr<sources::SourceDatabase>& database_;
  const ImportCommand& command_;
  const std::vector<ImportedTable>& tables_;
  std::vector<TableDescription> defined_;
};

}  // namespace

void ProposeColumns(ImportedEnums& enums, std::vector<ImportedTable>& tables) {
  for (ImportedTable& table : tables) {
    if (!table.is_new) {
      continue;
    }
    for (const sources::ResultColumn& column : table.columns) {
      table.target.columns.push_back(enums.Propose(table, column));
      if (!column.other_comparison.empty()) {
        table.notes.push_back(
            fmt::format("The source {} in {}.{}, and Orrery compares text by bytes.",
                        column.other_comparison, table.label, column.name));
      }
    }
  }
}

void ProposeStar(const std::shared_ptr<sources::SourceDatabase>& database,
                 const ImportCommand& command, std::vector<TableDescription> stored,
                 std::vector<ImportedTable>& tables) {
  Proposer proposer(database, command, std::move(stored), tables);
  for (ImportedTable& table : tables) {
    if (table.is_new) {
      proposer.Define(table);
    }
  }
}

std::optional<ForeignKeyDescription> ForeignKeyTo(const TableDescription& referenced,
                                                  const ForeignKeyDescription& declared) {
  const auto own_column = [&](const std::string& referenced_column) {
    const Names& names = declared.referenced_columns;
    const auto found = std::ranges::find_if(
        names, [&](const auto& name) { return SameName(name, referenced_column); });
    return found == names.end() ? "" : declared.columns[found - names.begin()];
  };
  ForeignKeyDescription key{.referenced_table = referenced.name,
                            .referenced_columns = referenced.primary_key,
                            .time_column = own_column(referenced.time_key),
                            .referenced_schema = referenced.schema};
  for (const std::string& column : referenced.primary_key) {
    key.columns.push_back(own_column(column));
  }
  if (std::ranges::count(key.columns, "") > 0 ||
      key.columns.size() + (key.time_column.empty() ? 0 : 1) != declared.columns.size()) {
    return std::nullopt;
  }
  if (!key.time_column.empty()) {
    key.referenced_columns.push_back(referenced.time_key);
  }
  return key;
}

std::string LeftOutKey(const ImportedTable& table, const ForeignKeyDescription& declared,
                       std::string_view why) {
  const bool is_beside = declared.referenced_schema == table.source.schema;
  return fmt::format("The foreign key from {} ({}) to {}{} is left out: {}.", table.label,
                     fmt::join(declared.columns, ", "),
                     is_beside ? "" : declared.referenced_schema + ".", declared.referenced_table,
                     why);
}

}  // namespace orrery::cli
