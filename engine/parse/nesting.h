#pragma once

#include <span>

#include "engine/parse/tokens.h"

namespace orrery::parser {

/// Refuses a statement whose syntax tree could be deeper than `kMaxNesting`. It goes by the tokens,
/// because libpg_query overflows the stack while it writes out such a tree.
void CheckNesting(std::span<const Token> tokens);

}  // namespace orrery::parser
