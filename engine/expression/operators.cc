#include <algorithm>
#include <array>

#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/expression/operator_names.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

ExpressionPtr Arithmetic(ArithmeticOp op, ExpressionPtr left, ExpressionPtr right, Type type) {
  return Fold({.kind = ExpressionKind::kArithmetic,
               .type = type,
               .arguments = {std::move(left), std::move(right)},
               .arithmetic = op});
}

Type CappedNumeric(int precision, int scale) {
  return Type::Numeric(std::clamp(precision, 1, kMaxNumericDigits), scale);
}

ExpressionPtr AtScale(ExpressionPtr number, int scale) {
  const Type type = NumericTypeOf(*number);
  if (type.scale == scale) {
    return number;
  }
  return MakeCast(std::move(number), CappedNumeric(type.precision - type.scale + scale, scale), {});
}

ExpressionPtr DecimalArithmetic(ArithmeticOp op, ExpressionPtr left, ExpressionPtr right) {
  const Type a = NumericTypeOf(*left);
  const Type b = NumericTypeOf(*right);
  if (op == ArithmeticOp::kMultiply) {
    if (a.scale + b.scale > kMaxNumericDigits) {
      Fail(ErrorCode::kInvalidArgument,
           "The product of {} and {} would have more than {} decimals. Round a factor, or cast it "
           "to double precision.",
           a.ToString(), b.ToString(), kMaxNumericDigits);
    }
    return Arithmetic(op, std::move(left), std::move(right),
                      CappedNumeric(a.precision + b.precision, a.scale + b.scale));
  }
  const int scale = std::max(a.scale, b.scale);
  const int whole_digits = std::max(a.precision - a.scale, b.precision - b.scale) +
                           (op == ArithmeticOp::kModulo ? 0 : 1);
  return Arithmetic(op, AtScale(std::move(left), scale), AtScale(std::move(right), scale),
                    CappedNumeric(whole_digits + scale, scale));
}

ExpressionPtr NumberArithmetic(ArithmeticOp op, ExpressionPtr left, ExpressionPtr right) {
  left = TypedLike(std::move(left), right->type, {});
  right = TypedLike(std::move(right), left->type, {});
  const Type a = left->type;
  const Type b = right->type;
  if (a.is_integer() && b.is_integer()) {
    return Arithmetic(op, std::move(left), std::move(right), kBigIntType);
  }
  if (a.is_exact_number() && b.is_exact_number() && op != ArithmeticOp::kDivide) {
    return DecimalArithmetic(op, std::move(left), std::move(right));
  }
  const Type type = a == kRealType && b == kRealType ? kRealType : kDoubleType;
  return Arithmetic(op, Promote(std::move(left), type, {}), Promote(std::move(right), type, {}),
                    type);
}

ExpressionPtr Negative(ExpressionPtr number) {
  const Type type = number->type;
  // Multiplying keeps the sign of a float's zero.
  if (type.is_float()) {
    return Arithmetic(ArithmeticOp::kMultiply, std::move(number),
                      MakeConstant(Value::Of(type, -1.0)), type);
  }
  return Arithmetic(ArithmeticOp::kSubtract, MakeCast(MakeNumberLiteral("0"), type, {}),
                    std::move(number), type.is_integer() ? kBigIntType : type);
}

ExpressionPtr PrefixOperator(std::string_view spelling, ExpressionPtr operand,
                             const ExpressionContext& context) {
  if (spelling == "-" || spelling == "+") {
    operand = TypedLike(std::move(operand), kDoubleType, context);
    if (operand->type.is_number()) {
      return spelling == "-" ? Negative(std::move(operand)) : std::move(operand);
    }
  }
  return MakeCall(spelling, {std::move(operand)}, context);
}

}  // namespace

ExpressionPtr MakeOperator(std::string_view spelling, ExpressionPtr left, ExpressionPtr right,
                           const ExpressionContext& context) {
  if (!left) {
    return PrefixOperator(spelling, std::move(right), context);
  }
  const auto comparison = std::ranges::find(kCompareSpellings, spelling == "!=" ? "<>" : spelling);
  if (comparison != kCompareSpellings.end()) {
    return MakeCompare(static_cast<CompareOp>(comparison - kCompareSpellings.begin()),
                       std::move(left), std::move(right), context);
  }
  if (spelling.starts_with("!~")) {
    return MakeNot(MakeOperator(spelling.substr(1), std::move(left), std::move(right), context));
  }
  const auto arithmetic = std::ranges::find(kArithmeticSpellings, spelling);
  const std::optional<Type> common = FindCommonType(std::array{left, right});
  if (arithmetic != kArithmeticSpellings.end() && left->untyped && right->untyped) {
    FailNoOperator(spelling, std::array{left, right});
  }
  if (arithmetic != kArithmeticSpellings.end() && common && common->is_number()) {
    return NumberArithmetic(static_cast<ArithmeticOp>(arithmetic - kArithmeticSpellings.begin()),
                            std::move(left), std::move(right));
  }
  return MakeCall(spelling, {std::move(left), std::move(right)}, context);
}

}  // namespace orrery
