#pragma once

#include "engine/bind/bind.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

[[nodiscard]] Statement BindSchemaChange(const BindContext& context,
                                         const ast::SchemaChange& change);

}  // namespace orrery::binder
