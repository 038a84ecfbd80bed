#include "client/cli/import/star_proposal.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "client/cli/import/source_queries.h"
#include "proto/types/decimal.h"

namespace orrery::cli {
namespace {

/// A larger table goes on disk, unless the user says otherwise.
constexpr std::uint64_t kMaxDimensionRows = 5'000'000;

bool SameName(const std::string& left, const std::string& right) {
  return absl::EqualsIgnoreCase(left, right);
}

/// Requires: the table has the column.
template <typename Table>
auto& ColumnNamed(Table& table, const std::string& name) {
  return *std::ranges::find_if(table.columns,
                               [&](const auto& column) { return SameName(column.name, name); });
}

/// In a cycle, one table has to come before another that it references.
std::vector<ImportedTable> ReferencedFirst(const std::vector<ImportedTable>& tables) {
  std::vector<ImportedTable> ordered;
  std::set<std::string> seen;
  const auto visit = [&](const auto& self, const ImportedTable& table) -> void {
    if (!seen.insert(table.source.name).second) {
      return;
    }
    for (const ForeignKeyDescription& key : table.keys.foreign_keys) {
      const auto target = std::ranges::find_if(
          tables, [&](const auto& other) { return other.source.name == key.referenced_table; });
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

class Proposer {
 public:
  Proposer(const std::shared_ptr<sources::SourceDatabase>& database,
           const std::vector<TableDescription>& existing, const std::vector<ImportedTable>& tables)
      : database_(database), tables_(tables) {
    for (const TableDescription& table : existing) {
      defined_.push_back(&table);
    }
  }

  void Define(ImportedTable& table) {
    TableDescription& target = table.target = {.name = table.source.name};
    for (const sources::ResultColumn& column : table.columns) {
      target.columns.push_back({column.name, column.type.value_or(kBareNumericColumnType)});
    }
    ChooseKind(table);
    for (const std::string& name : target.primary_key) {
      // Such a value has several spellings, so it can be a key only as its text.
      Type& type = ColumnNamed(target, name).type;
      type = type.has_synonyms() ? kTextType : type;
    }
    defined_.push_back(&target);
    for (const ForeignKeyDescription& key : table.keys.foreign_keys) {
      if (const std::string_view obstacle = AddForeignKey(key, target); !obstacle.empty()) {
        table.notes.push_back(fmt::format("The foreign key from {} ({}) to {} is left out: {}.",
                                          target.name, fmt::join(key.columns, ", "),
                                          key.referenced_table, obstacle));
      }
    }
    if (target.kind == RelationKind::kComposite) {
      ChooseOrder(table);
      DateReferences(table);
    }
  }

 private:
  [[nodiscard]] bool IsReferenced(const ImportedTable& table) const {
    return std::ranges::any_of(tables_, [&](const ImportedTable& other) {
      return std::ranges::count(other.keys.foreign_keys, table.source.name,
                                &ForeignKeyDescription::referenced_table) > 0;
    });
  }

  [[nodiscard]] const TableDescription* FindDefined(const std::string& name) const {
    const auto found = std::ranges::find_if(
        defined_, [&](const auto* table) { return SameName(table->name, name); });
    return found == defined_.end() ? nullptr : *found;
  }

  void ChooseKind(ImportedTable& table) const {
    TableDescription& target = table.target;
    const std::vector<std::string>& key = table.keys.primary_key;
    const bool is_referenced = !key.empty() && IsReferenced(table);
    if (table.must_be_dimension || (is_referenced && table.watermark.empty() &&
                                    CountRows(database_, table) <= kMaxDimensionRows)) {
      target.kind = RelationKind::kDimension;
    }
    // A watermark that is not the key may bring a row again, which must then replace itself.
    if (target.kind == RelationKind::kDimension || is_referenced ||
        (!table.watermark.empty() && key != std::vector{table.watermark})) {
      target.primary_key = key;
    }
    if (!table.time_key.empty()) {
      target.kind = RelationKind::kVersionedDimension;
      target.time_key = table.time_key;
      std::erase(target.primary_key, table.time_key);
      if (table.FindColumn(table.time_key) == nullptr) {
        target.columns.push_back({table.time_key, kTimestampType});
      }
    }
  }

  /// Returns what stands in the way, or nothing.
  std::string_view AddForeignKey(const ForeignKeyDescription& source_key,
                                 TableDescription& table) const {
    const TableDescription* referenced = FindDefined(source_key.referenced_table);
    if (referenced == nullptr) {
      const auto is_target = [&](const auto& other) {
        return other.source.name == source_key.referenced_table;
      };
      return std::ranges::any_of(tables_, is_target) ? "the tables reference each other"
                                                     : "that table is not imported";
    }
    const auto own_column = [&](const std::string& referenced_column) {
      const auto& names = source_key.referenced_columns;
      const auto found = std::ranges::find_if(
          names, [&](const auto& name) { return SameName(name, referenced_column); });
      return found == names.end() ? "" : source_key.columns[found - names.begin()];
    };
    ForeignKeyDescription key{.referenced_table = referenced->name,
                              .referenced_columns = referenced->primary_key,
                              .time_column = own_column(referenced->time_key)};
    for (const std::string& column : referenced->primary_key) {
      key.columns.push_back(own_column(column));
    }
    if (std::ranges::count(key.columns, "") > 0 ||
        key.columns.size() + (key.time_column.empty() ? 0 : 1) != source_key.columns.size()) {
      return "it does not reference the primary key";
    }
    for (std::size_t i = 0; i < key.columns.size(); ++i) {
      Type& type = ColumnNamed(table, key.columns[i]).type;
      const Type key_type = ColumnNamed(*referenced, key.referenced_columns[i]).type;
      type = type.is_integer() && key_type.is_integer() ? type : key_type;
    }
    if (!key.time_column.empty()) {
      key.referenced_columns.push_back(referenced->time_key);
    }
    // A source may declare one key many times.
    if (std::ranges::none_of(table.foreign_keys, [&](const auto& other) {
          return other.columns == key.columns && other.referenced_table == key.referenced_table;
        })) {
      table.foreign_keys.push_back(std::move(key));
    }
    return {};
  }

  /// A detail table's key starts with that of its master, which lies on disk in that order.
  [[nodiscard]] std::string ParentOf(const ImportedTable& table) const {
    const std::vector<std::string>& own_key = table.keys.primary_key;
    const std::vector<ForeignKeyDescription>& keys = table.target.foreign_keys;
    for (const ForeignKeyDescription& key : keys) {
      const TableDescription& master = *FindDefined(key.referenced_table);
      if (master.kind == RelationKind::kComposite && master.sort_key == master.primary_key &&
          key.columns.size() < own_key.size() &&
          std::equal(key.columns.begin(), key.columns.end(), own_key.begin()) &&
          std::ranges::count(keys, key.referenced_table,
                             &ForeignKeyDescription::referenced_table) == 1) {
        return master.name;
      }
    }
    return {};
  }

  void ChooseOrder(ImportedTable& table) const {
    TableDescription& target = table.target;
    if (!target.primary_key.empty()) {
      target.sort_key = target.primary_key;
    } else if (target.parent = ParentOf(table); !target.parent.empty()) {
      target.kind = RelationKind::kAttached;
    } else {
      target.sort_key = ProposeSortKey(target, SampleColumns(database_, table));
    }
  }

  /// Its sort key if that is a time, or else its first date or timestamp. Empty if it has none.
  [[nodiscard]] static std::string OwnTimeOf(const TableDescription& table) {
    if (!table.sort_key.empty() && ColumnNamed(table, table.sort_key.front()).type.is_time()) {
      return table.sort_key.front();
    }
    const auto time = std::ranges::find_if(
        table.columns, [](const auto& column) { return column.type.is_time(); });
    return time == table.columns.end() ? "" : time->name;
  }

  /// The path to the time of its parent, or else of the first table with a time that it references
  /// and that holds facts or begins its key.
  [[nodiscard]] std::string HeaderTimeOf(const ImportedTable& table) const {
    const std::vector<std::string>& own_key = table.keys.primary_key;
    std::string path;
    for (const ForeignKeyDescription& key : table.target.foreign_keys) {
      const TableDescription& header = *FindDefined(key.referenced_table);
      const bool is_header = header.kind == RelationKind::kComposite ||
                             (header.kind == RelationKind::kDimension && !own_key.empty() &&
                              key.columns.front() == own_key.front());
      const std::string time = is_header ? OwnTimeOf(header) : "";
      if (!time.empty() && (path.empty() || header.name == table.target.parent)) {
        path = key.columns.front() + "." + time;
      }
    }
    return path;
  }

  /// A fact sees each versioned dimension as it was at the fact's own time, or at its header's.
  void DateReferences(ImportedTable& table) const {
    const std::string own_time = OwnTimeOf(table.target);
    const std::string time = own_time.empty() ? HeaderTimeOf(table) : own_time;
    for (ForeignKeyDescription& key : table.target.foreign_keys) {
      const std::string& time_key = FindDefined(key.referenced_table)->time_key;
      if (!time.empty() && !time_key.empty() && key.time_column.empty()) {
        key.time_column = time;
        key.referenced_columns.push_back(time_key);
      }
    }
  }

  const std::shared_ptr<sources::SourceDatabase>& database_;
  const std::vector<ImportedTable>& tables_;
  std::vector<const TableDescription*> defined_;
};

}  // namespace

void ProposeStar(const std::shared_ptr<sources::SourceDatabase>& database,
                 const std::vector<TableDescription>& existing,
                 std::vector<ImportedTable>& tables) {
  tables = ReferencedFirst(tables);
  Proposer proposer(database, existing, tables);
  for (ImportedTable& table : tables) {
    if (table.is_new) {
      proposer.Define(table);
    }
  }
}

}  // namespace orrery::cli
