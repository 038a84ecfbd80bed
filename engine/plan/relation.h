#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/operators/transforms.h"
#include "engine/plan/column_statistics.h"
#include "engine/plan/plan_tree.h"
#include "engine/scan/star_query.h"

namespace orrery {
class ArrayTable;
}  // namespace orrery

namespace orrery::planning {

/// What every part of the operator tree is built with.
struct BuildContext {
  ColumnRegistry& columns;
  TaskContext task;
  /// For EXPLAIN ANALYZE.
  bool measures = false;
  /// The query has a fence, behind which are rows that its user may not see.
  bool hides_rows = false;

  /// Every operator that has a line in EXPLAIN passes through this.
  [[nodiscard]] OperatorPtr Step(OperatorPtr step) const;
};

/// A subquery whose values fit in memory. It runs before a star scan, whose filters or tables then
/// hold its values.
struct EarlySubquery {
  OperatorPtr rows;
  /// Null for a scalar subquery, whose columns the filters read. Otherwise they read `mark`, which
  /// stands for `member IN (SELECT value FROM rows)`.
  ExpressionPtr member;
  ExpressionPtr value;
  ColumnId mark{};
  /// False if a mark that is NULL counts as false anyway.
  bool tells_unknown = true;
  /// If set, the values are integers within them, and are only noted in a bitmap.
  std::optional<IntegerRange> bounds;
  /// If set, the rows only fill this table of the star.
  std::shared_ptr<ArrayTable> array;
};

/// Rows that are either still a star, to which more can be added, or already an operator.
struct Relation {
  std::optional<StarQuery> star;
  std::vector<EarlySubquery> subqueries;
  /// More filters of the star, which read the subqueries.
  Conditions late_filters;
  OperatorPtr rows;

  /// See `Operator::repeats`.
  [[nodiscard]] bool repeats() const { return rows && rows->repeats(); }
  void Filter(Conditions conditions, const BuildContext& context);
};

using StarRunner = std::function<OperatorPtr(const StarQuery&)>;

/// Gives `run` the relation's star, with only the columns that it or `needed` reads, once the
/// subqueries' values are known. It may also be called earlier, to describe the scan.
[[nodiscard]] OperatorPtr RunStar(Relation relation, ColumnSet needed, StarRunner run,
                                  TestPasser pass, const BuildContext& context);

/// The star without the columns that neither it nor `needed` reads.
[[nodiscard]] StarQuery TrimStar(StarQuery star, ColumnSet needed);
[[nodiscard]] Layout ColumnsOf(const StarQuery& star);

/// Gives the relation's columns that are `needed`. Rows that miss `top` may be left out.
[[nodiscard]] OperatorPtr ListRows(Relation relation, const ColumnSet& needed,
                                   const BuildContext& context,
                                   const std::optional<GroupPruning::Top>& top = std::nullopt);

}  // namespace orrery::planning
