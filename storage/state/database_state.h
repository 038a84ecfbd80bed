#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "storage/catalog/catalog.h"
#include "storage/files/frames.h"
#include "storage/keys/key_log.h"
#include "storage/locks/footprint.h"
#include "storage/state/lineage.h"
#include "storage/state/stored_table.h"
#include "storage/table/snapshot.h"

namespace orrery {

/// Everything as of one commit. The next commit changes a copy, which shares the untouched tables.
class DatabaseState final : public Snapshot {
 public:
  std::uint64_t format_version = kFormatVersion;
  std::uint64_t commit_number = 0;
  Lineage lineage;
  /// By the id of the key space.
  SharedMap<std::uint64_t, KeyLog> key_logs;
  FilePrefix load_log;
  FilePrefix catalog_log;
  /// What a new `catalog_log` would have taken, when that was last known.
  std::uint64_t live_catalog_bytes = 0;

  [[nodiscard]] const Table* FindTable(const QualifiedName& name) const override;
  [[nodiscard]] const ViewDefinition* FindView(const QualifiedName& name) const override;
  [[nodiscard]] const SchemaDefinition* FindSchema(std::string_view name) const override;
  [[nodiscard]] const Table* TableWithId(TableId id) const override { return Find(id).get(); }
  [[nodiscard]] const ViewDefinition* ViewWithId(std::uint64_t id) const override {
    return catalog_.views().Get(id).get();
  }
  [[nodiscard]] const StoredTable& table(TableId id) const override;
  [[nodiscard]] std::vector<const Table*> tables() const override;
  [[nodiscard]] std::vector<const ViewDefinition*> views() const override;
  [[nodiscard]] std::vector<const SchemaDefinition*> schemas() const override;

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] const SharedMap<TableId, TablePtr>& stored_tables() const { return tables_; }
  /// Null for an unknown id.
  [[nodiscard]] TablePtr Find(TableId id) const;
  [[nodiscard]] std::vector<TablePtr> AttachedTo(TableId parent) const;
  /// A parent and then its attached tables, or else the table alone.
  [[nodiscard]] std::vector<TablePtr> FamilyOf(TableId id) const;
  /// The same access to each of them.
  [[nodiscard]] Footprint FootprintOfFamily(TableId id, Access access) const;
  /// Those that were created, changed or dropped, oldest first.
  [[nodiscard]] std::vector<TableId> TablesChangedSince(const DatabaseState& earlier) const {
    return tables_.KeysChangedSince(earlier.tables_);
  }
  /// As the next start would find it.
  [[nodiscard]] DatabaseState WithoutTemporaryTables() const;
  /// All but the manifest.
  [[nodiscard]] std::vector<FilePrefix> Files() const { return FilesNotIn({}); }
  [[nodiscard]] std::vector<FilePrefix> FilesNotIn(const DatabaseState& other) const;

  /// Adds or replaces a table. Attached segments go with the segment that they are attached to.
  void Put(TableState state);
  /// Creates, alters and drops tables and views to match. Rows are kept.
  void SetCatalog(const Catalog& catalog);
  /// Repeats here what led from `base` to `changed`. Requires: since `base`, those tables have only
  /// had changes here that the locks allow beside these.
  void Carry(const DatabaseState& base, const DatabaseState& changed);

 private:
  Catalog catalog_;
  SharedMap<TableId, TablePtr> tables_;
};

using StatePtr = std::shared_ptr<const DatabaseState>;

}  // namespace orrery
