#pragma once

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

[[nodiscard]] InsertStatement BindInsert(Binding& binding, const ast::Insert& syntax);

}  // namespace orrery::binder
