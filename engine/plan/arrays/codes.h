#pragma once

#include <functional>

#include "engine/expression/bound_function.h"
#include "engine/plan/plan_tree.h"
#include "storage/keys/key_space.h"

// Which columns of a plan have codes, and the expression that leads from values to codes.

namespace orrery::planning {

/// Null unless each row has a code in the column, and equal values have the same.
[[nodiscard]] const KeySpace* CodeSpaceOf(const Table& table, std::size_t column);

using SpaceOfColumn = std::function<const KeySpace*(const Table&, std::size_t column)>;

/// The one space that `space_of` gives for the columns of tables from which `id` takes its values,
/// as a group or a `min` does. Otherwise null.
[[nodiscard]] const KeySpace* TraceCodeSpace(const Plan& plan, ColumnId id,
                                             const SpaceOfColumn& space_of = CodeSpaceOf);

/// The kernel of a call that gives a value's code as a bigint, or NULL if it has none.
struct CodeFinder {
  const KeySpace* space = nullptr;

  /// Null for any other expression.
  [[nodiscard]] static const CodeFinder* Of(const Expression& expression);
  [[nodiscard]] ExpressionPtr CallOn(ExpressionPtr value) const;
  Column operator()(const Call& call) const;
};

}  // namespace orrery::planning
