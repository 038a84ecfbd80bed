#include "tests/storage/model.h"

#include <algorithm>
#include <set>
#include <utility>

#include "proto/types/value_text.h"

namespace orrery::test {
namespace {

Row Project(const Row& row, const std::vector<std::size_t>& columns) {
  Row part;
  for (const std::size_t column : columns) {
    part.push_back(row[column]);
  }
  return part;
}

/// False if one of the rows is not there.
bool Delete(const Change& change, const TableDefinition& table, Rows& rows) {
  for (const Row& deleted : change.deleted) {
    const auto found = std::ranges::find(rows, deleted);
    if (found == rows.end()) {
      return false;
    }
    rows.erase(found);
  }
  for (const Row& deleted : table.time_key ? change.deleted : Rows()) {
    std::erase_if(rows, [&](const Row& row) {
      return Project(row, table.primary_key) == Project(deleted, table.primary_key);
    });
  }
  if (change.truncates) {
    rows.clear();
  }
  return true;
}

Row Overlay(Row row, const Row& values, const std::vector<std::size_t>& columns) {
  for (std::size_t index = 0; index < columns.size(); ++index) {
    row[columns[index]] = values[index];
  }
  return row;
}

/// False if a key is broken.
bool Write(const Change& change, const TableDefinition& table, Rows& rows) {
  const WriteOptions& options = change.options;
  Row defaults;
  for (std::size_t column = 0; column < table.visible_column_count(); ++column) {
    defaults.push_back(ValueText(table.columns[column].default_value.value_or(Value())));
  }
  std::vector<std::size_t> key = table.primary_key;
  if (table.time_key) {
    key.push_back(*table.time_key);
    defaults[*table.time_key] = ValueText(options.as_of.value_or(Value()));
  }
  std::set<Row> seen;
  for (const Row& values : change.written) {
    const Row row = Overlay(defaults, values, options.columns);
    const auto old = std::ranges::find_if(rows, [&](const Row& other) {
      return !key.empty() && Project(other, key) == Project(row, key);
    });
    const bool is_repeat = !key.empty() && !seen.insert(Project(row, key)).second;
    if (options.mode == WriteMode::kDoNothing && old != rows.end()) {
      continue;
    }
    if (is_repeat || (options.mode == WriteMode::kInsert && old != rows.end())) {
      return false;
    }
    if (old != rows.end()) {
      *old = Overlay(*old, values, options.columns);
    } else {
      rows.push_back(row);
    }
  }
  return true;
}

/// Drops the attached rows for which `is_gone` is true of their parent's key. Gives their number.
template <typename IsGone>
std::size_t DropAttachedRows(const Snapshot& definitions, Contents& contents, IsGone is_gone) {
  std::size_t count = 0;
  for (const Table* table : definitions.tables()) {
    const TableDefinition& definition = table->definition();
    if (definition.parent_key) {
      const ForeignKey& key = definition.foreign_keys[*definition.parent_key];
      count += std::erase_if(contents[definition.name], [&](const Row& row) {
        return is_gone(definitions.table(key.target).definition(), Project(row, key.columns));
      });
    }
  }
  return count;
}

bool HasKey(const Rows& rows, const TableDefinition& table, const Row& key) {
  return std::ranges::any_of(
      rows, [&](const Row& row) { return Project(row, table.primary_key) == key; });
}

}  // namespace

Outcome Apply(const std::vector<Change>& changes, const Snapshot& definitions, Contents& contents) {
  Contents next = contents;
  for (const Change& change : changes) {
    if (!Delete(change,
                definitions.FindTable(QualifiedName::InDefaultSchema(change.table))->definition(),
                next[change.table])) {
      return Outcome::kConflicts;
    }
  }
  for (const Change& change : changes) {
    DropAttachedRows(definitions, next, [&](const TableDefinition& parent, const Row& key) {
      return parent.name == change.table &&
             (change.truncates ||
              (change.cause == DeleteCause::kDelete && HasKey(change.deleted, parent, key)));
    });
  }
  for (const Change& change : changes) {
    if (!Write(change,
               definitions.FindTable(QualifiedName::InDefaultSchema(change.table))->definition(),
               next[change.table])) {
      return Outcome::kBreaksConstraint;
    }
  }
  if (DropAttachedRows(definitions, next, [&](const TableDefinition& parent, const Row& key) {
        return !HasKey(next[parent.name], parent, key);
      }) > 0) {
    return Outcome::kBreaksConstraint;
  }
  for (auto& [name, rows] : next) {
    std::ranges::sort(rows);
  }
  contents = std::move(next);
  return Outcome::kCommitted;
}

}  // namespace orrery::test
