#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/bind/binding.h"
#include "proto/types/error.h"

// The views and foreign keys that stand in the way of a change, or go with it under CASCADE.

namespace orrery::binder {

struct ViewUse {
  const ViewDefinition* view = nullptr;
  Dependencies reads;
  /// Those that it follows by a path, or that choose its versions.
  std::set<const ForeignKey*> keys;
};

/// Of every view.
[[nodiscard]] std::vector<ViewUse> ViewUses(const BindContext& context);

/// Why the view called `name` could not be queried, if `new_view`, which may be null, were stored.
[[nodiscard]] std::optional<Error> ErrorOfQuerying(const BindContext& context,
                                                   const QualifiedName& name,
                                                   const ViewDefinition* new_view);

/// Also removes the keys that take their time by way of it.
void RemoveKeyAndDependents(TableDefinition& table, std::size_t key);

/// The other tables that reference one of `targets`, without those foreign keys.
[[nodiscard]] std::vector<TableAlteration> WithoutKeysTo(const Snapshot& snapshot,
                                                         const std::set<TableId>& targets);

}  // namespace orrery::binder
