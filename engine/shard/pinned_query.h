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

  /// `system` and `information_schema` describe one server, so they are not offered.
  [[nodiscard]] Statement BindStatement() const;
  /// Throws: kInvalidArgument if it is not a query.
  [[nodiscard]] Query BindQuery() const;
  [[nodiscard]] QuerySplit Split() const { return {BindQuery(), record}; }
};

}  // namespace orrery::shard
