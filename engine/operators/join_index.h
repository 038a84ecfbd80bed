#pragma once

#include <optional>
#include <vector>

#include "engine/operators/join_keys.h"
#include "engine/operators/key_table.h"
#include "engine/operators/pair_condition.h"

namespace orrery {

/// Finds the held rows of a join that have a streamed row's keys.
///
/// Thread safety: `Find` is safe.
class JoinIndex {
 public:
  /// The left side of `keys` is the streamed one.
  JoinIndex(const JoinKeys& keys, const Layout& streamed, const Layout& held,
            const TaskContext& context);

  void Build(const Batch& held);
  [[nodiscard]] Candidates Find(const Batch& streamed) const;

 private:
  ListEvaluator streamed_keys_;
  ListEvaluator held_keys_;
  std::vector<bool> nulls_match_;
  TaskContext context_;
  KeyTable table_;
  std::optional<Partitions> rows_of_key_;
};

}  // namespace orrery
