#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::parser {
namespace {

using ast::ExprKind;

ast::Expr Negated(ast::Expr condition) {
  ast::Expr negation{ExprKind::kNot, condition.position};
  negation.arguments.push_back(std::move(condition));
  return negation;
}

ast::Expr NegatedIf(bool negate, ast::Expr condition) {
  return negate ? Negated(std::move(condition)) : std::move(condition);
}

void Append(std::vector<ast::Expr> more, ast::Expr& expression) {
  std::ranges::move(more, std::back_inserter(expression.arguments));
}

ExprKind KindOf(PgQuery__BoolExprType type) {
  if (type == PG_QUERY__BOOL_EXPR_TYPE__NOT_EXPR) {
    return ExprKind::kNot;
  }
  return type == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR ? ExprKind::kAnd : ExprKind::kOr;
}

ExprKind KindOf(PgQuery__GroupingSetKind kind) {
  switch (kind) {
    case PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_ROLLUP:
      return ExprKind::kRollup;
    case PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_CUBE:
      return ExprKind::kCube;
    case PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_SETS:
      return ExprKind::kGroupingSets;
    default:
      return ExprKind::kRow;
  }
}

}  // namespace

ast::Expr Converter::Expr(const Node& node) {
  switch (node.node_case) {
    case PG_QUERY__NODE__NODE_A_CONST:
      return Constant(*node.a_const);
    case PG_QUERY__NODE__NODE_PARAM_REF:
      return {.kind = ExprKind::kParameter,
              .position = Position(node.param_ref->location),
              .number = static_cast<std::size_t>(node.param_ref->number)};
    case PG_QUERY__NODE__NODE_COLUMN_REF: {
      const PgQuery__ColumnRef& column = *node.column_ref;
      const std::size_t position = Position(column.location);
      return Reference({ExprKind::kColumn, position}, {column.fields, column.n_fields}, position);
    }
    case PG_QUERY__NODE__NODE_A_INDIRECTION: {
      const PgQuery__AIndirection& path = *node.a_indirection;
      ast::Expr start = Expr(*path.arg);
      return Reference(std::move(start), {path.indirection, path.n_indirection}, furthest_ + 1);
    }
    case PG_QUERY__NODE__NODE_SET_TO_DEFAULT:
      return {ExprKind::kDefault, Position(node.set_to_default->location)};
    case PG_QUERY__NODE__NODE_A_EXPR:
      return Operator(*node.a_expr);
    case PG_QUERY__NODE__NODE_BOOL_EXPR:
      return Compound(KindOf(node.bool_expr->boolop), node.bool_expr->location,
                      {node.bool_expr->args, node.bool_expr->n_args});
    case PG_QUERY__NODE__NODE_NULL_TEST: {
      const PgQuery__NullTest& test = *node.null_test;
      const bool negate = test.nulltesttype == PG_QUERY__NULL_TEST_TYPE__IS_NOT_NULL;
      return NegatedIf(negate, Compound(ExprKind::kIsNull, test.location, {&test.arg, 1}));
    }
    case PG_QUERY__NODE__NODE_BOOLEAN_TEST:
      return Test(*node.boolean_test);
    case PG_QUERY__NODE__NODE_CASE_EXPR:
      return Case(*node.case_expr);
    case PG_QUERY__NODE__NODE_TYPE_CAST:
      return Cast(*node.type_cast);
    case PG_QUERY__NODE__NODE_FUNC_CALL:
      return Call(*node.func_call);
    case PG_QUERY__NODE__NODE_COALESCE_EXPR:
      return Compound(ExprKind::kCall, node.coalesce_expr->location,
                      {node.coalesce_expr->args, node.coalesce_expr->n_args}, "coalesce");
    case PG_QUERY__NODE__NODE_MIN_MAX_EXPR: {
      const PgQuery__MinMaxExpr& call = *node.min_max_expr;
      return Compound(ExprKind::kCall, call.location, {call.args, call.n_args},
                      call.op == PG_QUERY__MIN_MAX_OP__IS_GREATEST ? "greatest" : "least");
    }
    case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
      return SessionValue(*node.sqlvalue_function);
    case PG_QUERY__NODE__NODE_ROW_EXPR:
      return Compound(ExprKind::kRow, node.row_expr->location,
                      {node.row_expr->args, node.row_expr->n_args});
    case PG_QUERY__NODE__NODE_SUB_LINK:
      return Subquery(*node.sub_link);
    case PG_QUERY__NODE__NODE_GROUPING_FUNC:
      return Compound(ExprKind::kGrouping, node.grouping_func->location,
                      {node.grouping_func->args, node.grouping_func->n_args});
    case PG_QUERY__NODE__NODE_GROUPING_SET:
      return Compound(KindOf(node.grouping_set->kind), node.grouping_set->location,
                      {node.grouping_set->content, node.grouping_set->n_content});
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
      CheckCollation(*node.collate_clause);
      return Expr(*node.collate_clause->arg);
    case PG_QUERY__NODE__NODE_A_ARRAY_EXPR:
      return Compound(ExprKind::kArray, node.a_array_expr->location,
                      {node.a_array_expr->elements, node.a_array_expr->n_elements});
    case PG_QUERY__NODE__NODE_NAMED_ARG_EXPR:
      return Expr(*node.named_arg_expr->arg);
    case PG_QUERY__NODE__NODE_CURRENT_OF_EXPR:
      Refuse(furthest_, "WHERE CURRENT OF");
    default:
      // The raw grammar's only other expressions.
      Refuse(furthest_, "XML");
  }
}

