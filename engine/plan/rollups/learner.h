#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/plan/rollups/wanted_shape.h"
#include "runtime/mutex.h"
#include "storage/rollups/rollup_store.h"

namespace orrery::planning {

/// A query that reads fewer rows is quick as it is.
inline constexpr double kLeastLearnedRows = 100'000;

/// What one query reads, or the average of several.
struct Reading {
  double rows = 0;
  /// The share of the facts, and so of a rollup, that its range takes.
  double share = 1;
  std::uint64_t fact_count = 0;
};

/// Notices the shapes that queries keep wanting, and decides which rollups to have.
///
/// Thread safety: safe, with one `Advise` at a time.
class Learner {
 public:
  explicit Learner(RollupStore& store) : store_(store) {}

  /// False if that shape has been found not to pay.
  bool Note(WantedShape wanted, const Reading& reading);

  /// See `RollupPlanning::Advise`.
  void Advise(const Snapshot& snapshot, const TaskContext& context);

 private:
  struct Wish {
    WantedShape wanted;
    /// These are since it was last acted on. `total` has the sums, and the latest count of facts.
    std::uint64_t count = 0;
    Reading total;
    /// Each one makes it wait longer, so that a rollup that does not last is not built for ever.
    int attempts = 0;
    /// The number of facts when it was found not to pay.
    std::optional<std::uint64_t> refused_at;
    RollupTime last_noted;

    [[nodiscard]] bool IsDue() const;
  };

  /// The due wish that has cost most.
  [[nodiscard]] std::optional<Wish> NextWish();
  /// False if no shape pays.
  bool Grant(const Wish& wish, const Snapshot& snapshot, const TaskContext& context);
  /// False if rollups that are in use fill the budget.
  bool MakeRoomFor(double bytes, const RollupPtr& replaced);
  void DropUnneeded(const Snapshot& snapshot, const TaskContext& context);

  RollupStore& store_;
  Mutex mutex_;
  /// By the bytes of their shapes.
  std::unordered_map<std::string, Wish> wishes_ ABSL_GUARDED_BY(mutex_);
  /// By a rollup's id, that of the wider one that will take its place. Only `Advise` uses it.
  std::map<std::uint64_t, std::uint64_t> successors_;
};

}  // namespace orrery::planning
