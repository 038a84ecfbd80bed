#pragma once

#include "engine/bind/bind_query.h"

namespace orrery::binder {

/// A query of WITH RECURSIVE, which need not read itself.
[[nodiscard]] BoundQuery BindRecursiveTable(Binding& binding, CommonTable& table);

/// What `name` means within such a query's own text.
[[nodiscard]] BoundQuery BindLastRound(Binding& binding, const CommonTable& table,
                                       const ast::Name& name);

}  // namespace orrery::binder
