#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/execution/operator.h"
#include "engine/logical/logical_plan.h"

// In all of these, ties keep the order of the input.

namespace orrery {

inline constexpr std::string_view kSortPurpose = "ORDER BY";

/// Spills to disk when memory runs short.
[[nodiscard]] OperatorPtr MakeSort(OperatorPtr input, std::vector<SortKey> keys,
                                   const TaskContext& context);

class PartitionSort : public Operator {
 public:
  /// After `Open`: whether each partition comes in one batch. Otherwise one is too large for a
  /// morsel.
  [[nodiscard]] virtual bool keeps_partitions_whole() const = 0;
  /// After `Open`: whether there is room for a second copy of the rows, and for the work of a
  /// window.
  [[nodiscard]] virtual bool FitsInMemory() const = 0;
};

/// The same, for partitions of rows that are equal in the first `partition_keys` keys.
[[nodiscard]] std::unique_ptr<PartitionSort> MakePartitionSort(OperatorPtr input,
                                                               std::vector<SortKey> keys,
                                                               std::size_t partition_keys,
                                                               const TaskContext& context);

/// Sorts and limits at once, and holds only the rows that may come first.
/// Requires: the limit has a count.
[[nodiscard]] OperatorPtr MakeTopN(OperatorPtr input, std::vector<SortKey> keys, LimitNode limit,
                                   const TaskContext& context);

[[nodiscard]] std::string SortKeysText(std::span<const SortKey> keys, const ColumnNamer& name);

/// Adds a last column to one worker's batches, which numbers rows in the order of the input.
class RowNumberer {
 public:
  void Number(std::size_t morsel, Batch& batch);

 private:
  std::size_t morsel_ = 0;
  std::int64_t next_ = 0;
};

}  // namespace orrery
