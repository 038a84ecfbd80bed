#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/plan/rollups/shape.h"
#include "engine/plan/rollups/star_question.h"

namespace orrery::planning {

/// A time column of which a question takes a range. Any grain down to `alignment` may suit it: a
/// finer one has more rows, and leaves fewer to the ragged ends.
struct RangedTime {
  std::string term;
  Grain alignment = Grain::kExact;
  TableId table{};
  std::uint32_t column_id = 0;
};

struct WantedShape {
  /// It has the ranged time at the coarsest grain that the groups allow.
  Shape shape;
  std::optional<RangedTime> time;

  [[nodiscard]] Grain coarsest_grain() const;
  [[nodiscard]] Shape WithGrain(Grain grain) const;
};

enum class Generality {
  /// Serves the question with any constants: the groups are the columns that it reads.
  kAnyConstants,
  /// For when that is too large: what it computes from a column with many values is the group.
  kSameConstants,
  /// For a query with hidden rows. Nothing of it may fail, as a failure would tell of them.
  kInfallible,
};

/// None if no such shape exists. It holds none of the query's texts, which may be values that
/// somebody will have deleted.
[[nodiscard]] std::optional<WantedShape> ShapeToLearn(const StarQuestion& question,
                                                      Generality generality);

/// Its groups, aggregates and filters as they are written. `for_another` is the same query of
/// another user at another time, whom the shape serves too. Throws: kUnsupported.
[[nodiscard]] Shape ShapeToDeclare(const StarQuestion& question, const StarQuestion& for_another);

/// Whether its result is the same for values that grouping takes for one, such as 0 and -0.
[[nodiscard]] inline bool OnlyCompares(const Expression& expression) {
  return expression.kind == ExpressionKind::kCompare ||
         expression.kind == ExpressionKind::kInList || expression.kind == ExpressionKind::kIsNull;
}

}  // namespace orrery::planning
