#pragma once

#include "engine/bind/bind_query.h"

// SHOW TABLES and DESCRIBE. Their first columns are named as in `information_schema`.

namespace orrery::binder {

[[nodiscard]] BoundQuery BindShowTables(Binding& binding);

[[nodiscard]] BoundQuery BindDescribe(Binding& binding, const ast::Query& query);

}  // namespace orrery::binder