std::optional<ast::Expr> Converter::OptionalExpr(const Node* node) {
  return node == nullptr ? std::nullopt : std::optional(Expr(*node));
}

std::vector<ast::Expr> Converter::Exprs(Nodes nodes) {
  std::vector<ast::Expr> expressions;
  expressions.reserve(nodes.size());
  for (const Node* node : nodes) {
    expressions.push_back(Expr(*node));
  }
  return expressions;
}

ast::Expr Converter::Compound(ExprKind kind, int location, Nodes arguments, std::string_view text) {
  return {kind, Position(location), std::string(text), Exprs(arguments)};
}

ast::Expr Converter::Constant(const PgQuery__AConst& constant) {
  const std::size_t position = Position(constant.location);
  switch (constant.val_case) {
    case PG_QUERY__A__CONST__VAL_IVAL:
      return {ExprKind::kNumber, position, std::to_string(constant.ival->ival)};
    case PG_QUERY__A__CONST__VAL_FVAL:
      return {ExprKind::kNumber, position, constant.fval->fval};
    case PG_QUERY__A__CONST__VAL_BOOLVAL:
      return {ExprKind::kBoolean, position, constant.boolval->boolval != 0 ? "true" : "false"};
    case PG_QUERY__A__CONST__VAL_SVAL:
      // The grammar adds strings of its own, which have no location.
      if (const Token* blanked = constant.location < 0 ? nullptr : text_.BlankedAt(position)) {
        const std::string_view text = blanked->text;
        return text.starts_with('\'')
                   ? ast::Expr{ExprKind::kString, position, std::string(text, 1, text.size() - 2)}
                   : ast::Expr{ExprKind::kNumber, position, std::string(text)};
      }
      return {ExprKind::kString, position, constant.sval->sval};
    case PG_QUERY__A__CONST__VAL_BSVAL:
      Refuse(position, "A bit string");
    default:
      return {ExprKind::kNull, position};
  }
}

ast::Expr Converter::Subscripted(ast::Expr value, Nodes& fields) {
  ast::Expr result{ExprKind::kSubscript, value.position};
  result.arguments.push_back(std::move(value));
  for (; !fields.empty() && fields[0]->node_case == PG_QUERY__NODE__NODE_A_INDICES;
       fields = fields.subspan(1)) {
    const PgQuery__AIndices& index = *fields[0]->a_indices;
    const auto add = [&](const Node* bound, const char* otherwise) {
      result.arguments.push_back(
          OptionalExpr(bound).value_or(ast::Expr{ExprKind::kNumber, result.position, otherwise}));
    };
    if (index.is_slice != 0) {
      result.kind = ExprKind::kSlice;
      add(index.lidx, "0");
    }
    add(index.uidx, "2147483647");
    if (result.kind == ExprKind::kSlice && result.arguments.size() > 3) {
      Refuse(result.position, "A slice of several dimensions",
             "To pick from a slice, write (a[2:5])[1].");
    }
  }
  return result;
}

ast::Expr Converter::Reference(ast::Expr reference, Nodes fields, std::size_t from) {
  while (!fields.empty()) {
    const Node* field = fields[0];
    if (field->node_case == PG_QUERY__NODE__NODE_A_INDICES) {
      reference = Subscripted(std::move(reference), fields);
      continue;
    }
    fields = fields.subspan(1);
    if (field->node_case == PG_QUERY__NODE__NODE_A_STAR) {
      if (reference.kind != ExprKind::kColumn) {
        Refuse(reference.position, "A .* after anything but a table or a foreign key",
               "Put a function of several columns in FROM.");
      }
      reference.kind = ExprKind::kStar;
    } else if (reference.kind != ExprKind::kColumn) {
      ast::Expr part{ExprKind::kField, reference.position, Name(field->string->sval, from).text};
      part.arguments.push_back(std::move(reference));
      reference = std::move(part);
    } else {
      reference.names.push_back(Name(field->string->sval, from));
      from = reference.names.back().position + 1;
    }
  }
  return reference;
}

