#pragma once

#include <span>
#include <string>

#include "engine/bind/bind.h"
#include "engine/expression/builders.h"

// What the stored text of a constraint or an index means.

namespace orrery::binder {

[[nodiscard]] std::string FormulaText(const RowFormula& formula);
/// As in `email, lower(name)`.
[[nodiscard]] std::string KeyFormulasText(const TableConstraint& constraint);
/// As in `CHECK (price > 0)`, or what follows the table's name in CREATE INDEX.
[[nodiscard]] std::string ConstraintText(const TableConstraint& constraint);

/// The expressions know a column by its position in the table.
struct BoundConstraint {
  ExpressionList key;
  /// May be null.
  ExpressionPtr condition;
  /// Those that the formulas name.
  std::vector<SourceName> enums;

  /// The same for the row that has these values, one for each column of the table. A part of the
  /// key is computed only if the row meets the condition.
  [[nodiscard]] BoundConstraint For(std::span<const ExpressionPtr> row) const;
};

[[nodiscard]] BoundConstraint BindConstraint(const TableDefinition& table,
                                             const TableConstraint& constraint,
                                             const BindContext& context);

/// For syntax that has yet to be stored, so that errors point into its statement.
/// `condition` may be null. Other enums than the known ones are looked for on the search path.
[[nodiscard]] BoundConstraint BindFormulas(const TableDefinition& table,
                                           std::span<const ast::Expr* const> key,
                                           const ast::Expr* condition, const BindContext& context,
                                           const std::vector<SourceName>& known_enums = {});

}  // namespace orrery::binder
