#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "storage/segment/segment_writer.h"
#include "storage/segment/stored_segment.h"

namespace orrery {

/// Turns any number of rows in stored form into one sorted segment, within the memory budget.
/// Rows that arrive in order go straight to the segment. Others are sorted in memory, and spilled
/// as runs that are merged at the end.
class ExternalSorter {
 public:
  /// An empty `order` keeps the order of arrival.
  ExternalSorter(LayoutPtr layout, std::vector<std::size_t> order, SegmentUse use,
                 const WriteContext& context);

  void Add(Batch rows);
  /// Null if there were no rows.
  [[nodiscard]] SegmentPtr Finish();

 private:
  [[nodiscard]] bool ContinuesOrder(const Batch& rows);
  void EndOrderedRun();
  /// Empties the buffer, into the ordered run or a new one.
  [[nodiscard]] std::size_t FullBufferBytes() const;
  void Drain();
  [[nodiscard]] SegmentPtr WriteBuffer(SegmentUse use);
  [[nodiscard]] SegmentPtr Merge(std::span<const SegmentPtr> runs, SegmentUse use) const;

  LayoutPtr layout_;
  std::vector<std::size_t> order_;
  SegmentUse use_;
  WriteContext context_;

  std::vector<Batch> buffer_;
  MemoryReservation reservation_;

  bool is_in_order_ = true;
  std::vector<Column> last_key_;
  std::optional<SegmentWriter> ordered_run_;
  std::vector<SegmentPtr> runs_;
  /// What a merge of the runs that had to be sorted needs.
  std::size_t merge_bytes_ = 0;
};

}  // namespace orrery
