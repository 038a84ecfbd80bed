#pragma once

#include <utility>

#include "engine/expression/folding.h"

namespace orrery {

/// `CASE WHEN condition THEN value ELSE otherwise END`, of exactly the value's type.
/// Requires: a boolean condition, and `otherwise` has that type or is null, for NULL.
[[nodiscard]] inline ExpressionPtr MakeChoice(ExpressionPtr condition, ExpressionPtr value,
                                              ExpressionPtr otherwise = nullptr) {
  const Type type = value->type;
  return Fold({.kind = ExpressionKind::kCase,
               .type = type,
               .arguments = {std::move(condition), std::move(value),
                             otherwise ? std::move(otherwise) : MakeConstant(Value::Null(type))}});
}

}  // namespace orrery
