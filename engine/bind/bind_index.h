#pragma once

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

// The statements that tools send to tune PostgreSQL. Only a unique index has an effect on rows.

namespace orrery::binder {

[[nodiscard]] Statement BindCreateIndex(const Binding& binding, const ast::CreateIndex& syntax);
[[nodiscard]] Statement BindDropIndex(const Binding& binding, const ast::DropIndex& syntax);
[[nodiscard]] Statement BindUpkeep(Binding& binding, const ast::Upkeep& syntax);

}  // namespace orrery::binder
