#include "client/cli/import/key_spellings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "client/cli/import/destinations.h"
#include "client/cli/import/selected_columns.h"
#include "client/cli/import/source_queries.h"

namespace orrery::cli {
namespace {

std::string BytesSql(const sources::SourceDatabase& database, const std::string& value) {
  return database.dialect() == sources::Dialect::kMySql ? "CAST(" + value + " AS BINARY)"
                                                        : "(" + value + ")::text COLLATE \"C\"";
}

bool IsStoredAsText(const ImportedTable& table, const std::string& name) {
  const ColumnDescription* stored = table.TargetOf(name);
  return stored != nullptr && stored->type.element().id == TypeId::kText;
}

/// Whether a foreign key with text in it has come or gone since the last run.
bool HasOtherTextKeys(const ImportedTable& table) {
  const auto has_text = [&](const Names& key) {
    return std::ranges::any_of(key, [&](const auto& name) { return IsStoredAsText(table, name); });
  };
  std::set<Names> before;
  if (table.record.definition) {
    std::ranges::copy_if(table.record.definition->foreign_keys, std::inserter(before, before.end()),
                         has_text);
  }
  std::set<Names> now;
  for (std::size_t i = 0; i < table.referenced_copies.size(); ++i) {
    if (const Names& key = table.keys.foreign_keys[i].columns;
        table.referenced_copies[i] && has_text(key)) {
      now.insert(key);
    }
  }
  return before != now;
}

class Speller {
 public:
  Speller(const ImportSession& session, const ImportRecords& records,
          sources::SourceDatabase& database, const std::vector<ImportedTable>& tables)
      : session_(session), records_(records), database_(database), tables_(tables) {}

  void Spell(ImportedTable& table) {
    for (const CopiedColumn& column : table.CopiedColumns()) {
      const std::string& name = column.source->name;
      const std::vector<Link> links = LinksOf(table, name);
      if (links.empty()) {
        continue;
      }
      meets_cycle_ = false;
      const std::string spelling = table.spellings[name] = Spelling(table, name, kSourceRow);
      const bool may_conflict = meets_cycle_ || links.size() > 1;
      for (const Link& link : links) {
        LooseReference loose{
            .column = name,
            .stored_columns = table.TargetsOf(link.key->columns),
            .referenced = link.table->target.qualified_name(),
            .referenced_columns = link.table->TargetsOf(link.key->referenced_columns)};
        loose.may_merge_rows = HasName(table.target.primary_key, column.target->name) &&
                               column.source->loose_equality != link.column->loose_equality;
        if (may_conflict) {
          const std::string other = "orrery_referenced";
          loose.conflicts_sql =
              fmt::format("SELECT 1 FROM {} {} JOIN {} {} ON {} WHERE {} <> {}",
                          table.source.sql_name, kSourceRow, link.table->source.sql_name, other,
                          Match(link, kSourceRow, other), BytesSql(database_, spelling),
                          BytesSql(database_, Spelling(*link.table, link.column->name, other)));
        }
        table.loose_keys.push_back(std::move(loose));
      }
    }
  }

 private:
  /// From one column of a foreign key to the column that it references.
  struct Link {
    const ForeignKeyDescription* key;
    const ImportedTable* table;
    const sources::ResultColumn* column;
  };

  /// Null if the table has no copy.
  const ImportedTable* Referenced(const ImportedTable& table, std::size_t position) {
    const QualifiedName name = table.keys.foreign_keys[position].target();
    for (const ImportedTable& other : tables_) {
      if (other.source.schema == name.schema && other.source.name == name.name) {
        return &other;
      }
    }
    const std::optional<QualifiedName>& copy = table.referenced_copies[position];
    if (!copy) {
      return nullptr;
    }
    const auto [entry, is_new] = earlier_.try_emplace(name);
    std::vector<ImportedTable>& described = entry->second;
    if (is_new) {
      std::vector<sources::CatalogTable> listed = database_.Tables(name.schema);
      std::erase_if(listed, [&](const auto& other) { return other.name != name.name; });
      described = DescribeTables(database_, listed, {});
      const std::vector<TableDescription> stored = session_.Tables();
      for (ImportedTable& other : described) {
        other.target = *TableNamed(stored, *copy);
      }
      FindReferencedCopies(session_, records_, database_, described);
    }
    return described.empty() ? nullptr : &described.front();
  }

  /// Those of the shortest keys come first.
  std::vector<Link> LinksOf(const ImportedTable& table, const std::string& name) {
    std::vector<Link> links;
    for (std::size_t i = 0; IsStoredAsText(table, name) && i < table.keys.foreign_keys.size();
         ++i) {
      const ForeignKeyDescription& key = table.keys.foreign_keys[i];
      const std::size_t part = std::ranges::find(key.columns, name) - key.columns.begin();
      const ImportedTable* other = part < key.columns.size() ? Referenced(table, i) : nullptr;
      if (other == nullptr || table.TargetsOf(key.columns).empty() ||
          other->TargetsOf(key.referenced_columns).empty()) {
        continue;
      }
      const sources::ResultColumn* column = other->FindColumn(key.referenced_columns[part]);
      // A column that is compared by its bytes may still store another table's spelling.
      if (column != nullptr && (!column->loose_equality.empty() || IsRespelled(*other, *column))) {
        links.push_back({&key, other, column});
      }
    }
    std::ranges::sort(links, {}, [](const Link& link) { return link.key->columns.size(); });
    return links;
  }

