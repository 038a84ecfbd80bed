#include <algorithm>
#include <array>

#include "engine/expression/arithmetic.h"
#include "engine/expression/coercion.h"
#include "engine/expression/operator_names.h"
#include "engine/functions/calls.h"

namespace orrery {
namespace {

ExpressionPtr PrefixOperator(std::string_view spelling, ExpressionPtr operand,
                             const ExpressionContext& context) {
  if (spelling == "-" || spelling == "+") {
    operand = TypedLike(std::move(operand), kDoubleType, context);
    if (operand->type.is_number()) {
      return spelling == "-" ? MakeNegative(std::move(operand)) : std::move(operand);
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
  if (arithmetic != kArithmeticSpellings.end() &&
      ((left->untyped && right->untyped) || left->type.is_object_name() ||
       right->type.is_object_name())) {
    FailNoOperator(spelling, std::array{left, right});
  }
  if (arithmetic != kArithmeticSpellings.end() && common && common->is_number()) {
    return MakeArithmetic(static_cast<ArithmeticOp>(arithmetic - kArithmeticSpellings.begin()),
                          std::move(left), std::move(right));
  }
  return MakeCall(spelling, {std::move(left), std::move(right)}, context);
}

}  // namespace orrery
