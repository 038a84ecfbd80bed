#pragma once

#include <vector>

#include "engine/bind/bind_query.h"

namespace orrery::binder {

/// For CREATE TABLE AS: the foreign keys whose columns the query passes on, as those of a table
/// with the query's columns. A key with a time needs that too, or the key of its header. None leads
/// from a temporary table to a permanent one, or back.
[[nodiscard]] std::vector<ForeignKey> InheritedKeys(const Binding& binding, const BoundQuery& query,
                                                    bool is_temporary);

}  // namespace orrery::binder
