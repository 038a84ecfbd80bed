#include "engine/expression/may_fail.h"

#include <algorithm>

#include "engine/expression/bound_function.h"
#include "engine/expression/cast_kernel.h"

namespace orrery {
namespace {

/// Whether it is an exact sum or product whose type holds the result for any arguments.
bool HasRoomForResult(const Expression& arithmetic) {
  const Type type = arithmetic.type;
  const Type left = arithmetic.arguments[0]->type;
  const Type right = arithmetic.arguments[1]->type;
  if (arithmetic.arithmetic == ArithmeticOp::kDivide ||
      arithmetic.arithmetic == ArithmeticOp::kModulo || !type.is_exact_number()) {
    return false;
  }
  if (type.is_integer()) {
    return type.id == TypeId::kBigInt && left.id != TypeId::kBigInt && right.id != TypeId::kBigInt;
  }
  // A numeric result gets as many digits as it needs, up to the most.
  return type.precision < kMaxNumericDigits;
}

}  // namespace

bool MayFail(const Expression& expression) {
  const auto& arguments = expression.arguments;
  // As between dates and timestamps, so with a time zone. An as-of join may need one.
  const bool converts_time = expression.kind == ExpressionKind::kCall &&
                             expression.function->name == "cast" && expression.type.is_time() &&
                             arguments[0]->type.is_time();
  const bool fails_itself =
      expression.kind == ExpressionKind::kCast
          ? !AlwaysConverts(arguments[0]->type, expression.type)
          : (expression.kind == ExpressionKind::kArithmetic && !HasRoomForResult(expression)) ||
                expression.kind == ExpressionKind::kCall;
  return (fails_itself && !converts_time) ||
         std::ranges::any_of(arguments, [](const auto& argument) { return MayFail(*argument); });
}

}  // namespace orrery
