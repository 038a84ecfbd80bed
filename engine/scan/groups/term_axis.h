#pragma once

#include <optional>

#include "engine/scan/rows/axis.h"

namespace orrery::scan {

/// An expression over several columns or tables, such as `c.nation = s.nation`, whose terms each
/// take few values. It can be folded over their combinations.
struct TermAxis {
  Axis axis;
  /// The same expression, reading the axis.
  ExpressionPtr expression;
};

/// None if there are too many combinations for the extent's rows.
[[nodiscard]] std::optional<TermAxis> MakeTermAxis(const Extent& extent,
                                                   const ExpressionPtr& expression);

}  // namespace orrery::scan
