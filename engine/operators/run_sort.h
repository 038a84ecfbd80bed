#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/execution/batch_store.h"
#include "engine/operators/sort.h"
#include "runtime/row_order.h"

namespace orrery {

/// Sorts rows that may not fit in memory. Workers sort theirs into runs of small blocks, in memory
/// or on disk. The first rows of the blocks choose the splitters, and a morsel is the rows of all
/// runs between two splitters.
///
/// Thread safety: `Add` is safe for different workers, and the const calls are safe together.
class RunSort {
 public:
  /// With `partition_keys`, rows that are equal in so many keys share a morsel, if they fit.
  RunSort(std::vector<SortColumn> order, std::size_t column_count,
          std::optional<std::size_t> partition_keys, const TaskContext& context);

  /// A morsel's batches come from one worker, in order.
  void Add(std::size_t morsel, std::size_t worker, Batch batch);
  /// Ends the input, and returns the number of morsels.
  std::size_t Finish();

  [[nodiscard]] bool keeps_partitions_whole() const { return whole_partitions_; }
  [[nodiscard]] std::size_t total_bytes() const;
  [[nodiscard]] std::uint64_t spilled_bytes() const;

  /// If partitions are whole, the rows come in one batch.
  void Give(std::size_t morsel, const BatchSink& sink) const;

 private:
  struct Worker {
    RowBuffer pending;
    BatchStore blocks;
    /// The keys of the first row of each block, in their places.
    RowBuffer fences;
    /// The first block of each run, and then the end of the last.
    std::vector<std::size_t> run_starts{0};
    RowNumberer numberer;
    std::size_t block_bytes = 0;
  };

  /// Follows what is free, since other sorts may have begun at the same moment.
  [[nodiscard]] std::size_t RunBytes() const;
  void EndRun(Worker& worker) const;
  /// Blocks of large rows exceed the usual size.
  [[nodiscard]] std::size_t block_bytes() const;
  /// For one morsel.
  [[nodiscard]] std::size_t AffordableBlocks() const;
  /// Returns the number of blocks in the largest morsel.
  std::size_t ChooseSplitters();
  /// The first of these sorted rows that belongs to this morsel or a later one.
  [[nodiscard]] std::size_t FirstOfMorsel(const Batch& rows, std::size_t begin, std::size_t end,
                                          std::size_t morsel) const;
  void Gather(const Worker& worker, std::size_t run, std::size_t morsel, RowBuffer& rows) const;

  /// Its last key is the row's number in the input.
  std::vector<SortColumn> order_;
  std::span<const SortColumn> split_order_;
  bool whole_partitions_;
  TaskContext context_;
  std::vector<Worker> workers_;
  Batch splitters_;
};

}  // namespace orrery
