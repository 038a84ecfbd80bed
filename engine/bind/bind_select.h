#pragma once

#include "engine/bind/bind_query.h"

namespace orrery::binder {

/// A query whose body is a SELECT, with its ORDER BY and LIMIT. The caller has bound its WITH.
[[nodiscard]] BoundQuery BindSelect(Binding& binding, const Environment& environment,
                                    const ast::Query& query);

}  // namespace orrery::binder
