#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/expression/builders.h"
#include "engine/functions/set_function.h"

// The builders of what is found by name. They fold and throw as those in builders.h do.

namespace orrery {

/// By PostgreSQL's spelling: `=`, `<>`, `+`, `||`, `~~` (LIKE), `!~~*` (NOT ILIKE), `~`, `^`...
/// `left` is null for a prefix operator.
[[nodiscard]] ExpressionPtr MakeOperator(std::string_view spelling, ExpressionPtr left,
                                         ExpressionPtr right, const ExpressionContext& context);

/// A scalar function by its lower-case name, with the arguments in the order that PostgreSQL's
/// parser gives: `extract('year', t)`, `timezone(zone, t)`, `like_escape`, `btrim`, `position`.
/// Also `nullif`, `greatest`, `least`, `current_date`, `current_timestamp`, `localtimestamp`,
/// `current_user` and `current_catalog`.
[[nodiscard]] ExpressionPtr MakeCall(std::string_view name, ExpressionList arguments,
                                     const ExpressionContext& context);
/// For a call whose last arguments have `names`: all the arguments in order, with any defaults.
[[nodiscard]] ExpressionList PlaceNamedArguments(std::string_view name,
                                                 const ExpressionList& arguments,
                                                 std::span<const std::string> names);
[[nodiscard]] bool IsScalarFunction(std::string_view name);
/// A set-returning function. `declared` are the columns that FROM lists for it, if any.
[[nodiscard]] SetCall MakeSetCall(std::string_view name, ExpressionList arguments, Schema declared,
                                  const ExpressionContext& context);
[[nodiscard]] bool IsSetFunction(std::string_view name);
/// For suggesting a near name.
[[nodiscard]] std::vector<std::string> ScalarFunctionNames();

}  // namespace orrery
