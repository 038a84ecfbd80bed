#pragma once

#include "engine/plan/plan_tree.h"

namespace orrery::planning {

/// A guess at how many values the expression takes over the plan's rows. It knows that a day's
/// instants share their date.
[[nodiscard]] double CountValues(const Plan& plan, const Expression& expression);

}  // namespace orrery::planning
