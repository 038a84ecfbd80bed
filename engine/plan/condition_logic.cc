#include "engine/plan/condition_logic.h"

#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/bound_function.h"
#include "engine/expression/builders.h"

namespace orrery::planning {
namespace {

// Factoring compares terms pair by pair.
constexpr std::size_t kMaxFactoredTerms = 64;

/// A call's result if folding shows it, given the arguments that must be NULL. Otherwise null.
ExpressionPtr FoldedCall(const ExpressionPtr& call, const ColumnSet& columns) {
  auto copy = std::make_shared<Expression>(*call);
  bool has_null = false;
  for (ExpressionPtr& argument : copy->arguments) {
    if (IsNullWith(argument, columns)) {
      argument = MakeConstant(Value::Null(argument->type));
      has_null = true;
    }
  }
  ExpressionPtr folded = has_null ? Simplify(copy) : nullptr;
  return folded && folded->kind == ExpressionKind::kConstant ? folded : nullptr;
}

bool IsNeverTrue(const ExpressionPtr& condition, const ColumnSet& columns) {
  const auto never_true = [&](const ExpressionPtr& term) { return IsNeverTrue(term, columns); };
  const Conditions& terms = condition->arguments;
  if (condition->kind == ExpressionKind::kAnd) {
    return std::ranges::any_of(terms, never_true);
  }
  if (condition->kind == ExpressionKind::kOr) {
    return std::ranges::all_of(terms, never_true);
  }
  if (condition->kind == ExpressionKind::kNot && terms[0]->kind == ExpressionKind::kIsNull) {
    return IsNullWith(terms[0]->arguments[0], columns);
  }
  return IsNullWith(condition, columns);
}

void AppendFactors(const ExpressionPtr& disjunction, Conditions& factors) {
  std::vector<Conditions> branches(disjunction->arguments.size());
  std::ranges::transform(disjunction->arguments, branches.begin(), Conjuncts);
  Conditions common;
  if (branches.front().size() <= kMaxFactoredTerms) {
    // A term that may fail must stay behind the terms that guard it.
    std::ranges::copy_if(branches.front(), std::back_inserter(common), [&](const auto& term) {
      return IsPlainTest(*term) || IsColumnEquality(*term);
    });
  }
  for (const Conditions& branch : branches) {
    std::erase_if(common, [&](const ExpressionPtr& term) { return !ContainsTerm(branch, term); });
  }
  if (common.empty()) {
    factors.push_back(disjunction);
    return;
  }
  Conditions remainders;
  for (Conditions& branch : branches) {
    std::erase_if(branch, [&](const ExpressionPtr& term) { return ContainsTerm(common, term); });
    remainders.push_back(MakeAnd(std::move(branch)));
  }
  AppendConditions(common, factors);
  factors.push_back(MakeOr(std::move(remainders)));
}

}  // namespace

bool IsNullWith(const ExpressionPtr& expression, const ColumnSet& columns) {
  const auto is_null = [&](const ExpressionPtr& argument) { return IsNullWith(argument, columns); };
  const Conditions& arguments = expression->arguments;
  switch (expression->kind) {
    case ExpressionKind::kConstant:
      return expression->constant.is_null();
    case ExpressionKind::kColumn:
      return columns.Has(expression->column);
    case ExpressionKind::kCast:
    case ExpressionKind::kCompare:
    case ExpressionKind::kArithmetic:
    case ExpressionKind::kNot:
    case ExpressionKind::kInList:
      return std::ranges::any_of(arguments, is_null);
    case ExpressionKind::kAnd:
    case ExpressionKind::kOr:
    case ExpressionKind::kCoalesce:
      return std::ranges::all_of(arguments, is_null);
    case ExpressionKind::kIsNull:
      return false;
    case ExpressionKind::kCase:
      for (std::size_t branch = 0; branch + 1 < arguments.size(); branch += 2) {
        if (!IsNeverTrue(arguments[branch], columns) && !is_null(arguments[branch + 1])) {
          return false;
        }
      }
      return is_null(arguments.back());
    case ExpressionKind::kCall:
      break;
  }
  const ExpressionPtr folded = FoldedCall(expression, columns);
  return folded && folded->constant.is_null();
}

bool RejectsNulls(const Conditions& conditions, const ColumnSet& columns) {
  return std::ranges::any_of(conditions, [&](const ExpressionPtr& condition) {
    return columns.Touches(condition) && IsNeverTrue(condition, columns);
  });
}

Conditions FactoredConjuncts(const ExpressionPtr& condition) {
  Conditions factors;
  for (const ExpressionPtr& conjunct : Conjuncts(condition ? Simplify(condition) : nullptr)) {
    if (conjunct->kind == ExpressionKind::kOr) {
      AppendFactors(conjunct, factors);
    } else {
      factors.push_back(conjunct);
    }
  }
  return factors;
}

bool ContainsTerm(const Conditions& terms, const ExpressionPtr& wanted) {
  return std::ranges::any_of(
      terms, [&](const ExpressionPtr& term) { return SameExpression(*term, *wanted); });
}

bool IsColumnEquality(const Expression& condition) {
  return condition.kind == ExpressionKind::kCompare && condition.compare == CompareOp::kEqual &&
         condition.arguments[0]->kind == ExpressionKind::kColumn &&
         condition.arguments[1]->kind == ExpressionKind::kColumn;
}

bool IsPlainTest(const Expression& condition) {
  const Conditions& arguments = condition.arguments;
  switch (condition.kind) {
    case ExpressionKind::kCompare:
      return arguments[0]->kind == ExpressionKind::kColumn &&
             arguments[1]->kind == ExpressionKind::kConstant;
    case ExpressionKind::kInList:
    case ExpressionKind::kIsNull:
      return arguments[0]->kind == ExpressionKind::kColumn;
    case ExpressionKind::kAnd:
    case ExpressionKind::kOr:
    case ExpressionKind::kNot:
      return std::ranges::all_of(arguments, [](const auto& term) { return IsPlainTest(*term); });
    default:
      return false;
  }
}

ExpressionPtr ImpliedTest(const ExpressionPtr& condition, const ColumnSet& columns) {
  if (condition->kind != ExpressionKind::kOr || columns.Covers(condition)) {
    return nullptr;
  }
  Conditions branches;
  for (const ExpressionPtr& branch : condition->arguments) {
    Conditions terms = Conjuncts(branch);
    std::erase_if(terms, [&](const ExpressionPtr& term) {
      return !IsPlainTest(*term) || !columns.Covers(term);
    });
    if (terms.empty()) {
      return nullptr;
    }
    branches.push_back(MakeAnd(std::move(terms)));
  }
  return MakeOr(std::move(branches));
}

}  // namespace orrery::planning
