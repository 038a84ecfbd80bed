#pragma once

#include "engine/plan/relation.h"

namespace orrery::planning {

struct SizedRelation {
  Relation relation;
  /// Those that it can give.
  Layout columns;
  /// An estimate.
  double rows = 0;
};

/// An ordered merge if both sides are stored in the order of a key, and otherwise a hash join that
/// holds the smaller side. Gives the columns that are `needed`.
[[nodiscard]] OperatorPtr JoinRelations(SizedRelation left, SizedRelation right, JoinNode node,
                                        const ColumnSet& needed, const BuildContext& context);

}  // namespace orrery::planning
