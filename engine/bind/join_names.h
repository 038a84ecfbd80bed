#pragma once

#include <cstddef>

#include "engine/bind/scope.h"

namespace orrery::binder {

/// The names that a join makes visible. Adds the equalities of USING or NATURAL to `conditions`.
[[nodiscard]] VisibleNames JoinNames(Binding& binding, const ast::Join& join, VisibleNames left,
                                     VisibleNames right, std::size_t position,
                                     ExpressionList& conditions);

/// Makes the names one range, and renames its first columns.
void ApplyAlias(const ast::Alias& alias, VisibleNames& names);

}  // namespace orrery::binder
