#include "storage/sort/external_sorter.h"

#include <algorithm>
#include <utility>

#include "storage/rows/row_comparison.h"
#include "storage/rows/stored_rows.h"
#include "storage/sort/row_sort.h"
#include "storage/sort/segment_merge.h"

namespace orrery {
namespace {

/// Rows that are in order for this long are taken to stay so.
constexpr std::size_t kOrderedBufferBytes = std::size_t{16} << 20;
/// Once rows have to be merged anyway, short runs are faster: a column is sorted within the cache,
/// and memory is used again before the allocator returns it.
constexpr std::size_t kShortRunBytes = std::size_t{64} << 20;
/// What a column costs however few rows it has.
constexpr std::size_t kColumnOverheadBytes = 192;

}  // namespace

ExternalSorter::ExternalSorter(LayoutPtr layout, std::vector<std::size_t> order, SegmentUse use,
                               const WriteContext& context)
    : layout_(std::move(layout)),
      order_(std::move(order)),
      use_(use),
      context_(context),
      reservation_(context.task.memory, "Sorting a load") {}

void ExternalSorter::Add(Batch rows) {
  if (rows.row_count == 0) {
    return;
  }
  if (is_in_order_ && !ContinuesOrder(rows)) {
    is_in_order_ = false;
    EndOrderedRun();
  }
  const std::size_t bytes = MeasureRows(rows) + rows.columns.size() * kColumnOverheadBytes +
                            rows.row_count * SortBytesPerRow(order_.size());
  if (!reservation_.TryResize(reservation_.bytes() + bytes)) {
    Drain();
    reservation_.Resize(bytes);
  }
  buffer_.push_back(std::move(rows));
  if (reservation_.bytes() >= FullBufferBytes()) {
    Drain();
  }
}

std::size_t ExternalSorter::FullBufferBytes() const {
  const std::size_t limit = context_.WorkingBytes(reservation_.bytes());
  if (is_in_order_) {
    return std::min(limit, kOrderedBufferBytes);
  }
  if (merge_bytes_ == 0 || merge_bytes_ >= limit) {
    return limit;
  }
  // Runs grow as they near the most that one merge can take.
  return std::min(limit, std::max(kShortRunBytes, merge_bytes_ * merge_bytes_ / limit));
}

bool ExternalSorter::ContinuesOrder(const Batch& rows) {
  const std::vector<Column> key = ValuesOf(*layout_, order_, rows);
  if (RowComparison(last_key_, key)(0, 0) > 0 || !IsSorted(key)) {
    return false;
  }
  last_key_ = CopyKey(key, rows.row_count - 1);
  return true;
}

void ExternalSorter::EndOrderedRun() {
  if (ordered_run_) {
    runs_.push_back(ViewOf(layout_, ordered_run_->Finish()));
    ordered_run_.reset();
  }
}

void ExternalSorter::Drain() {
  if (buffer_.empty()) {
    return;
  }
  if (!is_in_order_) {
    runs_.push_back(WriteBuffer(SegmentUse::kScratch));
    merge_bytes_ += BytesToMerge(*runs_.back());
    return;
  }
  if (!ordered_run_) {
    ordered_run_.emplace(layout_, use_, context_);
  }
  reservation_.Resize(0);
  for (Batch& rows : std::exchange(buffer_, {})) {
    ordered_run_->Append(std::move(rows));
  }
}

SegmentPtr ExternalSorter::WriteBuffer(SegmentUse use) {
  SegmentWriter writer(layout_, use, context_);
  writer.Append(SortRows(*layout_, order_, std::exchange(buffer_, {}), context_.task));
  reservation_.Resize(0);
  return ViewOf(layout_, writer.Finish());
}

SegmentPtr ExternalSorter::Merge(std::span<const SegmentPtr> runs, SegmentUse use) const {
  SegmentWriter writer(layout_, use, context_);
  MergeSegments(runs, order_, Origins::kOmit, context_,
                [&](Batch rows) { writer.Append(std::move(rows)); });
  return ViewOf(layout_, writer.Finish());
}

SegmentPtr ExternalSorter::Finish() {
  if (!is_in_order_ && runs_.empty()) {
    return WriteBuffer(use_);
  }
  Drain();
  EndOrderedRun();
  if (is_in_order_) {
    return runs_.empty() ? nullptr : std::exchange(runs_, {}).front();
  }
  // Each step merges no more runs than it takes for the rest to fit one merge.
  for (std::size_t first = 0, fan_in = 0; (fan_in = MergeFanIn(runs_, context_)) < runs_.size();
       ++first) {
    first = first + 1 < runs_.size() ? first : 0;
    const auto rest = std::span(runs_).subspan(first);
    const std::size_t count = std::min(MergeFanIn(rest, context_), runs_.size() - fan_in + 1);
    runs_[first] = Merge(rest.first(count), SegmentUse::kScratch);
    runs_.erase(runs_.begin() + first + 1, runs_.begin() + first + count);
  }
  return Merge(std::exchange(runs_, {}), use_);
}

}  // namespace orrery
