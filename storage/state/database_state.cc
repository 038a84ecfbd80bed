#include "storage/state/database_state.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "proto/types/error.h"

namespace orrery {

const Table* DatabaseState::FindTable(std::string_view name) const {
  const TableLayout* layout = catalog_.FindTable(name);
  return layout != nullptr ? &table(layout->definition.id) : nullptr;
}

const ViewDefinition* DatabaseState::FindView(std::string_view name) const {
  return catalog_.FindView(name);
}

const StoredTable& DatabaseState::table(TableId id) const {
  const auto found = tables_.find(id);
  Require(found != tables_.end(), "the snapshot has the table");
  return *found->second;
}

TablePtr DatabaseState::Find(TableId id) const {
  const auto found = tables_.find(id);
  return found == tables_.end() ? nullptr : found->second;
}

std::vector<const Table*> DatabaseState::tables() const {
  std::vector<const Table*> all;
  all.reserve(tables_.size());
  for (const auto& [id, table] : tables_) {
    all.push_back(table.get());
  }
  return all;
}

std::vector<const ViewDefinition*> DatabaseState::views() const {
  std::vector<const ViewDefinition*> all;
  all.reserve(catalog_.views.size());
  for (const auto& view : catalog_.views) {
    all.push_back(view.get());
  }
  return all;
}

std::vector<TablePtr> DatabaseState::AttachedTo(TableId parent) const {
  std::vector<TablePtr> attached;
  for (const auto& [id, table] : tables_) {
    if (table->layout()->parent_id() == parent) {
      attached.push_back(table);
    }
  }
  return attached;
}

std::vector<FilePrefix> DatabaseState::Files() const {
  std::vector<FilePrefix> files = {load_log};
  for (const auto& [id, keys] : key_logs) {
    files.push_back(keys.log);
  }
  for (const auto& [id, table] : tables_) {
    files.push_back(table->state().row_log.log);
    for (const SegmentState& segment : table->state().segments) {
      files.push_back(segment.file->summary().file);
      files.push_back(segment.deletion_file);
    }
  }
  std::erase_if(files, [](const FilePrefix& prefix) { return !prefix.file; });
  return files;
}

void DatabaseState::Put(TableState state) {
  const TableId id = state.layout->definition.id;
  const TablePtr parent = Find(state.layout->parent_id());
  catalog_.tables[id] = state.layout;
  const TablePtr& table = tables_[id] =
      std::make_shared<StoredTable>(std::move(state), parent.get());
  for (const TablePtr& attached : AttachedTo(id)) {
    tables_[attached->definition().id] =
        std::make_shared<StoredTable>(attached->state(), table.get());
  }
}

void DatabaseState::SetCatalog(const Catalog& catalog) {
  std::erase_if(tables_, [&](const auto& entry) { return !catalog.tables.contains(entry.first); });
  catalog_ = catalog;
  for (const auto& [id, layout] : catalog.tables) {
    const TablePtr old = Find(id);
    if (!old) {
      Put(TableState::Empty(layout));
    } else if (old->layout() != layout) {
      TableState state = old->state();
      state.layout = layout;
      state.rows = state.rows ? std::make_shared<DimensionRows>(layout, *state.rows) : nullptr;
      Put(std::move(state));
    }
  }
}

}  // namespace orrery
