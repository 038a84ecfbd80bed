#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "proto/types/batch.h"
#include "proto/types/column_source.h"

namespace orrery {

/// The outcome of a statement. One that writes has taken effect. A query reads nothing until
/// its rows are pulled, holds no worker between pulls, and may be dropped at any point.
///
/// Thread safety: one thread at a time. Its engine outlives it, and so does a query's activity.
struct Result {
  /// Such as `SELECT`, `INSERT` or `CREATE TABLE`.
  std::string tag;
  /// What the user should know, such as why IF EXISTS did nothing.
  std::vector<std::string> notices;
  /// Empty for queries, and for DDL that moves no rows.
  std::optional<std::uint64_t> rows_affected;
  bool returns_rows = false;
  Schema schema;
  /// The next rows, never an empty batch; nothing at the end. Throws: Error.
  std::function<std::optional<Batch>()> next = [] { return std::nullopt; };
  ColumnSources sources;
};

}  // namespace orrery
