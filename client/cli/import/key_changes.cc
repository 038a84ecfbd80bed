#include "client/cli/import/key_changes.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/cli/import/alteration.h"
#include "client/cli/import/fact_times.h"
#include "client/cli/import/star_proposal.h"
#include "client/cli/table_sql.h"
#include "client/cli/terminal/messages.h"

namespace orrery::cli {
namespace {

/// Whether `declared`, the source's columns of a foreign key, are those of `key` in any order.
bool HasColumns(const ImportedTable& table, const Names& declared,
                const ForeignKeyDescription& key) {
  Names own = table.TargetsOf(declared);
  if (own.size() > key.columns.size()) {
    std::erase(own, key.time_column);
  }
  return std::ranges::is_permutation(own, key.columns);
}

/// The source's own form of `key`, or null.
const ForeignKeyDescription* DeclaredAs(const ImportedTable& table,
                                        const ForeignKeyDescription& key) {
  for (std::size_t i = 0; i < table.referenced_copies.size(); ++i) {
    const std::optional<QualifiedName>& copy = table.referenced_copies[i];
    if ((!copy || SameName(*copy, key.target())) &&
        HasColumns(table, table.keys.foreign_keys[i].columns, key)) {
      return &table.keys.foreign_keys[i];
    }
  }
  return nullptr;
}

/// A key with a time stays, since it decides which version a join finds.
bool SourceHasDropped(const ImportedTable& table, const ForeignKeyDescription& key) {
  const auto& recorded = table.record.definition;
  const auto leads_to_time = [&](const ForeignKeyDescription& other) {
    return other.time_column.starts_with(key.columns.front() + ".");
  };
  return recorded && key.time_column.empty() && DeclaredAs(table, key) == nullptr &&
         std::ranges::none_of(table.target.foreign_keys, leads_to_time) &&
         std::ranges::any_of(recorded->foreign_keys,
                             [&](const Names& old) { return HasColumns(table, old, key); });
}

/// Whether the user asks for another time than the key has.
bool IsRedated(const ImportedTable& table, const ForeignKeyDescription& key,
               const std::vector<TableDescription>& stored) {
  const ForeignKeyDescription* declared = DeclaredAs(table, key);
  return !table.fact_time.empty() && !TableNamed(stored, key.target())->time_key.empty() &&
         (declared == nullptr || declared->columns.size() == key.columns.size()) &&
         !SameName(table.fact_time, key.time_column.empty() ? kNoFactTime : key.time_column);
}

class Disturbance {
 public:
  Disturbance(const KeyChanges::Changes& changes, const std::vector<TableDescription>& stored)
      : changes_(changes), stored_(stored) {}

  [[nodiscard]] bool Reaches(const TableDescription& table,
                             const ForeignKeyDescription& key) const {
    const TableDescription& referenced = *TableNamed(stored_, key.target());
    const auto found = changes_.find(key.target());
    if (Touches(table, key.columns) || Touches(referenced, referenced.primary_key) ||
        (found != changes_.end() && found->second.primary_key)) {
      return true;
    }
    const std::optional<FactTime> time = FindFactTime(table, key.time_column, stored_);
    return time && (Touches(*time->table, {time->column}) ||
                    (time->through != nullptr && Reaches(table, *time->through)));
  }

 private:
  [[nodiscard]] bool Touches(const TableDescription& table, const Names& columns) const {
    const auto found = changes_.find(table.qualified_name());
    return found != changes_.end() && std::ranges::any_of(columns, [&](const std::string& name) {
             return found->second.Disturbs(table, name);
           });
  }

