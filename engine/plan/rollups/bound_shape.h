#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/plan/rollups/shape.h"
#include "engine/plan/rollups/terms.h"
#include "storage/table/snapshot.h"

namespace orrery::planning {

/// A shape's terms, bound to tables.
class BoundShape {
 public:
  /// Throws: as `TermReader` does.
  BoundShape(Shape shape, const TableFinder& find);
  BoundShape(Shape shape, const Snapshot& snapshot);

  [[nodiscard]] RollupDefinition Definition() const;
  /// In the order of the definition's.
  [[nodiscard]] std::vector<const Table*> tables() const;

  /// The query that gives the rollup's rows for `facts`, which stands in for the first table. `now`
  /// is as in `Rollup::Cover`.
  [[nodiscard]] Query RowsOf(const Table& facts, std::int64_t now) const;

 private:
  [[nodiscard]] std::optional<InputColumn> InputOf(const Expression& expression) const;

  Shape shape_;
  ColumnRegistry columns_;
  std::vector<StarTable> tables_;
  AggregateNode node_;
  Conditions filters_;
};

/// The aggregate's groups and then its aggregates, sorted by the groups.
[[nodiscard]] Query SortedGroups(AggregateNode node, PlanPtr rows, ColumnRegistry columns);

/// The definition's tables, or none if the snapshot lacks one.
[[nodiscard]] std::vector<const Table*> TablesOf(const RollupDefinition& definition,
                                                 const Snapshot& snapshot);

/// `now`, in microseconds, as a versioned dimension's time key holds it.
[[nodiscard]] std::int64_t CurrentTimeOf(const TableDefinition& table, std::int64_t now);

}  // namespace orrery::planning
