#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/parse/tokens.h"

namespace orrery::parser {

/// The positions, in order, of each `?` that stands for a parameter. The others follow an operand,
/// and are jsonb's operators.
[[nodiscard]] std::vector<std::size_t> FindParameterMarks(std::span<const Token> tokens);

}  // namespace orrery::parser
