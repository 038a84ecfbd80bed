#pragma once

#include "engine/functions/array_arguments.h"

namespace orrery {

/// `UnifyAsArrays`, for elements that must be comparable.
Type UnifyForSearch(std::string_view name, ExpressionList& arguments,
                    std::initializer_list<ArrayRole> roles, const ExpressionContext& context);

/// A constant array without repeats, ready for binary search.
[[nodiscard]] Column SortedConstant(const Value& array);

}  // namespace orrery
