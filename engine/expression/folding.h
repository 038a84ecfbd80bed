#pragma once

#include "engine/expression/bound_function.h"
#include "engine/expression/builders.h"

namespace orrery {

[[nodiscard]] inline bool IsConstant(const ExpressionPtr& expression) {
  return expression->kind == ExpressionKind::kConstant;
}
[[nodiscard]] inline bool IsNullConstant(const ExpressionPtr& expression) {
  return IsConstant(expression) && expression->constant.is_null();
}

/// The operator for swapped sides.
[[nodiscard]] CompareOp Mirrored(CompareOp op);

/// The last step of every builder: computes what it can of a node whose arguments are folded. It
/// keeps each argument that is not constant whole, since the binder must find GROUP BY's in it.
[[nodiscard]] ExpressionPtr Fold(Expression node);

/// These fold a node whose arguments already have the right types.
[[nodiscard]] ExpressionPtr FoldCompare(CompareOp op, ExpressionPtr left, ExpressionPtr right);
[[nodiscard]] ExpressionPtr FoldCall(BoundFunction function, ExpressionList arguments, Type type);

}  // namespace orrery
