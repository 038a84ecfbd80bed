#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "engine/plan/rollups/wanted_shape.h"
#include "storage/rollups/rollup.h"
#include "storage/table/snapshot.h"

namespace orrery::planning {

/// A shape, and the size that its rollup would have if all facts were like the sample.
struct TriedShape {
  Shape shape;
  /// A large state counts as several.
  double rows = 0;
  double bytes = 0;
};

struct MergedShape {
  TriedShape tried;
  RollupPtr partner;
};

/// Sizes up shapes of one table by computing them on a sample of its blocks.
///
/// Throws: what computing them throws, and kNotFound for a table that is gone.
class ShapeTrials {
 public:
  ShapeTrials(TableId facts, const Snapshot& snapshot, const TaskContext& context);

  /// For queries that now read so many `rows`, and take that `share` of a rollup. None unless they
  /// would read far fewer.
  [[nodiscard]] std::optional<TriedShape> CheapestFor(const WantedShape& wanted, double rows,
                                                      double share) const;

  /// A shape that serves all that `tried` and one of the rollups do, and is hardly dearer to read.
  [[nodiscard]] std::optional<MergedShape> MergeWithOneOf(std::span<const RollupPtr> rollups,
                                                          const TriedShape& tried) const;

 private:
  /// Takes larger samples while that may still bring it down to `enough_rows`.
  [[nodiscard]] TriedShape Try(const Shape& shape, double enough_rows) const;
  [[nodiscard]] TriedShape TryOn(const Shape& shape, std::uint64_t sample_rows) const;
  /// The facts that are read for both ends of a range.
  [[nodiscard]] double EndRows(const RangedTime& time, Grain grain) const;

  const Table& facts_;
  const Snapshot& snapshot_;
  const TaskContext& context_;
};

}  // namespace orrery::planning
