#pragma once

#include "engine/plan/plan_tree.h"
#include "engine/plan/sharing/shared_rows.h"

namespace orrery::planning {

/// Judges a test by the share that it passes of the values in the table's column that it reaches.
/// It keeps no pointer to the plan.
[[nodiscard]] NarrowedShare NarrowedShareOf(const Plan& plan);

}  // namespace orrery::planning
