#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "storage/segment/segment_scan.h"

namespace orrery {

enum class Origins : std::uint8_t {
  kOmit,
  /// One more column gives each row's id among the merged segments.
  kAppend,
};

/// Hands the live rows of segments that are sorted by `order` to `sink`, in that order. With an
/// empty order the segments follow each other. Of equal rows, the earliest segment's first comes
/// first.
///
/// Each round takes, from all segments, the rows up to the lowest key that ends what one of them
/// has read, and merges those by stretches or else sorts them. That keeps the work in whole
/// columns.
void MergeSegments(std::span<const SegmentPtr> segments, std::span<const std::size_t> order,
                   Origins origins, const WriteContext& context, const RowSink& sink);

/// The memory that a merge needs for this segment, by the size of its largest block.
[[nodiscard]] std::size_t BytesToMerge(const StoredSegment& segment);

/// How many of the first segments one merge has the memory for. At least two, if there are two.
[[nodiscard]] std::size_t MergeFanIn(std::span<const SegmentPtr> segments,
                                     const WriteContext& context);

}  // namespace orrery
