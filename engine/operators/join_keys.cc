#include "engine/operators/join_keys.h"

#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"

namespace orrery {
namespace {

bool IsEquality(const Expression& condition) {
  return condition.kind == ExpressionKind::kCompare && condition.compare == CompareOp::kEqual;
}

/// The node whose two arguments `IS NOT DISTINCT FROM` compares, or null.
const Expression* NullSafeComparison(const Expression& condition) {
  if (condition.kind != ExpressionKind::kNot) {
    return nullptr;
  }
  const Expression& test = *condition.arguments[0];
  const bool may_be = test.kind == ExpressionKind::kCall && test.arguments.size() == 2 &&
                      test.arguments[0]->type.id == test.arguments[1]->type.id;
  return may_be &&
                 SameExpression(test, *MakeIsDistinctFrom(test.arguments[0], test.arguments[1], {}))
             ? &test
             : nullptr;
}

}  // namespace

JoinKeys JoinKeys::Of(std::span<const ExpressionPtr> conditions, const ColumnSet& left_columns) {
  JoinKeys keys;
  for (const ExpressionPtr& condition : conditions) {
    const Expression* comparison =
        IsEquality(*condition) ? condition.get() : NullSafeComparison(*condition);
    if (comparison != nullptr && !IsVolatile(*condition)) {
      ExpressionPtr left = comparison->arguments[0];
      ExpressionPtr right = comparison->arguments[1];
      if (left_columns.Touches(right)) {
        std::swap(left, right);
      }
      if (left_columns.Touches(left) && left_columns.Covers(left) && !left_columns.Touches(right) &&
          !left_columns.Covers(right)) {
        keys.left.push_back(std::move(left));
        keys.right.push_back(std::move(right));
        keys.nulls_match.push_back(comparison != condition.get());
        continue;
      }
    }
    keys.rest.push_back(condition);
  }
  return keys;
}

ExpressionPtr AllOf(std::vector<ExpressionPtr> conditions) {
  return conditions.empty() ? nullptr : MakeAnd(std::move(conditions));
}

}  // namespace orrery