  const KeyChanges::Changes& changes_;
  const std::vector<TableDescription>& stored_;
};

/// Whether the last run did not know of the key, or had no copy of its table.
bool IsNewKey(const ImportedTable& table, const ForeignKeyDescription& declared) {
  const auto& recorded = table.record.definition;
  return table.is_new ||
         (recorded && std::ranges::count(recorded->foreign_keys, declared.columns) == 0);
}

bool IsToPrimaryKey(sources::SourceDatabase& database, const ForeignKeyDescription& declared) {
  const std::vector<sources::CatalogTable> tables = database.Tables(declared.referenced_schema);
  const auto found =
      std::ranges::find(tables, declared.referenced_table, &sources::CatalogTable::name);
  return found != tables.end() && std::ranges::is_permutation(database.Keys(*found).primary_key,
                                                              declared.referenced_columns);
}

bool StillFits(const TableDescription& table, const ForeignKeyDescription& key,
               const std::vector<TableDescription>& stored) {
  return TableNamed(stored, key.target())->primary_key == key.referenced_columns &&
         std::ranges::all_of(key.columns, [&](const std::string& name) {
           return ColumnNamed(table, name) != nullptr;
         });
}

}  // namespace

ImportedTable* KeyChanges::Imported(const TableDescription& table) const {
  const auto found = std::ranges::find_if(tables_, [&](const ImportedTable& other) {
    return !other.is_new && other.target.qualified_name() == table.qualified_name();
  });
  return found == tables_.end() ? nullptr : &*found;
}

void KeyChanges::Loosen(const Changes& changes) {
  const std::vector<TableDescription> stored = session_.Tables();
  const Disturbance disturbance(changes, stored);
  for (const TableDescription& table : stored) {
    const ImportedTable* imported = Imported(table);
    const auto is_dropped = [&](const ForeignKeyDescription& key) {
      return imported != nullptr && SourceHasDropped(*imported, key);
    };
    const auto must_go = [&](const ForeignKeyDescription& key) {
      return is_dropped(key) || disturbance.Reaches(table, key) ||
             (imported != nullptr && IsRedated(*imported, key, stored));
    };
    // A key with a time may rely on one without, so it goes first.
    std::vector<ForeignKeyDescription> keys = table.foreign_keys;
    std::ranges::partition(keys, [](const auto& key) { return !key.time_column.empty(); });
    Names actions;
    for (const ForeignKeyDescription& key : keys) {
      // Keys of the same columns cannot be told apart by name.
      if (std::ranges::none_of(keys, [&](const ForeignKeyDescription& other) {
            return other.columns == key.columns && must_go(other);
          })) {
        continue;
      }
      const bool is_to_parent = key.target() == QualifiedName{table.parent_schema, table.parent};
      LooseKey& loose = loose_[table.qualified_name()].emplace_back(
          LooseKey{key, !is_dropped(key), is_to_parent});
      if (imported != nullptr && IsRedated(*imported, key, stored)) {
        loose.key.time_column.clear();
      }
      for (std::string& action : DropKeyActions(session_, table, key.columns, true)) {
        if (!HasName(actions, action)) {
          actions.push_back(std::move(action));
        }
      }
    }
    AlterTable(session_, command_, table, actions);
  }
}

std::vector<ForeignKeyDescription> KeyChanges::NewKeys(
    ImportedTable& table, const std::vector<TableDescription>& stored,
    const std::vector<ForeignKeyDescription>& restored) const {
  std::vector<ForeignKeyDescription> present = table.target.foreign_keys;
  present.insert(present.end(), restored.begin(), restored.end());
  std::vector<ForeignKeyDescription> added;
  const auto loose = loose_.find(table.target.qualified_name());
  for (std::size_t i = 0; i < table.referenced_copies.size(); ++i) {
    const std::optional<QualifiedName>& copy = table.referenced_copies[i];
    ForeignKeyDescription declared = table.keys.foreign_keys[i];
    const auto has_columns = [&](const auto& key) {
      return HasColumns(table, declared.columns, key);
    };
    if (!copy || std::ranges::any_of(present, [&](const auto& key) {
          return has_columns(key) && SameName(key.target(), *copy);
        })) {
      continue;
    }
    // Otherwise the user has left it out.
    const bool is_new = IsNewKey(table, declared) ||
                        (loose != loose_.end() &&
                         std::ranges::any_of(loose->second, has_columns, &LooseKey::key)) ||
                        std::ranges::any_of(tables_, [&](const ImportedTable& other) {
                          return other.is_new && SameName(other.target.qualified_name(), *copy);
                        });
    declared.columns = table.TargetsOf(declared.columns);
    if (!is_new || declared.columns.empty()) {
      continue;
    }
    if (const auto key = ForeignKeyTo(*TableNamed(stored, *copy), declared)) {
      present.push_back(*key);
      added.push_back(*key);
    } else {
      table.notes.push_back(LeftOutKey(table, declared, kNotToPrimaryKey));
    }
  }
  return added;
}

bool KeyChanges::MatchTypes(const TableDescription& table, const ForeignKeyDescription& key,
                            const TableDescription& referenced) const {
  Names actions;
  for (std::size_t i = 0; i < key.columns.size(); ++i) {
    const ColumnDescription& own = *ColumnNamed(table, key.columns[i]);
    const ColumnDescription& other = *ColumnNamed(referenced, referenced.primary_key[i]);
    if (TypeSql(own) != TypeSql(other) && !(own.type.is_integer() && other.type.is_integer())) {
      actions.push_back(fmt::format("ALTER {0} TYPE {1} USING {0}::text::{1}", QuoteName(own.name),
                                    TypeSql(other)));
    }
  }
  if (actions.empty()) {
    return true;
  }
  const std::string sql = AlterTableSql(table, actions);
  if (const std::optional<Error> refusal = session_.Try(sql)) {
    Say("Note: The foreign key from {} ({}) to {} is left out, as their types differ. {}",
        table.name, fmt::join(key.columns, ", "), referenced.name, refusal->what());
    return false;
  }
  PrintStatement(sql);
  return true;
}

void KeyChanges::Tie() {
  const std::vector<TableDescription> stored = session_.Tables();
  for (const TableDescription& table : stored) {
    ImportedTable* imported = Imported(table);
    std::vector<ForeignKeyDescription> keys;
    if (const auto loose = loose_.find(table.qualified_name()); loose != loose_.end()) {
      for (const LooseKey& one : loose->second) {
        if (one.is_restored && StillFits(table, one.key, stored)) {
          keys.push_back(one.key);
        }
      }
    }
    const std::size_t restored_count = keys.size();
    if (imported != nullptr) {
      std::ranges::copy(NewKeys(*imported, stored, keys), std::back_inserter(keys));
    }
    if (keys.empty()) {
      continue;
    }
    TableDescription wanted = table;
    std::vector<std::size_t> to_date;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (MatchTypes(table, keys[i], *TableNamed(stored, keys[i].target()))) {
        if (i >= restored_count || (imported != nullptr && !imported->fact_time.empty())) {
          to_date.push_back(wanted.foreign_keys.size());
        }
        wanted.foreign_keys.push_back(keys[i]);
      }
    }
    for (std::size_t i = table.foreign_keys.size(); i < wanted.foreign_keys.size(); ++i) {
      std::string& time = wanted.foreign_keys[i].time_column;
      if (time.empty() || FindFactTime(wanted, time, stored)) {
        continue;
      }
      if (imported == nullptr) {
        Fail(ErrorCode::kNotFound,
             "The source no longer has the time {} by which {} sees versions. Import that table in "
             "the same run, or drop its foreign key to {}.",
             time, table.name, wanted.foreign_keys[i].referenced_table);
      }
      time.clear();
      to_date.push_back(i);
    }
    if (imported != nullptr) {
      DateReferences(command_, stored, to_date, *imported, wanted);
    }
    Names actions;
    for (std::size_t i = table.foreign_keys.size(); i < wanted.foreign_keys.size(); ++i) {
      actions.push_back("ADD " + ForeignKeySql(wanted.foreign_keys[i]));
    }
    AlterTable(session_, command_, table, actions);
  }
}

