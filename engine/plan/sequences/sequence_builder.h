#pragma once

#include <functional>

#include "engine/plan/relation.h"
#include "engine/plan/sequences/sequence_steps.h"

namespace orrery::planning {

/// Builds the same steps from the general operators. It may be called while the query runs.
using GeneralSteps = std::function<OperatorPtr(Relation input)>;

/// Gives exactly `output`: from one pass with an array of states if `input` turns out to allow
/// that, and else from `general`. `read` are the columns of the input that are needed.
[[nodiscard]] OperatorPtr BuildSequence(Relation input, const ColumnSet& read, SequenceSteps steps,
                                        const Layout& output, const GeneralSteps& general,
                                        const BuildContext& context);

}  // namespace orrery::planning
