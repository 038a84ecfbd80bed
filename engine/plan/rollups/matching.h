#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "engine/plan/rollups/shape.h"
#include "engine/plan/rollups/star_question.h"

namespace orrery::planning {

/// The parts of a time range that fill no whole bucket, and so come from the facts.
struct RaggedEnds {
  ExpressionPtr column;
  /// One or two, ascending.
  std::vector<IntegerRange> ranges;
  /// Among the facts in the time range, it holds for those in the ends.
  ExpressionPtr condition;
};

/// A question in the terms of one rollup's rows.
struct RollupMatch {
  /// The rows from which `node` computes the question's groups and parts. Its first scan lacks its
  /// table, which is the rollup's.
  PlanPtr rows;
  AggregateNode node;
  std::optional<RaggedEnds> ends;
};

/// What keeps a shape from serving a question.
struct Mismatch {
  /// Greater the further that matching has come.
  std::size_t progress = 0;
  const char* lack = "";
  /// What it lacks: one of these, or neither.
  ExpressionPtr expression;
  std::optional<ColumnId> part;

  [[nodiscard]] std::string Text(const ColumnRegistry& columns) const;
};

[[nodiscard]] std::optional<RollupMatch> MatchShape(const StarQuestion& question,
                                                    const Shape& shape, ColumnRegistry& columns,
                                                    Mismatch& mismatch);

}  // namespace orrery::planning
