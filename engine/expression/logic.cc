#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"

namespace orrery {
namespace {

ExpressionPtr MakeLogical(ExpressionKind kind, ExpressionList terms, std::string_view word) {
  for (ExpressionPtr& term : terms) {
    term = MakeCondition(std::move(term), word);
  }
  return Fold({.kind = kind, .type = kBooleanType, .arguments = std::move(terms)});
}

}  // namespace

ExpressionPtr MakeAnd(ExpressionList terms) {
  return MakeLogical(ExpressionKind::kAnd, std::move(terms), "AND");
}

ExpressionPtr MakeOr(ExpressionList terms) {
  return MakeLogical(ExpressionKind::kOr, std::move(terms), "OR");
}

ExpressionPtr MakeNot(ExpressionPtr argument) {
  return MakeLogical(ExpressionKind::kNot, {std::move(argument)}, "NOT");
}

ExpressionPtr MakeIsNull(ExpressionPtr argument) {
  // `$1 IS NULL OR x = $1` must leave the parameter's type to the comparison.
  if (argument->untyped) {
    return MakeConstant(Value::Boolean(argument->constant.is_null()));
  }
  return Fold(
      {.kind = ExpressionKind::kIsNull, .type = kBooleanType, .arguments = {std::move(argument)}});
}

ExpressionPtr MakeIsTruth(ExpressionPtr argument, bool truth) {
  argument = MakeCondition(std::move(argument), truth ? "IS TRUE" : "IS FALSE");
  return MakeCoalesce({truth ? argument : MakeNot(argument), MakeConstant(Value::Boolean(false))},
                      {});
}

ExpressionPtr MakeCase(std::vector<CaseBranch> branches, ExpressionPtr otherwise,
                       const ExpressionContext& context) {
  ExpressionList results;
  results.reserve(branches.size() + 1);
  for (CaseBranch& branch : branches) {
    results.push_back(std::move(branch.result));
  }
  results.push_back(otherwise ? std::move(otherwise) : MakeUntypedNull());
  Expression node{.kind = ExpressionKind::kCase, .type = Unify(results, "CASE", context)};
  for (std::size_t i = 0; i < branches.size(); ++i) {
    node.arguments.push_back(MakeCondition(std::move(branches[i].condition), "WHEN"));
    node.arguments.push_back(std::move(results[i]));
  }
  node.arguments.push_back(std::move(results.back()));
  return Fold(std::move(node));
}

ExpressionPtr MakeCoalesce(ExpressionList arguments, const ExpressionContext& context) {
  const Type type = Unify(arguments, "COALESCE", context);
  return Fold({.kind = ExpressionKind::kCoalesce, .type = type, .arguments = std::move(arguments)});
}

}  // namespace orrery