  bool IsRespelled(const ImportedTable& table, const sources::ResultColumn& column) {
    if (!asked_.insert(&column).second) {
      return false;
    }
    const bool has_links = !LinksOf(table, column.name).empty();
    asked_.erase(&column);
    return has_links;
  }

  [[nodiscard]] std::string Match(const Link& link, const std::string& row,
                                  const std::string& other) const {
    Names terms;
    for (std::size_t i = 0; i < link.key->columns.size(); ++i) {
      const std::string& name = link.key->referenced_columns[i];
      const std::string& equality = link.table->FindColumn(name)->loose_equality;
      terms.push_back(fmt::format("{}.{} {} {}.{}", other, database_.QuoteName(name),
                                  equality.empty() ? "=" : equality, row,
                                  database_.QuoteName(link.key->columns[i])));
    }
    return fmt::format("{}", fmt::join(terms, " AND "));
  }

  /// What the copy stores for the column `name` of `row`.
  std::string Spelling(const ImportedTable& table, const std::string& name,
                       const std::string& row) {
    const sources::ResultColumn* own = table.FindColumn(name);
    path_.insert(own);
    const std::string other = fmt::format("orrery_key_{}", path_.size());
    Names choices;
    for (const Link& link : LinksOf(table, name)) {
      if (path_.contains(link.column)) {
        meets_cycle_ = true;
        continue;
      }
      choices.push_back(fmt::format("(SELECT {} FROM {} {} WHERE {} LIMIT 1)",
                                    Spelling(*link.table, link.column->name, other),
                                    link.table->source.sql_name, other, Match(link, row, other)));
      // A key with a NULL references nothing, and only then is the next one needed.
      if (std::ranges::none_of(link.key->columns, [&](const std::string& part) {
            return part != name && table.FindColumn(part)->nullable;
          })) {
        break;
      }
    }
    path_.erase(own);
    choices.push_back(row + "." + database_.QuoteName(name));
    return choices.size() == 1 ? choices.front()
                               : fmt::format("COALESCE({})", fmt::join(choices, ", "));
  }

  const ImportSession& session_;
  const ImportRecords& records_;
  sources::SourceDatabase& database_;
  const std::vector<ImportedTable>& tables_;
  /// The tables that only other runs copy, by their names in the source. Empty if one is gone.
  std::map<QualifiedName, std::vector<ImportedTable>> earlier_;
  std::set<const sources::ResultColumn*> path_;
  std::set<const sources::ResultColumn*> asked_;
  bool meets_cycle_ = false;
};

}  // namespace

void FindSpellings(const ImportSession& session, const ImportRecords& records,
                   sources::SourceDatabase& database, std::vector<ImportedTable>& tables) {
  if (database.dialect() == sources::Dialect::kOther) {
    return;
  }
  Speller speller(session, records, database, tables);
  for (ImportedTable& table : tables) {
    speller.Spell(table);
  }
}

void ReadWithReferenced(std::vector<ImportedTable>& tables) {
  const auto is_read = [&](const LooseReference& key) {
    return std::ranges::any_of(tables, [&](const ImportedTable& other) {
      return other.was_read && other.target.qualified_name() == key.referenced;
    });
  };
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (ImportedTable& table : tables) {
      if (!table.was_read &&
          (HasOtherTextKeys(table) || std::ranges::any_of(table.loose_keys, is_read))) {
        table.was_read = has_grown = true;
      }
    }
  }
}

void CheckSpellings(sources::SourceDatabase& database, const ImportedTable& table) {
  for (const LooseReference& key : table.loose_keys) {
    if (!key.conflicts_sql.empty() && HasRows(database, key.conflicts_sql)) {
      Fail(ErrorCode::kConflict,
           "A value of {}.{} references rows that spell it in different ways, one of them in {}. "
           "Orrery joins text by its bytes, so it cannot join them all. Spell it alike in those "
           "rows of the source, and import again.",
           table.label, key.column, key.referenced.name);
    }
    if (!key.may_merge_rows || !table.is_keyed()) {
      continue;
    }
    Names parts;
    for (const std::string& name : table.RowKey()) {
      parts.push_back(BytesSql(database, SpelledColumn(database, table, name)));
    }
    if (HasRows(database, fmt::format("SELECT 1 FROM {} {} GROUP BY {} HAVING count(*) > 1",
                                      table.source.sql_name, kSourceRow, fmt::join(parts, ", ")))) {
      Fail(ErrorCode::kConflict,
           "Keys of {0} differ only in how {1} spells one row of {2}. Orrery joins text by its "
           "bytes, so it cannot both join those rows and tell them apart. Merge them in the "
           "source, and import again.",
           table.label, key.column, key.referenced.name);
    }
  }
}

}  // namespace orrery::cli
