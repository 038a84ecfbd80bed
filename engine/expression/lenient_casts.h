#pragma once

#include "engine/expression/builders.h"

namespace orrery {

/// As `MakeWrittenCast`, but NULL for a value that does not convert. A failure in computing the
/// argument itself, or a cast between types that have none, is still an error.
[[nodiscard]] ExpressionPtr MakeTryCast(ExpressionPtr argument, Type type,
                                        const ExpressionContext& context);

/// Whether a text could be stored as `type`.
[[nodiscard]] ExpressionPtr MakeInputTest(ExpressionPtr text, Type type,
                                          const ExpressionContext& context);

}  // namespace orrery
