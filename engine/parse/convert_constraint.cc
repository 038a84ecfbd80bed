#include <algorithm>
#include <map>
#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::parser {
namespace {

using TokenSpan = std::span<const Token>;

/// The first token that is this symbol and is not within parentheses, or else the end.
TokenSpan::iterator FindAtTop(TokenSpan tokens, std::string_view symbol) {
  int depth = 0;
  return std::ranges::find_if(tokens, [&](const Token& token) {
    const bool is_found = depth == 0 && token.Is(symbol);
    depth += static_cast<int>(token.Is("(")) - static_cast<int>(token.Is(")"));
    return is_found;
  });
}

/// An index's expression is a call or is in parentheses, and its options may follow.
TokenSpan WithoutIndexOptions(TokenSpan element) {
  if (FindAtTop(element, "(") == element.end()) {
    return element.first(1);
  }
  const TokenSpan group = FirstGroup(element);
  return element.front().Is("(") ? group
                                 : element.first(group.data() + group.size() + 1 - element.data());
}

void FindReferences(const ast::Expr& expression, std::map<std::size_t, ast::Names>& references) {
  if (expression.query) {
    Reject(expression.position, "A constraint or index cannot hold a subquery.");
  }
  if (expression.kind == ast::ExprKind::kParameter) {
    Reject(expression.position, "A constraint or index cannot hold a parameter.");
  }
  if (expression.kind == ast::ExprKind::kColumn) {
    references.emplace(expression.names.front().position, expression.names);
  }
  for (const ast::Expr& argument : expression.arguments) {
    FindReferences(argument, references);
  }
}

ast::Formula FormulaOfColumn(const ast::Name& name) {
  return {{.kind = ast::ExprKind::kColumn, .position = name.position, .names = {name}},
          {"", ""},
          {{name}}};
}

/// Whether the element takes the same values to be equal as `=` does.
bool HasPlainEquality(const PgQuery__IndexElem& element) {
  const auto is_none_or = [](Nodes name, std::string_view one, std::string_view other) {
    return name.empty() || SameName(name.back()->string->sval, one) ||
           SameName(name.back()->string->sval, other);
  };
  return is_none_or({element.collation, element.n_collation}, "c", "posix") &&
         is_none_or({element.opclass, element.n_opclass}, "text_pattern_ops",
                    "varchar_pattern_ops");
}

}  // namespace

TokenSpan FirstGroup(TokenSpan tokens) {
  const TokenSpan rest(FindAtTop(tokens, "(") + 1, tokens.end());
  return {rest.begin(), FindAtTop(rest, ")")};
}

ast::Formula Converter::Formula(const Node& node, std::span<const Token> tokens) {
  ast::Formula formula{Expr(node)};
  std::map<std::size_t, ast::Names> references;
  FindReferences(formula.value, references);
  const Token& first = tokens.front();
  const std::string_view text(first.text.data(), tokens.back().end() - first.position);
  std::size_t taken = 0;
  for (auto& [position, names] : references) {
    formula.pieces.emplace_back(text.substr(taken, position - first.position - taken));
    taken = text_.TokensFrom(names.back().position).front().end() - first.position;
    formula.references.push_back(std::move(names));
  }
  formula.pieces.emplace_back(text.substr(taken));
  furthest_ = std::max(furthest_, tokens.back().position);
  return formula;
}

ast::Constraint Converter::Constraint(const PgQuery__Constraint& constraint,
                                      const ast::Name* column) {
  ast::Constraint result{.position = Position(constraint.location),
                         .nulls_are_equal = constraint.nulls_not_distinct != 0};
  if (*constraint.conname != '\0') {
    result.name = Name(constraint.conname, result.position + 1);
  }
  if (constraint.deferrable != 0 || constraint.initdeferred != 0) {
    Refuse(result.position, "DEFERRABLE or INITIALLY",
           "A constraint is checked at the end of each statement.");
  }
  if (constraint.skip_validation != 0) {
    Refuse(result.position, "NOT VALID", "Correct the rows that break the constraint first.");
  }
  if (constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_CHECK) {
    result.condition = Formula(*constraint.raw_expr, FirstGroup(text_.TokensFrom(result.position)));
    return result;
  }
  if (*constraint.indexname != '\0') {
    Refuse(result.position, "UNIQUE USING INDEX", "A unique index is enforced as it is.");
  }
  result.kind = ast::Constraint::Kind::kUnique;
  for (const ast::Name& name : column != nullptr
                                   ? ast::Names{*column}
                                   : Names({constraint.keys, constraint.n_keys}, furthest_ + 1)) {
    result.key.push_back(FormulaOfColumn(name));
  }
  result.included = Names({constraint.including, constraint.n_including}, furthest_ + 1);
  return result;
}

ast::CreateIndex Converter::CreateIndex(const PgQuery__IndexStmt& index) {
  using Kind = ast::Constraint::Kind;
  ast::Constraint result{.kind = index.unique != 0 ? Kind::kUniqueIndex : Kind::kIndex,
                         .position = furthest_,
                         .nulls_are_equal = index.nulls_not_distinct != 0};
  if (*index.idxname != '\0') {
    result.name = NextName(index.idxname);
  }
  ast::TableName table = TableName(*index.relation);
  TokenSpan elements = FirstGroup(text_.TokensFrom(furthest_));
  for (const Node* node : Nodes(index.index_params, index.n_index_params)) {
    const PgQuery__IndexElem& element = *node->index_elem;
    const TokenSpan tokens(elements.begin(), FindAtTop(elements, ","));
    elements = elements.subspan(std::min(tokens.size() + 1, elements.size()));
    if (index.unique != 0 && !HasPlainEquality(element)) {
      Refuse(tokens.front().position, "A collation or operator class in a unique index",
             "Index an expression instead, such as lower(name).");
    }
    result.key.push_back(element.expr != nullptr
                             ? Formula(*element.expr, WithoutIndexOptions(tokens))
                             : FormulaOfColumn(Name(element.name, tokens.front().position)));
  }
  for (const Node* node : Nodes(index.index_including_params, index.n_index_including_params)) {
    if (node->index_elem->expr != nullptr) {
      Reject(furthest_, "INCLUDE takes only columns.");
    }
    result.included.push_back(NextName(node->index_elem->name));
  }
  if (index.where_clause != nullptr) {
    const TokenSpan all = text_.tokens();
    result.condition = Formula(*index.where_clause, {FindAtTop(all, "where") + 1, all.end()});
  }
  return {std::move(table), index.if_not_exists != 0, std::move(result)};
}

ast::DropIndex Converter::DropIndex(const PgQuery__DropStmt& drop) {
  ast::DropIndex result{.if_exists = drop.missing_ok != 0};
  for (const Node* name : Nodes(drop.objects, drop.n_objects)) {
    result.names.push_back(TableName(Names(ItemsOf(*name), furthest_ + 1)));
  }
  return result;
}

ast::Upkeep Converter::Upkeep(const PgQuery__VacuumStmt& vacuum) {
  ast::Upkeep result{.is_vacuum = vacuum.is_vacuumcmd != 0};
  for (const Node* node : Nodes(vacuum.rels, vacuum.n_rels)) {
    const PgQuery__VacuumRelation& subject = *node->vacuum_relation;
    result.subjects.push_back(
        {TableName(*subject.relation), Names({subject.va_cols, subject.n_va_cols}, furthest_ + 1)});
  }
  return result;
}

}  // namespace orrery::parser
