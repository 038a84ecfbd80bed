#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/execution/operator.h"
#include "runtime/budgeted_array.h"
#include "runtime/row_order.h"

namespace orrery {

/// Sorts batches that fit in memory. A sample of their rows divides them into buckets, and each
/// bucket is sorted when it is asked for. The rows wait in slabs, each in the order of the buckets,
/// so that no step reads at random beyond the cache.
///
/// Thread safety: the const calls are safe together.
class BucketSort {
 public:
  static constexpr std::size_t kMaxRows = std::size_t{1} << 31;

  /// Ties keep the order of `batches`. With `partition_keys`, rows that are equal in so many keys
  /// share a bucket, unless that would leave workers idle.
  BucketSort(std::vector<Batch> batches, std::span<const SortColumn> order,
             std::optional<std::size_t> partition_keys, const TaskContext& context);

  [[nodiscard]] std::size_t bucket_count() const { return bucket_count_; }
  [[nodiscard]] bool keeps_partitions_whole() const { return whole_partitions_; }

  /// If partitions are whole, the rows come in one batch.
  void Give(std::size_t bucket, const BatchSink& sink) const;

 private:
  /// Sorted rows that begin the buckets after the first.
  struct Splitters {
    Batch rows;
    /// Their places in the input.
    RowList numbers;
    /// Of the sample, in the fullest bucket.
    double largest_share = 0;
  };

  [[nodiscard]] std::span<const SortColumn> split_order() const;
  [[nodiscard]] Splitters ChooseSplitters(std::span<const Batch> batches,
                                          std::size_t bucket_count) const;
  void Distribute(std::span<Batch> batches, const Splitters& splitters);
  /// `starts` gets the first row of each bucket, and then the number of rows.
  [[nodiscard]] Batch ByBuckets(const Batch& rows, std::uint32_t first_number,
                                const Splitters& splitters, std::span<std::uint32_t> starts) const;

  TaskContext context_;
  std::vector<SortColumn> order_;
  std::size_t partition_keys_;
  bool whole_partitions_;
  /// The rows before each batch, and then all of them.
  std::vector<std::size_t> rows_before_{0};
  /// Without text, which is shared.
  std::size_t row_bytes_ = 0;
  std::size_t bucket_count_ = 0;
  std::vector<Batch> slabs_;
  /// Those of `ByBuckets`, for one slab after another.
  BudgetedArray<std::uint32_t> starts_;
};

}  // namespace orrery
