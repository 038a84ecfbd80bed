#pragma once

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

// UPDATE and DELETE.

namespace orrery::binder {

[[nodiscard]] UpdateStatement BindUpdate(Binding& binding, const ast::Update& syntax);
[[nodiscard]] DeleteStatement BindDelete(Binding& binding, const ast::Delete& syntax);

}  // namespace orrery::binder
