#pragma once

#include <string_view>

#include "engine/functions/registry.h"

namespace orrery {

/// A call of a function with settings. It is prepared now if they are constants, and otherwise for
/// each run of rows with equal settings. Requires: `function` outlives the expression.
[[nodiscard]] ExpressionPtr MakePreparedCall(std::string_view name, const Function& function,
                                             ExpressionList arguments,
                                             const ExpressionContext& context);

}  // namespace orrery