void KeyChanges::Attach() {
  for (const auto& [name, keys] : loose_) {
    for (const LooseKey& loose : keys) {
      if (!loose.is_to_parent || !loose.is_restored) {
        continue;
      }
      const std::string sql = fmt::format("ALTER TABLE {} SET (parent = {})", name.Quoted(),
                                          QuoteText(loose.key.target().Quoted()));
      if (const std::optional<Error> refusal = session_.Try(sql)) {
        Say("Note: {} is no longer stored with its parent. {}", name.Label(), refusal->what());
      } else {
        PrintStatement(sql);
      }
    }
  }
}

void KeyReferencedCopies(const ImportSession& session, const ImportRecords& records,
                         sources::SourceDatabase& database,
                         const std::vector<ImportedTable>& tables) {
  std::vector<TableDescription> stored = session.Tables();
  for (const ImportedTable& table : tables) {
    for (std::size_t i = 0; i < table.referenced_copies.size(); ++i) {
      const ForeignKeyDescription& declared = table.keys.foreign_keys[i];
      const std::optional<QualifiedName>& name = table.referenced_copies[i];
      const TableDescription* copy = name ? TableNamed(stored, *name) : nullptr;
      if (copy == nullptr || copy->kind != RelationKind::kComposite || !copy->primary_key.empty() ||
          !IsNewKey(table, declared)) {
        continue;
      }
      const ImportRecord record = records.CommittedIn(copy->schema)[copy->name];
      if (record.source.empty() || !IsToPrimaryKey(database, declared)) {
        continue;
      }
      const std::string key = ForEachName(declared.referenced_columns, "{0}");
      Names actions = {"ADD PRIMARY KEY (" + key + ")"};
      if (record.watermark.empty() && copy->row_count <= kMaxDimensionRows) {
        actions.emplace_back("RESET (sort_key)");
      } else if (copy->sort_key.empty()) {
        actions.push_back("SET (sort_key = " + QuoteText(key) + ")");
      }
      // If the stored rows do not fit, the foreign key is left out, with a note.
      if (const std::string sql = AlterTableSql(*copy, actions); !session.Try(sql)) {
        PrintStatement(sql);
        stored = session.Tables();
      }
    }
  }
}

}  // namespace orrery::cli
