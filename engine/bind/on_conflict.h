#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/bind/bind_query.h"

namespace orrery::binder {

/// The rows of an INSERT.
struct NewRows {
  PlanPtr plan;
  /// The table's columns that are written.
  std::vector<std::size_t> columns;
  /// For each visible column, written or not.
  ExpressionList row;
};

/// What ON CONFLICT leaves to the writer. The fields mean what they do in `InsertStatement`.
struct ConflictHandling {
  bool upsert = false;
  std::vector<std::size_t> contested_key_sizes;
  /// For DO UPDATE on a unique key, which the statement then becomes. It lacks its rows.
  std::optional<MergeStatement> merge;
  /// The outputs that come before the written columns.
  ExpressionList leading_outputs;
  /// With `merge`: the row that is updated.
  std::vector<NamedValue> stored_row;
};

/// Turns ON CONFLICT into joins of the new rows to the table. Afterwards `rows` lacks what is
/// skipped, and holds the updated values.
[[nodiscard]] ConflictHandling BindOnConflict(Binding& binding, const Environment& environment,
                                              const Table& table, const ast::Insert& syntax,
                                              NewRows& rows);

}  // namespace orrery::binder
