#pragma once

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

/// Also takes a view, to rename it or a column.
[[nodiscard]] Statement BindAlterTable(Binding& binding, const ast::AlterTable& syntax);

}  // namespace orrery::binder
