#include "engine/operators/bucket_sort.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/execution/batch_store.h"
#include "engine/operators/sort.h"
#include "runtime/key_packing.h"
#include "runtime/row_places.h"

namespace orrery {
namespace {

// The work of sorting a bucket stays in the cache.
constexpr std::size_t kBucketRows = 16'384;
constexpr std::size_t kMaxBuckets = 4096;
constexpr std::size_t kSamplesPerBucket = 16;
// A smaller partition is not worth sharing among the workers.
constexpr double kLargePartitionRows = 131'072;
// A slab has about this many rows of each bucket, so that they are read as a stretch.
constexpr std::size_t kSlabRowsPerBucket = 64;

struct BatchStretch {
  const Batch* batch;
  std::size_t first;
  std::size_t count;
};

/// It shares their text. Requires: there is a stretch.
Batch JoinStretches(std::span<const BatchStretch> stretches, std::size_t row_count) {
  Batch joined{row_count};
  for (const Column& model : stretches.front().batch->columns) {
    const std::size_t position = joined.columns.size();
    Column& whole = joined.columns.emplace_back(Column::Uninitialized(model.type(), row_count));
    VisitPhysical(model.type(), [&]<typename T>() {
      T* values = whole.mutable_values<T>().data();
      for (std::size_t row = 0; const auto& [batch, first, count] : stretches) {
        const Column& part = batch->columns[position];
        std::copy_n(part.values<T>().data() + first, count, values + row);
        if (part.may_have_nulls()) {
          std::copy_n(part.nulls().data() + first, count, whole.mutable_nulls().data() + row);
        }
        whole.ShareTextOf(part);
        row += count;
      }
    });
  }
  return joined;
}

}  // namespace

BucketSort::BucketSort(std::vector<Batch> batches, std::span<const SortColumn> order,
                       std::optional<std::size_t> partition_keys, const TaskContext& context)
    : context_(context),
      order_(order.begin(), order.end()),
      partition_keys_(partition_keys.value_or(0)),
      whole_partitions_(partition_keys.has_value()),
      starts_(context.memory, kSortPurpose) {
  std::erase_if(batches, [](const Batch& batch) { return batch.row_count == 0; });
  if (batches.empty()) {
    return;
  }
  for (const Batch& batch : batches) {
    rows_before_.push_back(rows_before_.back() + batch.row_count);
  }
  for (const Column& column : batches.front().columns) {
    row_bytes_ += ValueBytes(column.type()) + 1;
  }
  const std::size_t row_count = rows_before_.back();
  const std::size_t wanted = std::min(kMaxBuckets, PieceCount(row_count, kBucketRows));
  Splitters splitters = wanted > 1 ? ChooseSplitters(batches, wanted) : Splitters();
  if (whole_partitions_ && splitters.largest_share * row_count > kLargePartitionRows &&
      splitters.largest_share * context.worker_count() > 0.5) {
    whole_partitions_ = false;
    splitters = ChooseSplitters(batches, wanted);
  }
  bucket_count_ = splitters.numbers.size() + 1;
  Distribute(batches, splitters);
}

std::span<const SortColumn> BucketSort::split_order() const {
  return std::span(order_).first(whole_partitions_ ? partition_keys_ : order_.size());
}

BucketSort::Splitters BucketSort::ChooseSplitters(std::span<const Batch> batches,
                                                  std::size_t bucket_count) const {
  const std::size_t stride = rows_before_.back() / (bucket_count * kSamplesPerBucket);
  RowList numbers;
  std::vector<BatchStretch> picks;
  for (std::size_t batch = 0; picks.size() < bucket_count * kSamplesPerBucket;) {
    // Even steps could fall in with a period of the rows.
    const std::size_t row = picks.size() * stride + (MixHash(0, picks.size()) >> 32) % stride;
    while (rows_before_[batch + 1] <= row) {
      ++batch;
    }
    numbers.push_back(row);
    picks.push_back({&batches[batch], row - rows_before_[batch], 1});
  }
  const Batch sample = JoinStretches(picks, picks.size());
  const RowList sorted = SortedRows(sample, split_order(), context_);
  const auto ties_with_last = [&](std::size_t index) {
    return whole_partitions_ &&
           CompareRows(sample, sorted[index - 1], sample, sorted[index], split_order()) == 0;
  };
  Splitters splitters;
  RowList chosen;
  std::size_t largest = 0;
  std::size_t start = 0;
  for (std::size_t index = kSamplesPerBucket; index < sorted.size(); ++index) {
    if (index >= start + kSamplesPerBucket && !ties_with_last(index)) {
      chosen.push_back(sorted[index]);
      splitters.numbers.push_back(numbers[sorted[index]]);
      largest = std::max(largest, index - std::exchange(start, index));
    }
  }
  splitters.rows = sample.Take(chosen);
  splitters.largest_share =
      static_cast<double>(std::max(largest, sorted.size() - start)) / sorted.size();
  return splitters;
}

void BucketSort::Distribute(std::span<Batch> batches, const Splitters& splitters) {
  const std::size_t slab_rows = std::max(kBucketRows, bucket_count_ * kSlabRowsPerBucket);
  std::vector<std::size_t> first_batches{0};
  for (std::size_t end = 1; end <= batches.size(); ++end) {
    if (end == batches.size() ||
        rows_before_[end] - rows_before_[first_batches.back()] >= slab_rows) {
      first_batches.push_back(end);
    }
  }
  slabs_.resize(first_batches.size() - 1);
  starts_.GrowTo(slabs_.size() * (bucket_count_ + 1));
  context_.ParallelFor(slabs_.size(), [&](std::size_t slab, std::size_t) {
    const std::size_t first = first_batches[slab];
    const std::span<Batch> own = batches.subspan(first, first_batches[slab + 1] - first);
    const std::size_t row_count = rows_before_[first + own.size()] - rows_before_[first];
    MemoryReservation copy(context_.memory, kSortPurpose);
    copy.Resize(row_count * (row_bytes_ + SortBytesPerRow(0)));
    std::vector<BatchStretch> stretches;
    for (const Batch& batch : own) {
      stretches.push_back({&batch, 0, batch.row_count});
    }
    const Batch rows = JoinStretches(stretches, row_count);
    std::ranges::fill(own, Batch());
    slabs_[slab] = ByBuckets(rows, rows_before_[first], splitters,
                             starts_.span().subspan(slab * (bucket_count_ + 1), bucket_count_ + 1));
  });
}

// A counting sort.
Batch BucketSort::ByBuckets(const Batch& rows, std::uint32_t first_number,
                            const Splitters& splitters, std::span<std::uint32_t> starts) const {
  if (bucket_count_ == 1) {
    starts.back() = rows.row_count;
    return rows;
  }
  std::vector<RowPlace> places = PlacesAmong(splitters.rows, rows, split_order());
  for (std::uint32_t number = first_number; RowPlace& place : places) {
    if (!whole_partitions_) {
      place.end = FirstNot(place.first, place.end, [&](std::size_t splitter) {
        return splitters.numbers[splitter] <= number;
      });
    }
    ++starts[place.end + 1];
    ++number;
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  RowList next(starts.begin(), starts.end());
  RowList order(rows.row_count);
  for (std::uint32_t row = 0; const RowPlace place : places) {
    order[next[place.end]++] = row++;
  }
  return rows.Take(order);
}

void BucketSort::Give(std::size_t bucket, const BatchSink& sink) const {
  std::vector<BatchStretch> stretches;
  std::size_t row_count = 0;
  for (std::size_t slab = 0; slab < slabs_.size(); ++slab) {
    const std::uint32_t* start = &starts_[slab * (bucket_count_ + 1) + bucket];
    if (start[1] > start[0]) {
      stretches.push_back({&slabs_[slab], start[0], start[1] - start[0]});
      row_count += stretches.back().count;
    }
  }
  if (row_count == 0) {
    return;
  }
  MemoryReservation copy(context_.memory, kSortPurpose);
  copy.Resize(row_count * (row_bytes_ + sizeof(Int128) + sizeof(std::uint32_t)));
  Batch rows = JoinStretches(stretches, row_count);
  const RowList sorted = SortedRows(rows, order_, context_);
  if (whole_partitions_) {
    for (Column& column : rows.columns) {
      column = column.Take(sorted);
    }
    sink(std::move(rows));
    return;
  }
  for (std::size_t first = 0; first < row_count; first += kBatchRows) {
    sink(rows.Take(std::span(sorted).subspan(first, std::min(kBatchRows, row_count - first))));
  }
}

}  // namespace orrery
