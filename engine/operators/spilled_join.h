#pragma once

#include <memory>
#include <optional>
#include <vector>
#include "engine/execution/partitioned_spill.h"
#include "engine/operators/join_table.h"
#include "runtime/key_table.h"

namespace orrery {

/// One side of a join on disk, divided by the hashes of its keys.
///
/// Thread safety: `Add` is safe for different workers, and reads are safe together.
class SpilledSide {
 public:
  /// The partition of the wild rows, after all the others.
  static constexpr std::size_t kWild = PartitionedSpill::kPartitionCount;

  SpilledSide(const std::vector<ExpressionPtr>& keys, const ExpressionPtr& is_wild,
              const Layout& layout, const TaskContext& context);

  void Clear();
  void Add(std::size_t worker, const Batch& rows);
  /// Must come between the last `Add` and the first read.
  void Flush();

  [[nodiscard]] std::uint64_t bytes() const;
  [[nodiscard]] PartitionedSpill::Size SizeOf(std::size_t partition) const;
  /// In the same order each time.
  void Read(std::span<const std::size_t> partitions,
            const std::function<void(const Batch&)>& sink) const;

 private:
  struct Files {
    PartitionedSpill keyed;
    PartitionedSpill wild;
  };

  TaskContext context_;
  ListEvaluator keys_;
  KeyTable hasher_;
  std::optional<Evaluator> is_wild_;
  /// For each worker.
  std::vector<Files> files_;
};

/// A join whose held side does not fit in memory. A morsel joins some partitions of both sides. If
/// its held rows are still too many, as when one key has most of them, they come a part at a time,
/// and its streamed rows are read again for each part.
class SpilledJoin {
 public:
  /// The arguments outlive it.
  SpilledJoin(const JoinMethod& method, const Layout& streamed, const Layout& held,
              const ColumnRegistry& columns, const TaskContext& context);

  [[nodiscard]] SpilledSide& streamed() { return streamed_; }
  [[nodiscard]] SpilledSide& held() { return held_; }
  [[nodiscard]] std::uint64_t bytes() const { return streamed_.bytes() + held_.bytes(); }

  /// `kProbed` leaves out the partitions that have no streamed row.
  enum class Parts { kAll, kProbed };

  /// After the last row of both sides. Returns the number of morsels.
  std::size_t Open(Parts parts);
  void Produce(std::size_t morsel, const BatchSink& sink) const;

 private:
  struct Morsel {
    std::vector<std::size_t> streamed;
    std::vector<std::size_t> held;
  };

  const JoinMethod& method_;
  const Layout& held_layout_;
  const ColumnRegistry& columns_;
  const TaskContext& context_;
  SpilledSide streamed_;
  SpilledSide held_;
  /// For one worker's held rows and their table.
  std::size_t part_bytes_ = 0;
  std::vector<Morsel> morsels_;
};

}  // namespace orrery
