#pragma once

#include <optional>

#include "engine/bind/bind.h"
#include "engine/bind/constraint_formulas.h"

namespace orrery::binder {

/// Gives one key that several rows of the table have, if there is any. In a versioned dimension
/// they must be in effect together, now or later.
///
/// With `suspects`, which has a column for each part of the key, it looks only for those keys.
[[nodiscard]] Query SearchForDuplicate(const Table& table, const BoundConstraint& unique,
                                       bool nulls_are_equal, std::optional<Batch> suspects,
                                       const BindContext& context);

}  // namespace orrery::binder
