#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/expression/builders.h"
#include "engine/plan/column_statistics.h"
#include "engine/plan/join_graph.h"
#include "engine/plan/rollups/grain.h"
#include "engine/plan/rollups/terms.h"

namespace orrery::planning {

/// A column of one of a star's tables.
struct StarColumn {
  std::size_t table = 0;
  /// As in `ScanColumn`.
  std::size_t column = 0;
};

/// An aggregate of a star, restated over left joins that have only their keys as conditions, and
/// with aggregates that can be merged. A rollup can answer that.
struct StarQuestion {
  /// If there is none, `obstacle` says what the step has that is in the way.
  [[nodiscard]] static std::optional<StarQuestion> Of(Plan& step, ColumnRegistry& columns,
                                                      std::string& obstacle);

  [[nodiscard]] const Table& facts() const { return *tables[0].scan.table; }
  /// None for a column of one of the `others`.
  [[nodiscard]] std::optional<StarColumn> Find(ColumnId id) const;
  /// Requires: the table's scan has it.
  [[nodiscard]] ExpressionPtr Read(StarColumn column) const;
  /// Whether a fact has no row in that table. Null if each has one.
  [[nodiscard]] ExpressionPtr IsUnmatched(std::size_t table) const;
  /// See `planning::GrainSeen`, for the times that the column has.
  [[nodiscard]] Grain GrainSeen(const Expression& expression, const Expression& column) const;

  std::vector<StarTable> tables;
  TermWriter terms;
  /// Subqueries, left joins and joins by computed keys, which follow the star's own joins.
  std::vector<JoinInput> others;
  /// The rows have a match in each of the required tables, and then meet these.
  Conditions conditions;
  /// Present under a policy: what may be computed only on rows that have met those.
  std::optional<Conditions> fenced;

  /// The step's groups, and then the arguments of the `kept` aggregates.
  std::vector<NamedExpression> groups;
  std::vector<NamedAggregate> parts;
  /// Aggregates of distinct values that have no set. They read the last of the `groups`.
  std::vector<NamedAggregate> kept;
  /// The step's other aggregates, from the merged parts.
  std::vector<NamedExpression> results;

  /// Sure bounds, by column, once a time zone has needed them.
  mutable std::unordered_map<ColumnId, IntegerRange> time_bounds;
};

/// Joins the table to rows that hold its `key`, and its time if it has one.
[[nodiscard]] PlanPtr LeftJoin(PlanPtr rows, StarTable table, const ExpressionList& key,
                               ColumnRegistry& columns);

}  // namespace orrery::planning
