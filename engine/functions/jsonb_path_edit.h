#pragma once

#include <cstdint>

#include "engine/functions/text_lists.h"
#include "proto/types/jsonb_builder.h"

namespace orrery {

/// What happens at the end of a path.
enum class PathEdit : std::uint8_t {
  kDelete,
  kReplace,  ///< Only what exists.
  kSet,      ///< Also adds a last key, or an element at either end.
  kAssign,   ///< Also makes the rest of the path, and pads arrays with nulls.
  kInsertBefore,
  kInsertAfter,
};

/// Gives `builder` the edited document. `kDelete` does not read `value`.
/// Throws: kBadValue for a scalar document, and for a step that does not suit what it meets.
void EditAtPath(Jsonb document, TextList path, PathEdit edit, Jsonb value, JsonbBuilder& builder);

}  // namespace orrery
