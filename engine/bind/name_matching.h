#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "engine/expression/expression.h"

namespace orrery::binder {

/// Names keep their spelling, yet ignore letter case. Tools that expect PostgreSQL look for `Sales`
/// as `sales`, so a column of type name matches a constant by its spelling or in lower case.
///
/// Gives `test(value)`, widened in that way if `spelling` matches `value` with `others`, as `=`,
/// LIKE and `~` do, or denies such a match.
[[nodiscard]] ExpressionPtr MatchAsName(std::string_view spelling, const ExpressionPtr& value,
                                        std::span<const ExpressionPtr> others,
                                        const std::function<ExpressionPtr(ExpressionPtr)>& test);

}  // namespace orrery::binder
