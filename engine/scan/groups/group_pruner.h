#pragma once

#include <cstddef>
#include <optional>

#include "engine/expression/evaluator.h"
#include "engine/scan/star_query.h"

namespace orrery::scan {

/// Drops the groups that HAVING or a top-N rule out, before they get their labels.
///
/// Thread safety: safe.
class GroupPruner {
 public:
  /// `aggregates` are the first columns of the batches.
  GroupPruner(const GroupPruning& pruning, const Layout& aggregates);

  [[nodiscard]] Batch Prune(Batch groups) const;

 private:
  std::optional<Evaluator> having_;
  std::optional<GroupPruning::Top> top_;
  std::size_t top_column_ = 0;
};

}  // namespace orrery::scan
