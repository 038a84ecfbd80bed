#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <memory>
#include <string>

#include "engine/api/engine.h"
#include "engine/bind/bind.h"
#include "engine/bind/statement.h"
#include "engine/shard/query_split.h"

namespace orrery::shard {

/// A statement for a cluster, with all that its meaning depends on, so that each run agrees.
///
/// Thread safety: safe.
struct PinnedQuery {
  std::string sql;
  absl::TimeZone zone;
  /// The client's `now()`, in microseconds since 1970 UTC, which is the same for every shard.
  std::int64_t now = 0;
  ShardRecord record;
  SearchPath search_path;
  std::string user;

  /// `system` and `information_schema` describe one server, so they are not offered. Rights are
  /// not pinned: each run has those of its own moment.
  [[nodiscard]] Statement BindStatement(const Rights& rights) const;
  /// Throws: kInvalidArgument if it is not a query.
  [[nodiscard]] Query BindQuery(const Rights& rights) const;
  [[nodiscard]] QuerySplit Split(const Rights& rights) const;
};

}  // namespace orrery::shard
