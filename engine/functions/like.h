#pragma once

#include <optional>

#include "engine/expression/expression.h"
#include "storage/encoding/text_clue.h"

namespace orrery {

/// For a LIKE with a constant pattern: what every text that matches has.
[[nodiscard]] std::optional<TextClue> ClueOfLike(const Expression& call);

}  // namespace orrery
