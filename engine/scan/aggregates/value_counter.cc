#include "engine/scan/aggregates/value_counter.h"

#include <algorithm>
#include <atomic>
#include <optional>

#include "engine/aggregates/sets/digit_sets.h"
#include "engine/scan/groups/group_key.h"
#include "engine/scan/groups/worker_arrays.h"
#include "runtime/partitioned_rows.h"

namespace orrery::scan {
namespace {

/// Finds the distinct pairs of a value and a slot, and counts them by slot. The pairs are divided
/// by their hashes, so all workers share in even one large group.
class ValueCounter final : public Aggregator {
 public:
  ValueCounter(const TaskContext& context, const Aggregate& aggregate, std::size_t slot_count)
      : context_(context),
        arguments_(aggregate.arguments),
        slot_count_(slot_count),
        key_types_(arguments_.types()),
        partitioned_share_(PartitionedRowsShare(context)),
        workers_(context.worker_count()),
        counts_(context) {
    if (has_slots()) {
      key_types_.push_back(kBigIntType);
    }
  }

  void Update(Frame& frame, const FrameGroups& groups) override {
    Worker& worker = workers_[frame.worker()];
    if (!worker.table) {
      worker.table.emplace(key_types_, context_.memory, kDistinctPurpose);
    }
    const Batch values = Pairs(frame, groups);
    const PackedKeys pairs = worker.table->Pack(values);
    if (worker.gauge.is_outgrown() &&
        (worker.rows ? worker.rows->bytes() : 0) < partitioned_share_) {
      if (!worker.rows) {
        worker.rows = std::make_unique<PartitionedRows>(
            worker.table->packing(), std::vector<Type>(), context_.memory, kDistinctPurpose);
      }
      worker.rows->Add(pairs, {});
    } else {
      std::ignore = worker.table->Insert(pairs);
      worker.gauge.Note(frame.size(), worker.table->size());
    }
  }

  void Seal() override {
    std::erase_if(workers_, [](const Worker& worker) { return !worker.table; });
    std::size_t entry_count = 0;
    for (const Worker& worker : workers_) {
      entry_count += worker.table->size() + (worker.rows ? worker.rows->row_count() : 0);
    }
    const std::size_t part_count = MergePartCount(entry_count);
    context_.ParallelFor(workers_.size(), [&](std::size_t index, std::size_t /*worker*/) {
      workers_[index].partitions = Partitions::Of(workers_[index].table->hashes(), part_count - 1,
                                                  part_count, context_, kDistinctPurpose);
    });
    std::atomic<std::size_t> last_size = 0;
    context_.ParallelFor(part_count, [&](std::size_t part, std::size_t counter) {
      KeyTable merged(key_types_, context_.memory, kDistinctPurpose);
      merged.Reserve(last_size);
      for (const Worker& worker : workers_) {
        merged.BorrowText(worker.table->text_owner());
        std::ignore = merged.Insert(worker.table->PackStored((*worker.partitions)[part]));
        if (worker.rows) {
          merged.BorrowText(worker.rows->text_owner());
          worker.rows->Read(part, part_count, [&](const PackedKeys& pairs, const Batch&) {
            context_.cancellation.Check();
            std::ignore = merged.Insert(pairs);
          });
        }
      }
      last_size = merged.size();
      Count(merged, counts_.Writable(counter, {slot_count_}));
    });
    workers_.clear();
  }

  Column Finish(const GroupPart& part, std::span<const std::int64_t> /*row_counts*/,
                std::size_t /*worker*/) override {
    Column result = Column::Repeat(Value::BigInt(0), part.size());
    const auto totals = result.mutable_values<std::int64_t>();
    for (std::size_t counter = 0; counter < counts_.worker_count(); ++counter) {
      const auto counts = counts_.of(counter);
      for (std::size_t group = 0; !counts.empty() && group < part.size(); ++group) {
        totals[group] += counts[part.keys[group]];
      }
    }
    return result;
  }

 private:
  struct alignas(64) Worker {
    std::optional<KeyTable> table;
    TableGauge gauge;
    std::unique_ptr<PartitionedRows> rows;
    /// Of the pairs in the table.
    std::optional<Partitions> partitions;
  };

  [[nodiscard]] bool has_slots() const { return slot_count_ > 1; }

  [[nodiscard]] Batch Pairs(Frame& frame, const FrameGroups& groups) const {
    Batch pairs{frame.size(), arguments_.Evaluate(frame.Read(arguments_.layout()))};
    if (has_slots()) {
      const Scratch<std::uint32_t> room;
      Column& slots = pairs.columns.emplace_back(Column::Uninitialized(kBigIntType, frame.size()));
      std::ranges::copy(groups.RowSlots(room), slots.mutable_values<std::int64_t>().begin());
    }
    return pairs;
  }

  /// Only the first argument's NULLs are skipped. The others are the fields of a row.
  void Count(const KeyTable& pairs, std::int64_t* counts) const {
    const std::size_t width = pairs.packing().word_count();
    const std::uint64_t slot_mask = has_slots() ? ~std::uint64_t{0} : 0;
    const std::uint64_t* end = pairs.WordsOf(pairs.size());
    for (const std::uint64_t* pair = pairs.WordsOf(0); pair != end; pair += width) {
      counts[pair[width - 1] & slot_mask] += KeyPacking::IsNull(pair, 0) ? 0 : 1;
    }
  }

  const TaskContext& context_;
  const Labeller arguments_;
  const std::size_t slot_count_;
  std::vector<Type> key_types_;
  const std::size_t partitioned_share_;
  std::vector<Worker> workers_;
  WorkerArrays<std::int64_t> counts_;
};

}  // namespace

AggregatorPtr TryValueCounter(const Extent& extent, const Aggregate& aggregate,
                              std::size_t slot_count) {
  if (!aggregate.Is(AggregateKind::kCount) || !aggregate.distinct ||
      (aggregate.arguments.size() != 1 && !aggregate.counts_rows) ||
      aggregate.arguments.size() >= PartitionedRows::kMaxColumns) {
    return nullptr;
  }
  return std::make_unique<ValueCounter>(extent.star().context(), aggregate, slot_count);
}

}  // namespace orrery::scan
