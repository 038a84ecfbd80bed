#pragma once

#include <optional>

#include "engine/expression/builders.h"

// Builders for the syntax of arrays. They fold and throw as those in builders.h do.

namespace orrery {

/// `ARRAY[...]`, or with `cast_to`, `CAST(ARRAY[...] AS type)`, which casts each element.
[[nodiscard]] ExpressionPtr MakeArray(ExpressionList elements, std::optional<Type> cast_to,
                                      const ExpressionContext& context);

/// `value op ANY (array)`, or `value op ALL (array)`.
enum class Quantifier { kAny, kAll };
[[nodiscard]] ExpressionPtr MakeQuantified(std::string_view spelling, Quantifier quantifier,
                                           ExpressionPtr value, ExpressionPtr array,
                                           const ExpressionContext& context);

/// Throws: kUnsupported if `type` is an array, and so cannot be an element.
[[nodiscard]] Type ArrayTypeOf(Type element);

}  // namespace orrery