ast::Expr Converter::Operator(const PgQuery__AExpr& operation) {
  ast::Expr result{ExprKind::kOperator, Position(operation.location)};
  result.text = BuiltInName({operation.name, operation.n_name}, result.position);
  if (operation.lexpr != nullptr) {
    result.arguments.push_back(Expr(*operation.lexpr));
  }
  const Node& right = *operation.rexpr;
  switch (operation.kind) {
    case PG_QUERY__A__EXPR__KIND__AEXPR_IN: {
      const bool negate = std::exchange(result.text, "=") != "=";
      result.kind = ExprKind::kAnyOf;
      Append(Exprs(ItemsOf(right)), result);
      return NegatedIf(negate, std::move(result));
    }
    case PG_QUERY__A__EXPR__KIND__AEXPR_OP_ANY:
    case PG_QUERY__A__EXPR__KIND__AEXPR_OP_ALL:
      if (right.node_case != PG_QUERY__NODE__NODE_A_ARRAY_EXPR) {
        result.kind = operation.kind == PG_QUERY__A__EXPR__KIND__AEXPR_OP_ANY
                          ? ExprKind::kAnyElement
                          : ExprKind::kAllElements;
        break;
      }
      result.kind = operation.kind == PG_QUERY__A__EXPR__KIND__AEXPR_OP_ANY ? ExprKind::kAnyOf
                                                                            : ExprKind::kAllOf;
      Append(Exprs({right.a_array_expr->elements, right.a_array_expr->n_elements}), result);
      return result;
    case PG_QUERY__A__EXPR__KIND__AEXPR_BETWEEN:
    case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_BETWEEN:
    case PG_QUERY__A__EXPR__KIND__AEXPR_BETWEEN_SYM:
    case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_BETWEEN_SYM: {
      const bool negate = result.text.starts_with("not");
      result.kind = ExprKind::kBetween;
      result.text = result.text.ends_with("symmetric") ? "symmetric" : "";
      Append(Exprs(ItemsOf(right)), result);
      return NegatedIf(negate, std::move(result));
    }
    case PG_QUERY__A__EXPR__KIND__AEXPR_DISTINCT:
    case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_DISTINCT:
      result.kind = ExprKind::kDistinctFrom;
      break;
    case PG_QUERY__A__EXPR__KIND__AEXPR_NULLIF:
      result.kind = ExprKind::kCall;
      result.text = "nullif";
      break;
    default:
      break;
  }
  result.arguments.push_back(Expr(right));
  return NegatedIf(operation.kind == PG_QUERY__A__EXPR__KIND__AEXPR_NOT_DISTINCT,
                   std::move(result));
}

ast::Expr Converter::Call(const PgQuery__FuncCall& call) {
  ast::Expr result = Compound(ExprKind::kCall, call.location, {call.args, call.n_args});
  result.text = BuiltInName({call.funcname, call.n_funcname}, result.position);
  for (const Node* argument : Nodes(call.args, call.n_args)) {
    if (argument->node_case == PG_QUERY__NODE__NODE_NAMED_ARG_EXPR) {
      const PgQuery__NamedArgExpr& named = *argument->named_arg_expr;
      result.names.push_back({LowerCase(named.name), Position(named.location)});
    } else if (!result.names.empty()) {
      Reject(result.names.back().position, "An argument without a name cannot follow this one.");
    }
  }
  if (call.func_variadic != 0) {
    if (result.arguments.back().kind != ExprKind::kArray || result.arguments.back().query) {
      Refuse(result.position, "VARIADIC before anything but ARRAY[...]", "List the arguments.");
    }
    std::vector<ast::Expr> elements = std::move(result.arguments.back().arguments);
    result.arguments.pop_back();
    Append(std::move(elements), result);
  }
  if (call.agg_star == 0 && call.agg_distinct == 0 && call.n_agg_order == 0 &&
      call.agg_filter == nullptr && call.over == nullptr) {
    return result;
  }
  auto clauses = std::make_shared<ast::CallClauses>();
  clauses->star = call.agg_star != 0;
  clauses->distinct = call.agg_distinct != 0;
  clauses->within_group = call.agg_within_group != 0;
  clauses->order = Order({call.agg_order, call.n_agg_order});
  clauses->filter = OptionalExpr(call.agg_filter);
  if (call.over != nullptr) {
    // `OVER w` sets the name, and `OVER (w ...)` the other.
    clauses->over =
        Window(*call.over, *call.over->name != '\0' ? call.over->name : call.over->refname);
  }
  result.clauses = std::move(clauses);
  return result;
}

