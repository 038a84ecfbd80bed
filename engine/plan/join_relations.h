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

/// An ordered merge if both sides are stored in the order of a key and neither is filtered to few
/// rows, and otherwise a hash join that holds the smaller side. Gives the columns that are
/// `needed`. `equal_columns` is as in `JoinSpec`.
[[nodiscard]] OperatorPtr JoinRelations(SizedRelation left, SizedRelation right, JoinNode node,
                                        const ColumnSet& needed, const BuildContext& context,
                                        std::vector<Layout> equal_columns = {});

}  // namespace orrery::planning
