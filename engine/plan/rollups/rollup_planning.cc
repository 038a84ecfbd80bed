#include "engine/plan/rollups/rollup_planning.h"

#include "engine/plan/rollups/learner.h"

namespace orrery {

RollupPlanning::RollupPlanning(RollupStore& store)
    : store_(store), learner_(std::make_unique<planning::Learner>(store)) {}

RollupPlanning::~RollupPlanning() = default;

void RollupPlanning::Advise(const Snapshot& snapshot, const TaskContext& context) {
  learner_->Advise(snapshot, context);
}

}  // namespace orrery
