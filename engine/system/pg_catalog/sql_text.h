#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/system/pg_catalog/picture.h"

// Names and definitions, written as PostgreSQL writes them, since tools take that text apart.

namespace orrery::pg_catalog {

/// The `pretty` of pg_get_constraintdef and its kin, which leaves out what can be implied.
enum class Style { kFull, kPretty };

/// In quotes if `quote_ident` would give it some.
[[nodiscard]] std::string Identifier(std::string_view name);
/// With its schema, unless the search path finds it.
[[nodiscard]] std::string NameOnPath(const Relation& relation);

/// `name`, `schema.name` or `orrery.schema.name`, each part perhaps in quotes.
[[nodiscard]] std::optional<QualifiedName> ReadName(std::string_view text);
[[nodiscard]] bool MayBeBuiltIn(const QualifiedName& name);

[[nodiscard]] std::string ConstraintSql(const Constraint& constraint, Style style);
/// The CREATE INDEX statement.
[[nodiscard]] std::string IndexSql(const Index& index, Style style);
/// `part` counts from 0.
[[nodiscard]] std::string IndexPartSql(const Index& index, std::size_t part);
/// Nothing unless the whole formula is one call.
[[nodiscard]] std::optional<std::string> FunctionCalledBy(const RowFormula& formula);
/// The condition of a CHECK or of a partial index, in parentheses. `constraint` may be null.
[[nodiscard]] std::optional<std::string> ConditionSql(const TableConstraint* constraint);
/// Nothing unless it is a user's view, whose text the caller may see.
[[nodiscard]] std::optional<std::string> ViewSql(const Relation& relation);
/// The same as `pg_get_viewdef` has it, with a space before it and a semicolon after.
[[nodiscard]] std::optional<std::string> ViewStatement(const Relation& relation);

}  // namespace orrery::pg_catalog
