#pragma once

#include <cstddef>
#include <span>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/bind/bind_expression.h"

// There is no type for rows. A row that is given to a JSON function, as `t`, `t.*` or `ROW(...)`,
// becomes an object at once.

namespace orrery::binder {

[[nodiscard]] bool IsWholeRow(const Clause& clause, const ast::Expr& syntax);

/// Null unless the call is of a JSON function and its first argument is a row that it converts.
[[nodiscard]] ExpressionPtr BindRowToJson(const Clause& clause, const ast::Expr& call);
/// Null unless the argument is a row, or an array of rows, that this call takes as JSON.
[[nodiscard]] ExpressionPtr BindRowArgument(const Clause& clause, const ast::Expr& call,
                                            std::size_t argument);

/// Null unless the call is of `_pg_truetypid` or `_pg_truetypmod`, which take a row of pg_attribute
/// and one of pg_type.
[[nodiscard]] ExpressionPtr BindTrueType(const Clause& clause, const ast::Expr& call);

/// Fills in the call of `count(t.*)` or `count((a, b))`. A missing row of an outer join is not
/// counted.
void BindCountedRow(const Clause& clause, const ast::Expr& row, AggregateCall& count);

/// Notes that `ranges` lie on a side of an outer join whose rows may be missing.
void NoteOuterSide(Plan& join, std::size_t input, std::span<Range> ranges);

}  // namespace orrery::binder
