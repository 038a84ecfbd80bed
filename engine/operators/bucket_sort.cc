#include "engine/operators/bucket_sort.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/execution/batch_store.h"
#include "engine/operators/sort.h"
#include "runtime/key_packing.h"
#include "runtime/row_places.h"

namespace orrery {
namespace {

constexpr int kPageBits = 12;
constexpr std::size_t kPageRows = std::size_t{1} << kPageBits;
constexpr std::array<std::uint8_t, kPageRows> kPageWithoutNulls{};

// The work of sorting a bucket stays in the cache.
constexpr std::size_t kBucketRows = 16'384;
constexpr std::size_t kMaxBuckets = 4096;
constexpr std::size_t kSamplesPerBucket = 16;
// A smaller partition is not worth sharing among the workers.
constexpr double kLargePartitionRows = 131'072;

}  // namespace

std::size_t BucketSort::PagesOf(const Batch& batch) {
  return PieceCount(batch.row_count, kPageRows);
}

BucketSort::BucketSort(std::vector<Batch> batches, std::span<const SortColumn> order,
                       std::optional<std::size_t> partition_keys, const TaskContext& context)
    : context_(context),
      batches_(std::make_shared<const std::vector<Batch>>(std::move(batches))),
      partition_keys_(partition_keys.value_or(0)),
      whole_partitions_(partition_keys.has_value()),
      ids_(context.memory, kSortPurpose) {
  if (batches_->empty()) {
    return;
  }
  for (const SortColumn& key : order) {
    key_order_.push_back({key_positions_.size(), key.order});
    key_positions_.push_back(key.position);
  }
  FindPages();
  const std::size_t row_count = rows_before_.back();
  const std::size_t bucket_count = std::min(kMaxBuckets, PieceCount(row_count, kBucketRows));
  Splitters splitters = bucket_count > 1 ? ChooseSplitters(bucket_count) : Splitters();
  if (whole_partitions_ && splitters.largest_share * row_count > kLargePartitionRows &&
      splitters.largest_share * context.worker_count() > 0.5) {
    whole_partitions_ = false;
    splitters = ChooseSplitters(bucket_count);
  }
  Distribute(splitters);
}

void BucketSort::FindPages() {
  std::size_t page_count = 0;
  for (const Batch& batch : *batches_) {
    first_ids_.push_back(page_count << kPageBits);
    page_count += PagesOf(batch);
    rows_before_.push_back(rows_before_.back() + batch.row_count);
  }
  for (const Column& first : batches_->front().columns) {
    const std::size_t position = columns_.size();
    PagedColumn& paged = columns_.emplace_back(PagedColumn{first.type()});
    bool has_nulls = false;
    for (const Batch& batch : *batches_) {
      const Column& column = batch.columns[position];
      has_nulls |= column.may_have_nulls();
      for (std::size_t row = 0; row < batch.row_count; row += kPageRows) {
        VisitPhysical(paged.type,
                      [&]<typename T>() { paged.values.push_back(&column.values<T>()[row]); });
        paged.nulls.push_back(column.may_have_nulls() ? &column.nulls()[row]
                                                      : kPageWithoutNulls.data());
      }
    }
    if (!has_nulls) {
      paged.nulls.clear();
    }
  }
}

Column BucketSort::Gather(std::size_t position, std::span<const std::uint32_t> ids) const {
  const PagedColumn& paged = columns_[position];
  Column column = Column::Uninitialized(paged.type, ids.size());
  VisitPhysical(paged.type, [&]<typename T>() {
    std::ranges::transform(ids, column.mutable_values<T>().begin(),
                           [pages = paged.values.data()](std::uint32_t id) {
                             return static_cast<const T*>(pages[id >> kPageBits])[id % kPageRows];
                           });
  });
  if (!paged.nulls.empty()) {
    std::ranges::transform(ids, column.mutable_nulls().begin(),
                           [pages = paged.nulls.data()](std::uint32_t id) {
                             return pages[id >> kPageBits][id % kPageRows];
                           });
  }
  if (paged.type.holds_views()) {
    column.KeepAlive(batches_);
  }
  return column;
}

Batch BucketSort::GatherKeys(std::span<const std::uint32_t> ids) const {
  Batch keys{ids.size()};
  for (const std::size_t position : key_positions_) {
    keys.columns.push_back(Gather(position, ids));
  }
  return keys;
}

std::span<const SortColumn> BucketSort::split_order() const {
  return std::span(key_order_).first(whole_partitions_ ? partition_keys_ : key_order_.size());
}

BucketSort::Splitters BucketSort::ChooseSplitters(std::size_t bucket_count) const {
  const std::size_t stride = rows_before_.back() / (bucket_count * kSamplesPerBucket);
  RowList ids;
  for (std::size_t batch = 0; ids.size() < bucket_count * kSamplesPerBucket;) {
    // Even steps could fall in with a period of the rows.
    const std::size_t row = ids.size() * stride + (MixHash(0, ids.size()) >> 32) % stride;
    while (rows_before_[batch + 1] <= row) {
      ++batch;
    }
    ids.push_back(first_ids_[batch] + row - rows_before_[batch]);
  }
  const Batch sample = GatherKeys(ids);
  const RowList sorted = SortedRows(sample, split_order(), context_);
  Splitters splitters;
  RowList chosen;
  std::size_t largest = 0;
  std::size_t start = 0;
  for (std::size_t index = kSamplesPerBucket; index < sorted.size(); ++index) {
    if (index >= start + kSamplesPerBucket &&
        (!whole_partitions_ ||
         CompareRows(sample, sorted[index - 1], sample, sorted[index], split_order()) != 0)) {
      chosen.push_back(sorted[index]);
      splitters.ids.push_back(ids[sorted[index]]);
      largest = std::max(largest, index - std::exchange(start, index));
    }
  }
  splitters.keys = sample.Take(chosen);
  splitters.largest_share =
      static_cast<double>(std::max(largest, sorted.size() - start)) / sorted.size();
  return splitters;
}

void BucketSort::FindBuckets(std::size_t batch, const Splitters& splitters,
                             std::uint16_t* buckets) const {
  const Batch& rows = (*batches_)[batch];
  Batch keys{rows.row_count};
  for (const SortColumn& key : split_order()) {
    keys.columns.push_back(rows.columns[key_positions_[key.position]]);
  }
  std::uint32_t id = first_ids_[batch];
  for (const RowPlace place : PlacesAmong(splitters.keys, keys, split_order())) {
    *buckets++ =
        whole_partitions_ ? place.end : FirstNot(place.first, place.end, [&](std::size_t splitter) {
          return splitters.ids[splitter] <= id;
        });
    ++id;
  }
}

// A counting sort, in which each task has some consecutive batches.
void BucketSort::Distribute(const Splitters& splitters) {
  const std::size_t row_count = rows_before_.back();
  const std::size_t bucket_count = splitters.ids.size() + 1;
  const std::size_t task_count = std::min(
      {batches_->size(), bucket_count, std::max(context_.worker_count() * 4, bucket_count / 16)});
  BudgetedArray<std::uint16_t> buckets(context_.memory, kSortPurpose, row_count);
  BudgetedArray<std::uint32_t> next(context_.memory, kSortPurpose, task_count * bucket_count);
  const auto for_each_batch = [&](const auto& visit) {
    context_.ParallelFor(task_count, [&](std::size_t task, std::size_t) {
      const std::size_t end = batches_->size() * (task + 1) / task_count;
      for (std::size_t batch = batches_->size() * task / task_count; batch < end; ++batch) {
        context_.cancellation.Check();
        visit(batch, buckets.span().subspan(rows_before_[batch], (*batches_)[batch].row_count),
              &next[task * bucket_count]);
      }
    });
  };
  for_each_batch([&](std::size_t batch, std::span<std::uint16_t> own, std::uint32_t* counts) {
    if (bucket_count > 1) {
      FindBuckets(batch, splitters, own.data());
    }
    for (const std::uint16_t bucket : own) {
      ++counts[bucket];
    }
  });
  for (std::size_t bucket = 0, start = 0; bucket < bucket_count; ++bucket) {
    for (std::size_t task = 0; task < task_count; ++task) {
      start += std::exchange(next[task * bucket_count + bucket], start);
    }
    starts_.push_back(start);
  }
  ids_.GrowTo(row_count);
  for_each_batch([&](std::size_t batch, std::span<std::uint16_t> own, std::uint32_t* places) {
    for (std::uint32_t id = first_ids_[batch]; const std::uint16_t bucket : own) {
      ids_[places[bucket]++] = id++;
    }
  });
}

void BucketSort::Give(std::size_t bucket, const BatchSink& sink) const {
  const auto ids = ids_.span().subspan(starts_[bucket], starts_[bucket + 1] - starts_[bucket]);
  std::size_t row_bytes = sizeof(std::uint32_t);
  for (const PagedColumn& column : columns_) {
    row_bytes += ValueBytes(column.type) + 1;
  }
  MemoryReservation copy(context_.memory, kSortPurpose);
  copy.Resize(ids.size() * row_bytes);
  RowList sorted = SortedRows(GatherKeys(ids), key_order_, context_);
  for (std::uint32_t& row : sorted) {
    row = ids[row];
  }
  const std::size_t step = whole_partitions_ ? sorted.size() : kBatchRows;
  for (std::size_t first = 0; first < sorted.size(); first += step) {
    const auto part = std::span(sorted).subspan(first, std::min(step, sorted.size() - first));
    Batch rows{part.size()};
    for (std::size_t position = 0; position < columns_.size(); ++position) {
      rows.columns.push_back(Gather(position, part));
    }
    sink(std::move(rows));
  }
}

}  // namespace orrery
