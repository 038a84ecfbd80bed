#pragma once

#include <memory>

#include "storage/rollups/rollup_store.h"

namespace orrery {

namespace planning {
class Learner;
}

/// What the planner keeps of rollups between queries. Each engine has one.
///
/// Thread safety: safe.
class RollupPlanning {
 public:
  /// The store outlives it.
  explicit RollupPlanning(RollupStore& store);
  ~RollupPlanning();

  [[nodiscard]] RollupStore& store() const { return store_; }
  [[nodiscard]] planning::Learner& learner() const { return *learner_; }

  /// Learns and forgets rollups. It is for the background, one call at a time, since it tries
  /// shapes on samples of the facts.
  void Advise(const Snapshot& snapshot, const TaskContext& context);

 private:
  RollupStore& store_;
  const std::unique_ptr<planning::Learner> learner_;
};

}  // namespace orrery
