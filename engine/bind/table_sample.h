#pragma once

#include "engine/bind/bind_from.h"

namespace orrery::binder {

/// Keeps a random share of the rows of a table, by a filter on a hash of their places.
void AddSample(Binding& binding, const Environment& environment, const ast::TableSample& sample,
               PlanPtr& table);

}  // namespace orrery::binder
