#pragma once

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

[[nodiscard]] MergeStatement BindMerge(Binding& binding, const ast::Merge& syntax);

}  // namespace orrery::binder
