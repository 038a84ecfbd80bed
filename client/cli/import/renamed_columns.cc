#include "client/cli/import/renamed_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/cli/import/alteration.h"
#include "client/cli/import/remedy.h"
#include "client/cli/table_sql.h"

namespace orrery::cli {
namespace {

/// From the recorded name to the new one.
using Renamings = std::map<std::string, std::string>;

std::string RenameAction(const std::string& from, const std::string& to) {
  return fmt::format("RENAME COLUMN {} TO {}", QuoteName(from), QuoteName(to));
}

std::string UnusedName(const ImportedTable& table, std::string name) {
  do {
    name += "_old";
  } while (table.FindColumn(name) != nullptr || ColumnNamed(table.target, name) != nullptr);
  return name;
}

Renamings RenamedById(ImportedTable& table, const std::vector<RecordedColumn>& recorded) {
  Renamings renamings;
  for (const RecordedColumn& old : recorded) {
    const auto now = std::ranges::find(table.columns, old.id, &sources::ResultColumn::id);
    const sources::ResultColumn* namesake = table.FindColumn(old.name);
    if (now != table.columns.end()) {
      if (!SameName(now->name, old.name)) {
        renamings[old.name] = now->name;
      }
    } else if (namesake != nullptr) {
      table.is_redefined = true;
      // It was dropped, and an older column has taken its name.
      if (std::ranges::count(recorded, namesake->id, &RecordedColumn::id) > 0) {
        renamings[old.name] = UnusedName(table, old.name);
      }
    }
  }
  return renamings;
}

Renamings RenamedInPlace(const ImportCommand& command, ImportedTable& table,
                         const std::vector<RecordedColumn>& recorded) {
  Renamings renamings;
  for (std::size_t i = 0; i < std::min(recorded.size(), table.columns.size()); ++i) {
    const RecordedColumn& old = recorded[i];
    const sources::ResultColumn& now = table.columns[i];
    if (table.FindColumn(old.name) != nullptr || old.declared_type != now.declared_type ||
        std::ranges::any_of(recorded, [&](auto& one) { return SameName(one.name, now.name); })) {
      continue;
    }
    const ColumnDescription* stored = ColumnNamed(table.target, old.name);
    if (stored != nullptr && table.outlives_source()) {
      if (table.discards) {
        continue;
      }
      Stop(
          ErrorCode::kConflict,
          fmt::format("{0} has lost the column {1} and gained {2}, and holds rows or versions that "
                      "the source lacks. If it was renamed, rename it here too. If not, discard "
                      "their {1}:",
                      table.label, old.name, now.name),
          {SqlThenImport(command, AlterTableSql(table.target, {RenameAction(old.name, now.name)})),
           {ImportAgain(command, {{"--discard", table.label}})}});
    }
    renamings[old.name] = now.name;
    table.is_redefined = true;
  }
  return renamings;
}

void RenameInTarget(const ImportSession& session, const ImportCommand& command,
                    const ImportedTable& table, const Renamings& renamings) {
  const auto rename = [&](const std::string& from, const std::string& to) {
    AlterTable(session, command, table.target, {RenameAction(from, to)});
  };
  Renamings last_steps;
  for (const auto& [from, to] : renamings) {
    const ColumnDescription* stored = table.TargetOf(from);
    if (stored == nullptr || SameName(stored->name, to)) {
      continue;
    }
    if (ColumnNamed(table.target, to) == nullptr) {
      rename(stored->name, to);
    } else {
      // Its new name is yet to be freed.
      const std::string meanwhile = UnusedName(table, stored->name + "_moving");
      rename(stored->name, meanwhile);
      last_steps[meanwhile] = to;
    }
  }
  for (const auto& [from, to] : last_steps) {
    rename(from, to);
  }
}

}  // namespace

void FollowRenamedColumns(const ImportSession& session, const ImportCommand& command,
                          ImportedTable& table) {
  if (!table.record.definition) {
    return;
  }
  RecordedDefinition& recorded = *table.record.definition;
  table.is_redefined |= recorded.id != table.source.id;
  const Renamings renamings = recorded.id != 0 && recorded.id == table.source.id
                                  ? RenamedById(table, recorded.columns)
                                  : RenamedInPlace(command, table, recorded.columns);
  RenameInTarget(session, command, table, renamings);

  const auto follow = [&](std::string& name) {
    if (const auto found = renamings.find(name); found != renamings.end()) {
      name = found->second;
    }
  };
  for (RecordedColumn& column : recorded.columns) {
    follow(column.name);
  }
  std::ranges::for_each(recorded.primary_key, follow);
  for (Names& key : recorded.foreign_keys) {
    std::ranges::for_each(key, follow);
  }
  if (table.watermark == table.record.watermark) {
    follow(table.watermark);
  }
  follow(table.record.watermark);
}

}  // namespace orrery::cli
