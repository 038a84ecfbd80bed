#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/execution/sequence_source.h"
#include "engine/scan/star_query.h"

namespace orrery {

struct SequenceKey {
  ExpressionPtr value;
  SortOrder order;
};

struct SequenceColumn {
  ColumnId id{};
  /// For a funnel's `kFunnelStepsMet`, its conditions are folded as filters are.
  ExpressionPtr value;
  /// It gives the code of a coded column, as a bigint that is NULL for NULL.
  bool is_code = false;
};

/// Its expressions read the star's columns, and none is volatile.
struct SequenceQuery {
  StarQuery star;
  std::vector<ExpressionPtr> partition;
  std::vector<SequenceKey> order;
  std::vector<SequenceColumn> columns;
  /// A last column: in how many of the first keys of the order a row equals the one before it, or 0
  /// if that is of another partition. A partition's peers then come next to each other.
  std::optional<ColumnId> ties;
};

/// Whether `column` is the one by whose ranges the table can be read.
[[nodiscard]] bool CanSliceBy(const ScanNode& scan, ColumnId column);

/// Requires: a key of the partition, or the first of the order, leads the first table's sort key.
[[nodiscard]] std::unique_ptr<SequenceSource> MakeSequenceScan(SequenceQuery query,
                                                               const TaskContext& context);

}  // namespace orrery
