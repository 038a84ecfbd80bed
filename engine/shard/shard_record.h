#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "engine/api/engine.h"
#include "storage/table/snapshot.h"

namespace orrery::shard {

struct Place {
  std::string cluster_id;
  std::int64_t position = 0;  ///< From 0.
  std::int64_t shard_count = 0;
};

/// What a shard knows of its cluster, as of one snapshot. It is kept in two ordinary tables, so
/// commits and backups apply to it as to any rows, and only a writer changes it.
class ShardRecord {
 public:
  ShardRecord(Engine& engine, std::shared_ptr<const Snapshot> snapshot, Activity& activity);

  [[nodiscard]] const std::shared_ptr<const Snapshot>& snapshot() const { return snapshot_; }
  /// None if the server is not a shard.
  [[nodiscard]] const std::optional<Place>& place() const { return place_; }
  [[nodiscard]] bool has_user_tables() const;

  /// The column whose hash picks a row's shard. None if every shard has the whole table.
  [[nodiscard]] std::optional<std::size_t> KeyOf(const TableDefinition& table) const;

  /// Throws: kConflict if the server has a place or tables already.
  static void WritePlace(Engine& engine, const Place& place, Activity& activity);
  static void WriteKey(Engine& engine, const TableDefinition& table, std::size_t column,
                       Activity& activity);

 private:
  std::shared_ptr<const Snapshot> snapshot_;
  std::optional<Place> place_;
  /// Both are ids, which a rename keeps and a new table of the same name does not.
  std::map<TableId, std::int64_t> key_columns_;
};

}  // namespace orrery::shard
