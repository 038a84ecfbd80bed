#include "storage/state/database_state.h"

#include <algorithm>
#include <set>
#include <utility>
#include "proto/types/error.h"

namespace orrery {
namespace {

void AddFiles(const TablePtr& table, std::vector<FilePrefix>& files) {
  if (table) {
    files.push_back(table->state().row_log.log);
    for (const SegmentState& segment : table->state().segments) {
      files.push_back(segment.file->summary().file);
      files.push_back(segment.deletion_file);
    }
  }
}

/// For two sides that have changed one table on disk.
TableState Combined(const StoredTable& base, const StoredTable& changed,
                    const StoredTable& latest) {
  const auto& old = base.state().segments;
  const auto keeps_the_old = [&](const StoredTable& side) {
    return std::ranges::mismatch(old, side.state().segments).in1 == old.end();
  };
  const bool only_adds = keeps_the_old(changed);
  Require(only_adds || keeps_the_old(latest), "one side has only added segments");
  // Additions go last, since the list is in order of arrival.
  TableState state = latest.state();
  if (!only_adds) {
    state.segments = changed.state().segments;
  }
  for (const SegmentState& segment : (only_adds ? changed : latest).state().segments) {
    if (!base.FindSegment(segment.file->id())) {
      state.segments.push_back(segment);
    }
  }
  if (changed.state().batch_list != base.state().batch_list) {
    state.batch_list = changed.state().batch_list;
  }
  return state;
}

}  // namespace

const Table* DatabaseState::FindTable(const QualifiedName& name) const {
  const TableLayout* layout = catalog_.FindTable(name);
  return layout != nullptr ? &table(layout->definition.id) : nullptr;
}

const ViewDefinition* DatabaseState::FindView(const QualifiedName& name) const {
  return catalog_.FindView(name);
}

const SchemaDefinition* DatabaseState::FindSchema(std::string_view name) const {
  return catalog_.FindSchema(name);
}

const StoredTable& DatabaseState::table(TableId id) const {
  const TablePtr* found = tables_.Find(id);
  Require(found != nullptr, "the snapshot has the table");
  return **found;
}

TablePtr DatabaseState::Find(TableId id) const { return tables_.Get(id); }

std::vector<const Table*> DatabaseState::tables() const {
  std::vector<const Table*> all;
  for (const auto& [id, table] : tables_) {
    all.push_back(table.get());
  }
  return all;
}

std::vector<const ViewDefinition*> DatabaseState::views() const {
  std::vector<const ViewDefinition*> all;
  for (const auto& [id, view] : catalog_.views()) {
    all.push_back(view.get());
  }
  return all;
}

std::vector<const SchemaDefinition*> DatabaseState::schemas() const {
  std::vector<const SchemaDefinition*> all;
  for (const auto& [id, schema] : catalog_.schemas()) {
    all.push_back(schema.get());
  }
  return all;
}

DatabaseState DatabaseState::WithoutTemporaryTables() const {
  DatabaseState lasting = *this;
  for (const auto& [id, table] : tables_) {
    if (table->definition().is_temporary()) {
      for (const auto& keys : table->layout()->OwnKeyStores()) {
        lasting.key_logs.Erase(keys->id());
      }
      lasting.catalog_.PutTable(id, nullptr);
      lasting.tables_.Erase(id);
    }
  }
  return lasting;
}

std::vector<TablePtr> DatabaseState::AttachedTo(TableId parent) const {
  std::vector<TablePtr> attached;
  if (table(parent).definition().kind == TableKind::kComposite) {
    for (const TableId id : catalog_.ReferrersOf(parent)) {
      if (TablePtr referrer = Find(id); referrer && referrer->layout()->parent_id() == parent) {
        attached.push_back(std::move(referrer));
      }
    }
  }
  return attached;
}

std::vector<TablePtr> DatabaseState::FamilyOf(TableId id) const {
  const TableId parent = table(id).layout()->parent_id();
  const TableId head = parent != kNoTable ? parent : id;
  std::vector<TablePtr> family = AttachedTo(head);
  family.insert(family.begin(), Find(head));
  return family;
}

Footprint DatabaseState::FootprintOfFamily(TableId id, Access access) const {
  Footprint footprint;
  for (const TablePtr& member : FamilyOf(id)) {
    footprint.Add(member->definition().qualified_name(), access);
  }
  return footprint;
}

std::vector<FilePrefix> DatabaseState::FilesNotIn(const DatabaseState& other) const {
  std::vector<FilePrefix> own = {load_log, catalog_log};
  std::vector<FilePrefix> others = {other.load_log, other.catalog_log};
  for (const std::uint64_t id : key_logs.KeysChangedSince(other.key_logs)) {
    own.push_back(key_logs.Get(id).logged.log);
    others.push_back(other.key_logs.Get(id).logged.log);
  }
  for (const TableId id : TablesChangedSince(other)) {
    AddFiles(Find(id), own);
    AddFiles(other.Find(id), others);
  }
  std::set<const StoredFile*> shared = {nullptr};
  for (const FilePrefix& prefix : others) {
    shared.insert(prefix.file.get());
  }
  std::erase_if(own, [&](const FilePrefix& prefix) { return shared.contains(prefix.file.get()); });
  return own;
}

void DatabaseState::Put(TableState state) {
  const TableId id = state.layout->definition.id;
  const TablePtr parent = Find(state.layout->parent_id());
  catalog_.PutTable(id, state.layout);
  const auto table = std::make_shared<StoredTable>(std::move(state), parent.get());
  tables_.Put(id, table);
  for (const TablePtr& attached : AttachedTo(id)) {
    tables_.Put(attached->definition().id,
                std::make_shared<StoredTable>(attached->state(), table.get()));
  }
}

void DatabaseState::SetCatalog(const Catalog& catalog) {
  const std::vector<TableId> changed = catalog.tables().KeysChangedSince(catalog_.tables());
  catalog_ = catalog;
  for (const TableId id : changed) {
    const LayoutPtr layout = catalog.tables().Get(id);
    const TablePtr old = Find(id);
    if (!layout) {
      tables_.Erase(id);
    } else if (!old) {
      Put(TableState::Empty(layout));
    } else {
      TableState state = old->state();
      state.layout = layout;
      state.rows = state.rows ? std::make_shared<DimensionRows>(layout, *state.rows) : nullptr;
      Put(std::move(state));
    }
  }
}

void DatabaseState::Carry(const DatabaseState& base, const DatabaseState& changed) {
  const auto& schemas = changed.catalog_.schemas();
  for (const std::uint64_t id : schemas.KeysChangedSince(base.catalog_.schemas())) {
    catalog_.PutSchema(id, schemas.Get(id));
  }
  for (const std::uint64_t id : changed.catalog_.views().KeysChangedSince(base.catalog_.views())) {
    catalog_.PutView(id, changed.catalog_.views().Get(id));
  }
  // Putting a parent replaces its attached tables, so what is here is looked up in a copy.
  const SharedMap<TableId, TablePtr> latest = tables_;
  for (const TableId id : changed.TablesChangedSince(base)) {
    const TablePtr table = changed.Find(id);
    if (!table) {
      catalog_.PutTable(id, nullptr);
      tables_.Erase(id);
      continue;
    }
    const TablePtr old = base.Find(id);
    const TablePtr here = latest.Get(id);
    Require(!old || (here && here->layout() == old->layout()), "a locked table is not altered");
    const bool is_untouched = !old || here->state() == old->state();
    Require(is_untouched || table->layout() == old->layout(), "an altered table is not changed");
    Put(is_untouched ? table->state() : Combined(*old, *table, *here));
  }
}

}  // namespace orrery
