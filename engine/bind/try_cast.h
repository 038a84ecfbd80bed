#pragma once

#include <string_view>

#include "engine/bind/bind_expression.h"

namespace orrery::binder {

inline constexpr std::string_view kInputTest = "pg_input_is_valid";

[[nodiscard]] ExpressionPtr BindTryCast(const Clause& clause, const ast::Expr& cast);
/// A call of `kInputTest`, whose second argument names a type.
[[nodiscard]] ExpressionPtr BindInputTest(const Clause& clause, const ast::Expr& call);

}  // namespace orrery::binder
