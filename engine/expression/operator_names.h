#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "engine/expression/expression.h"

namespace orrery {

/// In the order of `CompareOp` and of `ArithmeticOp`.
inline constexpr std::array<std::string_view, 6> kCompareSpellings = {"=",  "<>", "<",
                                                                      "<=", ">",  ">="};
inline constexpr std::array<std::string_view, 5> kArithmeticSpellings = {"+", "-", "*", "/", "%"};

constexpr std::string_view Spelling(CompareOp op) {
  return kCompareSpellings[static_cast<std::size_t>(op)];
}
constexpr std::string_view Spelling(ArithmeticOp op) {
  return kArithmeticSpellings[static_cast<std::size_t>(op)];
}

/// Operators and functions share one registry.
constexpr bool IsOperatorName(std::string_view name) {
  return name.front() < 'a' || name.front() > 'z';
}

}  // namespace orrery
