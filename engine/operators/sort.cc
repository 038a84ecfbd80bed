#include "engine/operators/sort.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "engine/execution/batch_store.h"
#include "engine/operators/bucket_sort.h"
#include "engine/operators/run_sort.h"

namespace orrery {
namespace {

// Runs are not worth making of less.
constexpr std::size_t kSmallSortBytes = std::size_t{256} << 10;
// Of what is free, so that there is room for a second copy of the rows, and for a window's work.
constexpr std::size_t kHeldDivisor = 6;

/// Holds its input for a sort in memory, and turns to runs once that takes too much.
class Sort final : public PartitionSort {
 public:
  Sort(OperatorPtr input, std::vector<SortKey> keys, std::optional<std::size_t> partition_keys,
       const TaskContext& context)
      : input_(std::move(input)),
        keys_(std::move(keys)),
        order_(SortColumns(keys_, input_->layout())),
        partition_keys_(partition_keys),
        context_(context) {}

  const Layout& layout() const override { return input_->layout(); }

  bool keeps_partitions_whole() const override {
    return buckets_ ? buckets_->keeps_partitions_whole() : runs_->keeps_partitions_whole();
  }
  bool FitsInMemory() const override {
    return buckets_ || runs_->total_bytes() < context_.memory.free_bytes() / kHeldDivisor;
  }

  std::size_t Open() override {
    const std::size_t morsel_count = input_->Open();
    runs_ = std::make_unique<RunSort>(order_, layout().size(), partition_keys_, context_);
    for (std::size_t worker = 0; worker < context_.worker_count(); ++worker) {
      workers_.push_back({{context_.memory, kSortPurpose}});
    }
    Drain(*input_, morsel_count, context_,
          [&](std::size_t morsel, std::size_t worker, Batch batch) {
            if (overflows_ || !TryToHold(workers_[worker], morsel, batch)) {
              overflows_ = true;
              MoveToRuns(worker);
              runs_->Add(morsel, worker, std::move(batch));
            }
          });
    if (overflows_) {
      context_.ParallelFor(workers_.size(),
                           [&](std::size_t worker, std::size_t) { MoveToRuns(worker); });
      return runs_->Finish();
    }
    buckets_ = std::make_unique<BucketSort>(TakeHeld(), order_, partition_keys_, context_);
    return buckets_->bucket_count();
  }

  void Produce(std::size_t morsel, std::size_t, const BatchSink& sink) override {
    buckets_ ? buckets_->Give(morsel, sink) : runs_->Give(morsel, sink);
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    return {(keys_.empty() ? "Collect" : "Sort: " + SortKeysText(keys_, name)) +
                SpillNote(runs_ ? runs_->spilled_bytes() : 0),
            {input_->Explain(name)}};
  }

 private:
  struct HeldBatch {
    std::size_t morsel = 0;
    Batch rows;
  };
  struct Worker {
    MemoryReservation reservation;
    std::vector<HeldBatch> batches;
  };

  bool TryToHold(Worker& worker, std::size_t morsel, Batch& batch) {
    const std::size_t bytes = MakeSelfContained(batch);
    const std::size_t needed = needed_bytes_ +=
        bytes + batch.row_count * SortBytesPerRow(order_.size());
    const std::size_t free = context_.memory.free_bytes();
    const bool has_room = needed <= kSmallSortBytes || (needed < free / kHeldDivisor &&
                                                        free > context_.memory.limit_bytes() / 2);
    if (!has_room || (held_rows_ += batch.row_count) > BucketSort::kMaxRows ||
        !worker.reservation.TryResize(worker.reservation.bytes() + bytes)) {
      return false;
    }
    worker.batches.push_back({morsel, std::move(batch)});
    return true;
  }

  void MoveToRuns(std::size_t worker) {
    for (HeldBatch& held : std::exchange(workers_[worker].batches, {})) {
      context_.cancellation.Check();
      runs_->Add(held.morsel, worker, std::move(held.rows));
    }
    workers_[worker].reservation.Resize(0);
  }

  /// In the order of the input.
  std::vector<Batch> TakeHeld() {
    std::multimap<std::size_t, Batch> by_morsel;
    for (Worker& worker : workers_) {
      for (HeldBatch& held : std::exchange(worker.batches, {})) {
        by_morsel.emplace(held.morsel, std::move(held.rows));
      }
    }
    std::vector<Batch> batches;
    batches.reserve(by_morsel.size());
    for (auto& [morsel, batch] : by_morsel) {
      batches.push_back(std::move(batch));
    }
    return batches;
  }

  OperatorPtr input_;
  std::vector<SortKey> keys_;
  std::vector<SortColumn> order_;
  std::optional<std::size_t> partition_keys_;
  TaskContext context_;
  std::vector<Worker> workers_;
  std::atomic<std::size_t> needed_bytes_ = 0;
  std::atomic<std::size_t> held_rows_ = 0;
  std::atomic<bool> overflows_ = false;
  std::unique_ptr<RunSort> runs_;
  std::unique_ptr<BucketSort> buckets_;
};

}  // namespace

OperatorPtr MakeSort(OperatorPtr input, std::vector<SortKey> keys, const TaskContext& context) {
  return std::make_unique<Sort>(std::move(input), std::move(keys), std::nullopt, context);
}

std::unique_ptr<PartitionSort> MakePartitionSort(OperatorPtr input, std::vector<SortKey> keys,
                                                 std::size_t partition_keys,
                                                 const TaskContext& context) {
  return std::make_unique<Sort>(std::move(input), std::move(keys), partition_keys, context);
}

std::string SortKeysText(std::span<const SortKey> keys, const ColumnNamer& name) {
  std::string text;
  for (const SortKey& key : keys) {
    text += (text.empty() ? "" : ", ") + name(key.id) + (key.order.descending ? " DESC" : "");
    if (key.order.nulls_first != key.order.descending) {
      text += key.order.nulls_first ? " NULLS FIRST" : " NULLS LAST";
    }
  }
  return text;
}

void RowNumberer::Number(std::size_t morsel, Batch& batch) {
  if (morsel != morsel_) {
    morsel_ = morsel;
    next_ = static_cast<std::int64_t>(morsel << 32);
  }
  Column& numbers = batch.columns.emplace_back(Column::Uninitialized(kBigIntType, batch.row_count));
  const std::span<std::int64_t> values = numbers.mutable_values<std::int64_t>();
  std::iota(values.begin(), values.end(), next_);
  next_ += static_cast<std::int64_t>(batch.row_count);
}

}  // namespace orrery
