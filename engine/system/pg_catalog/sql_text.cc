#include "engine/system/pg_catalog/sql_text.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <vector>

#include "engine/bind/constraint_formulas.h"
#include "engine/parse/ast.h"
#include "engine/parse/names.h"
#include "engine/parse/tokens.h"

namespace orrery::pg_catalog {
namespace {

std::string FullName(const Relation& relation) {
  return Identifier(relation.schema->name) + "." + Identifier(relation.name);
}

std::string KeySql(const Relation& table, const ColumnNumbers& numbers) {
  std::vector<std::string> names;
  for (const std::int64_t number : numbers) {
    names.push_back(Identifier(table.table->definition().columns[number - 1].name));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

const char* NullsSql(const TableConstraint* constraint) {
  return constraint != nullptr && constraint->nulls_are_equal ? " NULLS NOT DISTINCT" : "";
}

std::string StyledCondition(const TableConstraint& constraint, Style style) {
  return style == Style::kPretty ? binder::FormulaText(*constraint.condition)
                                 : *ConditionSql(&constraint);
}

}  // namespace

std::string Identifier(std::string_view name) {
  return parser::QuoteUnlessPlain(std::string(name));
}

std::string NameOnPath(const Relation& relation) {
  return relation.picture->IsOnPath(relation) ? Identifier(relation.name) : FullName(relation);
}

std::optional<QualifiedName> ReadName(std::string_view text) {
  const absl::string_view bare = absl::StripAsciiWhitespace({text.data(), text.size()});
  const auto parts = SplitAtDots({bare.data(), bare.size()}).value_or(std::vector<std::string>());
  if (parts.empty() || parts.size() > 3 ||
      (parts.size() == 3 && !SameName(parts[0], kCatalogName))) {
    return std::nullopt;
  }
  return QualifiedName{parts.size() > 1 ? parts[parts.size() - 2] : "", parts.back()};
}

bool MayBeBuiltIn(const QualifiedName& name) {
  return name.schema.empty() || SameName(name.schema, "pg_catalog");
}

std::string ConstraintSql(const Constraint& constraint, Style style) {
  if (constraint.kind == 'c') {
    return fmt::format("CHECK ({})", StyledCondition(*constraint.stored, style));
  }
  const std::string key = KeySql(*constraint.table, constraint.columns);
  if (const Relation* target = constraint.target()) {
    return fmt::format("FOREIGN KEY ({}) REFERENCES {}({}){}", key, NameOnPath(*target),
                       KeySql(*target, constraint.index->columns),
                       constraint.cascades ? " ON DELETE CASCADE" : "");
  }
  return fmt::format("{}{} ({})", constraint.kind == 'p' ? "PRIMARY KEY" : "UNIQUE",
                     NullsSql(constraint.stored), key);
}

std::string IndexSql(const Index& index, Style style) {
  std::vector<std::string> parts;
  for (std::size_t part = 0; part < index.columns.size(); ++part) {
    parts.push_back(IndexPartSql(index, part));
  }
  const bool is_partial = index.stored != nullptr && index.stored->condition;
  return fmt::format("CREATE {}INDEX {} ON {} USING btree ({}){}{}",
                     index.is_unique() ? "UNIQUE " : "", Identifier(index.relation->name),
                     style == Style::kPretty ? NameOnPath(*index.table) : FullName(*index.table),
                     fmt::join(parts, ", "), NullsSql(index.stored),
                     is_partial ? " WHERE " + StyledCondition(*index.stored, style) : "");
}

std::string IndexPartSql(const Index& index, std::size_t part) {
  if (index.columns[part] != 0) {
    return KeySql(*index.table, {index.columns[part]});
  }
  const std::string text = binder::FormulaText(index.stored->key[part]);
  return FunctionCalledBy(index.stored->key[part]) ? text : "(" + text + ")";
}

std::optional<std::string> FunctionCalledBy(const RowFormula& formula) {
  const std::shared_ptr<const ast::Expr> syntax = ParseExpression(binder::FormulaText(formula));
  const bool is_call = syntax->kind == ast::ExprKind::kCall && syntax->position == 0;
  return is_call ? std::optional(syntax->text) : std::nullopt;
}

std::optional<std::string> ConditionSql(const TableConstraint* constraint) {
  if (constraint == nullptr || !constraint->condition) {
    return std::nullopt;
  }
  return "(" + binder::FormulaText(*constraint->condition) + ")";
}

std::optional<std::string> ViewSql(const Relation& relation) {
  const std::string text =
      relation.view != nullptr ? ViewText(*relation.view, relation.picture->context()) : "";
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::string> ViewStatement(const Relation& relation) {
  const std::optional<std::string> query = ViewSql(relation);
  return query ? std::optional(" " + *query + ";") : std::nullopt;
}

}  // namespace orrery::pg_catalog
