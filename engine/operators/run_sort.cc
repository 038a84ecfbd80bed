#include "engine/operators/run_sort.h"

#include <algorithm>
#include <utility>

namespace orrery {
namespace {

constexpr std::size_t kMaxRunBytes = std::size_t{16} << 20;
constexpr std::size_t kBlockBytes = std::size_t{32} << 10;
constexpr std::size_t kUsualMorselBlocks = 64;
// A partition larger than this is worth sharing among the workers.
constexpr std::size_t kMaxMorselBlocks = 512;
constexpr std::size_t kStagger = 2'654'435'761;

}  // namespace

RunSort::RunSort(std::vector<SortColumn> order, std::size_t column_count,
                 std::optional<std::size_t> partition_keys, const TaskContext& context)
    : order_(std::move(order)), whole_partitions_(partition_keys.has_value()), context_(context) {
  order_.push_back({column_count});
  split_order_ = std::span(order_).first(partition_keys.value_or(order_.size()));
  const std::size_t free = context_.memory.free_bytes();
  for (std::size_t worker = 0; worker < context_.worker_count(); ++worker) {
    workers_.push_back({{context_.memory, kSortPurpose},
                        {context_, kSortPurpose, free / 3 * 2},
                        {context_.memory, kSortPurpose}});
  }
}

void RunSort::Add(std::size_t morsel, std::size_t worker, Batch batch) {
  Worker& own = workers_[worker];
  own.numberer.Number(morsel, batch);
  own.pending.Append(batch);
  if (own.pending.bytes() >= RunBytes()) {
    EndRun(own);
  }
}

std::size_t RunSort::Finish() {
  std::erase_if(workers_, [](const Worker& worker) {
    return worker.pending.rows().row_count == 0 && worker.blocks.size() == 0;
  });
  context_.ParallelFor(workers_.size(),
                       [&](std::size_t worker, std::size_t) { EndRun(workers_[worker]); });
  if (ChooseSplitters() > std::min(kMaxMorselBlocks, AffordableBlocks()) && whole_partitions_) {
    whole_partitions_ = false;
    split_order_ = order_;
    ChooseSplitters();
  }
  return workers_.empty() ? 0 : splitters_.row_count + 1;
}

void RunSort::Give(std::size_t morsel, const BatchSink& sink) const {
  RowBuffer gathered(context_.memory, kSortPurpose);
  for (const Worker& worker : workers_) {
    for (std::size_t run = 0; run + 1 < worker.run_starts.size(); ++run) {
      Gather(worker, run, morsel, gathered);
    }
  }
  Batch rows = gathered.rows();
  if (rows.row_count == 0) {
    return;
  }
  const RowList sorted = SortedRows(rows, order_, context_);
  rows.columns.pop_back();
  const std::size_t step = whole_partitions_ ? sorted.size() : kBatchRows;
  MemoryReservation copy(context_.memory, kSortPurpose);
  copy.Resize(whole_partitions_ ? gathered.bytes() : 0);
  for (std::size_t first = 0; first < sorted.size(); first += step) {
    sink(rows.Take(std::span(sorted).subspan(first, std::min(step, sorted.size() - first))));
  }
}

std::uint64_t RunSort::spilled_bytes() const {
  std::uint64_t spilled = 0;
  for (const Worker& worker : workers_) {
    spilled += worker.blocks.spilled_bytes();
  }
  return spilled;
}

std::size_t RunSort::RunBytes() const {
  return std::min(kMaxRunBytes, context_.memory.free_bytes() / 24 / context_.worker_count());
}

void RunSort::EndRun(Worker& worker) const {
  const Batch& rows = worker.pending.rows();
  if (rows.row_count == 0) {
    return;
  }
  const RowList sorted = SortedRows(rows, order_, context_);
  const std::size_t step =
      std::max<std::size_t>(16, kBlockBytes * rows.row_count / worker.pending.bytes());
  RowList fences;
  // Runs begin with blocks of different sizes. Otherwise their fences would lie in clusters.
  std::size_t count = 1 + worker.run_starts.size() * kStagger % step;
  for (std::size_t first = 0; first < sorted.size(); first += std::exchange(count, step)) {
    fences.push_back(sorted[first]);
    worker.block_bytes += worker.blocks.Add(
        rows.Take(std::span(sorted).subspan(first, std::min(count, sorted.size() - first))));
  }
  Batch fence_rows = rows.Take(fences);
  for (std::size_t position = 0; position < fence_rows.columns.size(); ++position) {
    if (std::ranges::count(order_, position, &SortColumn::position) == 0) {
      fence_rows.columns[position] = Column::Repeat(Value::Boolean(false), fences.size());
    }
  }
  worker.fences.Append(fence_rows);
  worker.run_starts.push_back(worker.blocks.size());
  worker.pending.Clear();
}

std::size_t RunSort::total_bytes() const {
  std::size_t bytes = 0;
  for (const Worker& worker : workers_) {
    bytes += worker.block_bytes;
  }
  return bytes;
}

std::size_t RunSort::block_bytes() const {
  std::size_t count = 1;
  for (const Worker& worker : workers_) {
    count += worker.blocks.size();
  }
  return std::max(kBlockBytes, total_bytes() / count);
}

std::size_t RunSort::AffordableBlocks() const {
  return 1 + context_.memory.free_bytes() / 8 / context_.worker_count() / block_bytes();
}

std::size_t RunSort::ChooseSplitters() {
  RowBuffer all(context_.memory, kSortPurpose);
  std::size_t run_count = 0;
  for (const Worker& worker : workers_) {
    all.Append(worker.fences.rows());
    run_count += worker.run_starts.size() - 1;
  }
  const Batch& fences = all.rows();
  const RowList sorted = SortedRows(fences, split_order_, context_);
  // A morsel reads a block of each run that it only partly needs, so more runs need larger
  // morsels, as far as memory allows.
  const std::size_t step = std::max(std::min(kUsualMorselBlocks, RunBytes() / block_bytes() + 1),
                                    std::min(run_count, AffordableBlocks() / 2));
  RowList chosen;
  std::size_t largest = 0;
  for (std::size_t index = step, start = 0; index < sorted.size(); index += step) {
    largest = std::max(largest, index - start);
    if (CompareRows(fences, sorted[index - step], fences, sorted[index], split_order_) != 0) {
      chosen.push_back(sorted[index]);
      start = index;
    }
  }
  splitters_ = fences.Take(chosen);
  return largest;
}

std::size_t RunSort::FirstOfMorsel(const Batch& rows, std::size_t begin, std::size_t end,
                                   std::size_t morsel) const {
  if (morsel == 0 || morsel > splitters_.row_count) {
    return morsel == 0 ? begin : end;
  }
  return FirstNot(begin, end, [&](std::size_t row) {
    return CompareRows(rows, row, splitters_, morsel - 1, split_order_) < 0;
  });
}

void RunSort::Gather(const Worker& worker, std::size_t run, std::size_t morsel,
                     RowBuffer& rows) const {
  const Batch& fences = worker.fences.rows();
  const std::size_t run_begin = worker.run_starts[run];
  const std::size_t run_end = worker.run_starts[run + 1];
  const std::size_t begin = FirstOfMorsel(fences, run_begin + 1, run_end, morsel) - 1;
  const std::size_t end = FirstOfMorsel(fences, run_begin, run_end, morsel + 1);
  for (std::size_t index = begin; index < end; ++index) {
    context_.cancellation.Check();
    const Batch block = worker.blocks.Get(index);
    const std::size_t first = FirstOfMorsel(block, 0, block.row_count, morsel);
    const std::size_t last = FirstOfMorsel(block, first, block.row_count, morsel + 1);
    if (last > first) {
      rows.Append(block.Slice(first, last - first));
    }
  }
}

}  // namespace orrery
