#include "engine/expression/analysis.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/expression/bound_function.h"
#include "engine/expression/zoned_resolution.h"

namespace orrery {
namespace {

/// Zero equals negative zero, but is shown differently.
bool SameConstant(const Value& left, const Value& right) {
  return left == right && (left.is_null() || !left.type().is_float() ||
                           std::signbit(left.As<double>()) == std::signbit(right.As<double>()));
}

void CollectColumns(const Expression& expression, std::vector<ColumnId>& columns) {
  if (expression.kind == ExpressionKind::kColumn) {
    columns.push_back(expression.column);
  }
  for (const ExpressionPtr& argument : expression.arguments) {
    CollectColumns(*argument, columns);
  }
}

void CollectConjuncts(const ExpressionPtr& condition, std::vector<ExpressionPtr>& terms) {
  if (condition->kind != ExpressionKind::kAnd) {
    terms.push_back(condition);
    return;
  }
  for (const ExpressionPtr& term : condition->arguments) {
    CollectConjuncts(term, terms);
  }
}

/// `t >= '2022-03-15'` cannot tell the moments of one day apart.
std::int64_t ComparisonResolution(const Expression& comparison) {
  const Expression& bound = *comparison.arguments[1];
  const bool splits_below =
      comparison.compare == CompareOp::kLess || comparison.compare == CompareOp::kGreaterEqual;
  if (!splits_below || bound.kind != ExpressionKind::kConstant || !bound.type.is_timestamp() ||
      bound.constant.is_null()) {
    return 1;
  }
  return std::gcd(bound.constant.As<std::int64_t>() % kMicrosPerDay, kMicrosPerDay);
}

std::int64_t CallResolution(const Expression& call, std::int64_t seen, const ZoneStep& zone_step) {
  const BoundFunction& function = *call.function;
  const Dependence& dependence = function.dependence;
  const bool only_changes_zone = dependence.rising && call.type.is_timestamp() &&
                                 (function.name == "timezone" || function.name == "cast");
  const std::int64_t on_wall = only_changes_zone && zone_step ? seen : dependence.resolution;
  if (on_wall == 1 || dependence.zone == absl::UTCTimeZone()) {
    return on_wall;
  }
  // Every zone's offset is whole seconds, and most have had odd ones.
  return std::gcd(on_wall, zone_step ? zone_step(dependence.zone) : kMicrosPerSecond);
}

/// How finely a node sees its arguments, when it is itself seen at `seen`.
std::int64_t ArgumentResolution(const Expression& expression, std::int64_t seen,
                                const ZoneStep& zone_step) {
  switch (expression.kind) {
    case ExpressionKind::kCast:
      if (!expression.arguments[0]->type.is_timestamp()) {
        return 1;
      }
      return expression.type.is_timestamp() ? seen : kMicrosPerDay;
    case ExpressionKind::kCompare:
      return ComparisonResolution(expression);
    case ExpressionKind::kIsNull:
      return expression.arguments[0]->type.is_timestamp() ? kMicrosPerDay : 1;
    case ExpressionKind::kCall:
      return CallResolution(expression, seen, zone_step);
    default:
      return 1;
  }
}

/// Zero if the expression does not read the column.
std::int64_t ResolutionWithin(const Expression& expression, ColumnId column, std::int64_t seen,
                              const ZoneStep& zone_step) {
  if (expression.kind == ExpressionKind::kColumn) {
    return expression.column == column ? seen : 0;
  }
  const std::int64_t inner = ArgumentResolution(expression, seen, zone_step);
  std::int64_t resolution = 0;
  for (const ExpressionPtr& argument : expression.arguments) {
    resolution = std::gcd(resolution, ResolutionWithin(*argument, column, inner, zone_step));
  }
  return resolution;
}

}  // namespace

std::vector<ColumnId> ColumnsOf(const Expression& expression) {
  std::vector<ColumnId> columns;
  CollectColumns(expression, columns);
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

bool SameExpression(const Expression& left, const Expression& right) {
  if (&left == &right) {
    return true;
  }
  if (left.kind != right.kind || left.type != right.type || left.column != right.column ||
      left.compare != right.compare || left.arithmetic != right.arithmetic ||
      !SameConstant(left.constant, right.constant) || left.list != right.list) {
    return false;
  }
  if (left.kind == ExpressionKind::kCall && left.function->name != right.function->name) {
    return false;
  }
  return std::ranges::equal(
      left.arguments, right.arguments,
      [](const ExpressionPtr& a, const ExpressionPtr& b) { return SameExpression(*a, *b); });
}

bool IsVolatile(const Expression& expression) {
  return (expression.kind == ExpressionKind::kCall && expression.function->is_volatile) ||
         std::ranges::any_of(expression.arguments,
                             [](const ExpressionPtr& argument) { return IsVolatile(*argument); });
}

std::vector<ExpressionPtr> Conjuncts(const ExpressionPtr& condition) {
  std::vector<ExpressionPtr> terms;
  if (condition) {
    CollectConjuncts(condition, terms);
  }
  return terms;
}

ExpressionPtr Rewrite(const ExpressionPtr& expression,
                      const std::function<ExpressionPtr(const ExpressionPtr&)>& replace) {
  if (!expression) {
    return nullptr;
  }
  if (ExpressionPtr replacement = replace(expression)) {
    return replacement;
  }
  std::vector<ExpressionPtr> arguments;
  arguments.reserve(expression->arguments.size());
  for (const ExpressionPtr& argument : expression->arguments) {
    arguments.push_back(Rewrite(argument, replace));
  }
  if (arguments == expression->arguments) {
    return expression;
  }
  auto copy = std::make_shared<Expression>(*expression);
  copy->arguments = std::move(arguments);
  return copy;
}

std::int64_t Resolution(const Expression& expression, ColumnId column) {
  return ZonedResolution(expression, column, nullptr);
}

std::int64_t ZonedResolution(const Expression& expression, ColumnId column,
                             const ZoneStep& zone_step) {
  return std::max<std::int64_t>(ResolutionWithin(expression, column, 1, zone_step), 1);
}

}  // namespace orrery
