#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "engine/logical/logical_plan.h"
#include "engine/shard/pinned_query.h"
#include "engine/shard/shard_record.h"
#include "runtime/mutex.h"

namespace orrery::shard {

/// Hashes what must be the same on every shard for a query's answer to be right. A hash sees only
/// values, so it depends neither on ordinals nor on the order of loads.
///
/// Thread safety: safe.
class Fingerprints {
 public:
  explicit Fingerprints(Engine& engine) : engine_(engine) {}

  /// By lower-case name: each view's text, and for each table that `query` reads, its definition
  /// and its shard key or else its rows. For a limited caller, only as much of these as it may see.
  [[nodiscard]] std::map<std::string, std::string> Of(const PinnedQuery& query, Activity& activity);

 private:
  struct RowsHash {
    std::uint64_t revision = 0;
    std::uint64_t hash = 0;
  };

  std::uint64_t HashRows(const Table& table, const ShardRecord& record, Activity& activity);
  std::uint64_t HashResult(Query query, const ShardRecord& record, Activity& activity);

  Engine& engine_;
  Mutex mutex_;
  std::map<TableId, RowsHash> latest_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::shard
