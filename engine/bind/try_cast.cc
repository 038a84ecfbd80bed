#include "engine/bind/try_cast.h"

#include <memory>
#include <string>

#include "engine/expression/lenient_casts.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/parser.h"

namespace orrery::binder {
namespace {

/// The type to which `cast` converts text.
Type TargetOfCast(const Clause& clause, const ast::Expr& cast) {
  ast::Expr text{ast::ExprKind::kCast, cast.position};
  text.arguments = {{ast::ExprKind::kNull, cast.position}};
  text.type = kTextType;
  ast::Expr of_text = cast;
  of_text.kind = ast::ExprKind::kCast;
  of_text.arguments = {text};
  return BindExpression(clause, of_text)->type;
}

Type TypeNamedBy(const Clause& clause, std::string_view name) {
  const std::shared_ptr<const ast::Expr> cast = ParseExpression(fmt::format("NULL::{}", name));
  if (cast->kind != ast::ExprKind::kCast || cast->arguments[0].kind != ast::ExprKind::kNull) {
    Fail(ErrorCode::kInvalidArgument, "This is not the name of a type.");
  }
  return TargetOfCast(clause, *cast);
}

}  // namespace

ExpressionPtr BindTryCast(const Clause& clause, const ast::Expr& cast) {
  return MakeTryCast(BindExpression(clause, cast.arguments[0]), TargetOfCast(clause, cast),
                     clause.binding.expressions);
}

ExpressionPtr BindInputTest(const Clause& clause, const ast::Expr& call) {
  const ExpressionList arguments = BindExpressions(clause, call.arguments);
  if (arguments.size() != 2 || !arguments[0]->type.is_string() ||
      arguments[1]->type.id != TypeId::kText || arguments[1]->kind != ExpressionKind::kConstant) {
    Reject(call.position, "{} takes a text, and a constant that names a type.", kInputTest);
  }
  const Value name = SettleType(arguments[1])->constant;
  const ExpressionPtr text = SettleType(arguments[0]);
  if (name.is_null()) {
    return MakeConstant(Value::Null(kBooleanType));
  }
  try {
    return MakeInputTest(text, TypeNamedBy(clause, name.As<std::string_view>()),
                         clause.binding.expressions);
  } catch (const Error& error) {
    throw error.At(call.arguments[1].position);
  }
}

}  // namespace orrery::binder
