#pragma once

#include <string>
#include <vector>

#include "engine/bind/bind_expression.h"
#include "engine/bind/session_access.h"

// The functions that read and change a session. Their values are known when a statement is bound.

namespace orrery::binder {

[[nodiscard]] const std::vector<std::string>& SessionFunctionNames();

/// Requires: `call` names one of those.
[[nodiscard]] ExpressionPtr BindSessionCall(const Clause& clause, const ast::Expr& call);

[[nodiscard]] std::vector<ShownSetting> AllSettings(const BindContext& context,
                                                    std::size_t position);
/// Throws: kNotFound, suggesting a near name.
[[nodiscard]] ShownSetting SettingNamed(const BindContext& context, const ast::Name& name);

}  // namespace orrery::binder
