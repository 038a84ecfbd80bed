#pragma once

#include "engine/bind/bind.h"
#include "engine/system/activity.h"
#include "storage/database.h"

namespace orrery {

/// What the tables of `system` and `information_schema` show, and to whom.
struct SystemState {
  /// The reader's, with `EmptyVirtualTables`.
  BindContext context;
  const Database& database;
  const MemoryBudget& memory;
  const ActivityList& activities;
  Activity& reader;
};

/// Builds a table's rows each time that a statement names it. What `state` refers to outlives it.
[[nodiscard]] VirtualTableSource VirtualTables(const SystemState& state);

/// The same tables without rows, for finding the columns of a statement or a view.
[[nodiscard]] VirtualTableSource EmptyVirtualTables();

}  // namespace orrery
