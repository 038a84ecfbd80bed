#pragma once

#include "engine/expression/expression.h"
#include "storage/keys/key_space.h"

namespace orrery {

/// Requires: `code` is a bigint column that is NULL for NULL, and `keys` outlives the result.
[[nodiscard]] ExpressionPtr ValueOfCode(const ExpressionPtr& code, const KeySpace& keys, Type type);

/// The code that `value` is the value of, or null.
[[nodiscard]] ExpressionPtr CodeOf(const ExpressionPtr& value);

/// The same expression, which decodes nothing just to see whether it is NULL.
[[nodiscard]] ExpressionPtr TestCodesForNull(const ExpressionPtr& expression);

}  // namespace orrery