ast::Expr Converter::Cast(const PgQuery__TypeCast& cast) {
  ast::Expr result = Compound(ExprKind::kCast, cast.location, {&cast.arg, 1});
  result.type = TypeOf(*cast.type_name, result.names, &result.text);
  if (cast.location >= 0 && text_.IsTryCast(result.position)) {
    result.kind = ExprKind::kTryCast;
  }
  if (cast.location < 0 || result.arguments[0].kind == ExprKind::kString) {
    result.position = result.arguments[0].position;
  }
  return result;
}

ast::Expr Converter::Case(const PgQuery__CaseExpr& choice) {
  ast::Expr result{ExprKind::kCase, Position(choice.location)};
  if (choice.arg != nullptr) {
    result.kind = ExprKind::kSimpleCase;
    result.arguments.push_back(Expr(*choice.arg));
  }
  for (const Node* branch : Nodes(choice.args, choice.n_args)) {
    result.arguments.push_back(Expr(*branch->case_when->expr));
    result.arguments.push_back(Expr(*branch->case_when->result));
  }
  result.arguments.push_back(choice.defresult != nullptr
                                 ? Expr(*choice.defresult)
                                 : ast::Expr{ExprKind::kNull, result.position});
  return result;
}

ast::Expr Converter::Test(const PgQuery__BooleanTest& test) {
  const auto is = [&](ExprKind kind, std::string_view truth) {
    return Compound(kind, test.location, {&test.arg, 1}, truth);
  };
  switch (test.booltesttype) {
    case PG_QUERY__BOOL_TEST_TYPE__IS_TRUE:
      return is(ExprKind::kIsTruth, "true");
    case PG_QUERY__BOOL_TEST_TYPE__IS_NOT_TRUE:
      return Negated(is(ExprKind::kIsTruth, "true"));
    case PG_QUERY__BOOL_TEST_TYPE__IS_FALSE:
      return is(ExprKind::kIsTruth, "false");
    case PG_QUERY__BOOL_TEST_TYPE__IS_NOT_FALSE:
      return Negated(is(ExprKind::kIsTruth, "false"));
    case PG_QUERY__BOOL_TEST_TYPE__IS_UNKNOWN:
      return is(ExprKind::kIsTruth, "unknown");
    default:
      return Negated(is(ExprKind::kIsTruth, "unknown"));
  }
}

ast::Expr Converter::Subquery(const PgQuery__SubLink& link) {
  ast::Expr result{ExprKind::kSubquery, Position(link.location)};
  switch (link.sub_link_type) {
    case PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK:
      break;
    case PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK:
      result.kind = ExprKind::kExists;
      tested_for_rows_ = link.subselect->select_stmt;
      break;
    case PG_QUERY__SUB_LINK_TYPE__ANY_SUBLINK:
    case PG_QUERY__SUB_LINK_TYPE__ALL_SUBLINK:
      result.kind = link.sub_link_type == PG_QUERY__SUB_LINK_TYPE__ANY_SUBLINK ? ExprKind::kAnyOf
                                                                               : ExprKind::kAllOf;
      result.text = link.n_oper_name == 0
                        ? "="
                        : BuiltInName({link.oper_name, link.n_oper_name}, result.position);
      result.arguments.push_back(Expr(*link.testexpr));
      break;
    default:
      result.kind = ExprKind::kArray;
  }
  result.query = Query(*link.subselect);
  result.number = text_.NumberOfGroup(result.position);
  return result;
}

ast::Expr Converter::SessionValue(const PgQuery__SQLValueFunction& function) {
  const auto call = [&](std::string_view name) {
    return Compound(ExprKind::kCall, function.location, {}, name);
  };
  const auto rounded = [&](std::string_view name, Type type) {
    ast::Expr cast = Compound(ExprKind::kCast, function.location, {});
    cast.arguments.push_back(call(name));
    cast.type = type;
    cast.type.dropped_digits = kMicrosecondDigits - std::min(function.typmod, kMicrosecondDigits);
    return cast;
  };
  switch (function.op) {
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_DATE:
      return call("current_date");
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP:
      return call("current_timestamp");
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP:
      return call("localtimestamp");
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_ROLE:
      return call("current_role");
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_USER:
      return call("current_user");
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_USER:
      return call("user");
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_SESSION_USER:
      return call("session_user");
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_CATALOG:
      return call("current_catalog");
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_SCHEMA:
      return call("current_schema");
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP_N:
      return rounded("current_timestamp", kTimestampTzType);
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP_N:
      return rounded("localtimestamp", kTimestampType);
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIME:
      return call("localtime");
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIME_N:
      return rounded("localtime", kTimeType);
    default:
      Refuse(Position(function.location), "A time of day with a time zone",
             "Use localtime or current_timestamp.");
  }
}

}  // namespace orrery::parser
