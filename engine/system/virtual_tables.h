#pragma once

#include <memory>

#include "engine/bind/bind.h"
#include "engine/system/activity.h"
#include "storage/database.h"

namespace orrery {

class RollupStore;

namespace pg_catalog {
class Names;
class Picture;
}  // namespace pg_catalog

/// What the built-in tables show, and to whom.
struct SystemState {
  /// The reader's, after `OfferDefinitions`.
  BindContext context;
  /// That of `context`. A statement that writes may read it after its transaction has moved on.
  std::shared_ptr<const Snapshot> snapshot;
  const Database& database;
  const MemoryBudget& memory;
  const ActivityList& activities;
  Activity& reader;
  RollupStore& rollups;
  /// `OfferState` sets it.
  std::shared_ptr<const pg_catalog::Names> names;

  /// Made on first use, once for the statement.
  [[nodiscard]] const pg_catalog::Picture& picture() const;
};

/// Gives a complete `context` the built-in tables without their rows, and the names behind regclass
/// and its kin. That is enough to find the columns of a statement or a view.
void OfferDefinitions(BindContext& context);

/// Also gives it the rows, and the functions that read the catalog. They cost nothing until they
/// are used. What `state` refers to outlives the statement.
void OfferState(SystemState state, BindContext& context);

}  // namespace orrery
