#pragma once

#include "engine/bind/bind_query.h"

// SHOW and DESCRIBE. The first columns about tables are named as in `information_schema`.

namespace orrery::binder {

[[nodiscard]] BoundQuery BindShowTables(Binding& binding);

[[nodiscard]] BoundQuery BindShowSetting(Binding& binding, const ast::Name& name);

[[nodiscard]] BoundQuery BindDescribe(Binding& binding, const ast::Query& query);

}  // namespace orrery::binder
