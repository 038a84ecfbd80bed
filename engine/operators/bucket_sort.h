#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/execution/operator.h"
#include "runtime/budgeted_array.h"
#include "runtime/row_order.h"

namespace orrery {

/// Sorts batches that fit in memory. A sample of their rows divides them into buckets, and each
/// bucket is sorted when it is asked for. So a value moves only once, to its place in the result.
///
/// Thread safety: the const calls are safe together.
class BucketSort {
 public:
  /// What a batch uses up of the `kMaxPages` that all may have together.
  [[nodiscard]] static std::size_t PagesOf(const Batch& batch);
  static constexpr std::size_t kMaxPages = std::size_t{1} << 19;

  /// Ties keep the order of `batches`. With `partition_keys`, rows that are equal in so many keys
  /// share a bucket, unless that would leave workers idle.
  BucketSort(std::vector<Batch> batches, std::span<const SortColumn> order,
             std::optional<std::size_t> partition_keys, const TaskContext& context);

  [[nodiscard]] std::size_t bucket_count() const { return starts_.size() - 1; }
  [[nodiscard]] bool keeps_partitions_whole() const { return whole_partitions_; }

  /// If partitions are whole, the rows come in one batch.
  void Give(std::size_t bucket, const BatchSink& sink) const;

 private:
  /// Where the values of one column are, for each page.
  struct PagedColumn {
    Type type;
    std::vector<const void*> values;
    /// Empty without NULLs.
    std::vector<const std::uint8_t*> nulls;
  };
  /// Sorted rows that begin the buckets after the first.
  struct Splitters {
    Batch keys;
    RowList ids;
    /// Of the sample, in the fullest bucket.
    double largest_share = 0;
  };

  void FindPages();
  [[nodiscard]] Column Gather(std::size_t position, std::span<const std::uint32_t> ids) const;
  [[nodiscard]] Batch GatherKeys(std::span<const std::uint32_t> ids) const;
  [[nodiscard]] Splitters ChooseSplitters(std::size_t bucket_count) const;
  [[nodiscard]] std::span<const SortColumn> split_order() const;
  void FindBuckets(std::size_t batch, const Splitters& splitters, std::uint16_t* buckets) const;
  void Distribute(const Splitters& splitters);

  TaskContext context_;
  /// The results point into its text.
  std::shared_ptr<const std::vector<Batch>> batches_;
  std::vector<std::size_t> key_positions_;
  /// For a batch of only the keys.
  std::vector<SortColumn> key_order_;
  std::size_t partition_keys_;
  bool whole_partitions_;
  /// A row's id is its page, and then its place in that. These are the first of each batch.
  RowList first_ids_;
  /// The rows before each batch, and then all of them.
  std::vector<std::size_t> rows_before_{0};
  std::vector<PagedColumn> columns_;
  /// By bucket, and ascending within each.
  BudgetedArray<std::uint32_t> ids_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace orrery
