#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "storage/segment/stored_segment.h"

namespace orrery {

struct BlockRange {
  std::size_t first = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - first; }

  friend auto operator<=>(const BlockRange&, const BlockRange&) = default;
};

/// Some consecutive blocks of a segment, as a segment of their own.
class SegmentPart final : public Segment {
 public:
  /// `whole` must outlive it.
  SegmentPart(const StoredSegment& whole, BlockRange blocks) : whole_(whole), blocks_(blocks) {}

  [[nodiscard]] const StoredSegment& whole() const { return whole_; }
  /// The block's number in `whole()`.
  [[nodiscard]] std::size_t InWhole(std::size_t block) const { return blocks_.first + block; }

  [[nodiscard]] std::size_t block_count() const override { return blocks_.size(); }
  [[nodiscard]] std::size_t row_count(std::size_t block) const override {
    return whole_.row_count(InWhole(block));
  }
  [[nodiscard]] const std::uint64_t* deleted_bits(std::size_t block) const override {
    return whole_.deleted_bits(InWhole(block));
  }
  [[nodiscard]] const BlockStatistics& statistics(std::size_t block,
                                                  std::size_t column) const override {
    return whole_.statistics(InWhole(block), column);
  }
  [[nodiscard]] bool IsInFile(std::size_t block, std::size_t column) const override {
    return whole_.IsInFile(InWhole(block), column);
  }
  [[nodiscard]] ColumnBlock Read(std::size_t block, std::size_t column) const override {
    return whole_.Read(InWhole(block), column);
  }
  [[nodiscard]] Column ReadValues(std::size_t block, std::size_t column) const override {
    return whole_.ReadValues(InWhole(block), column);
  }
  [[nodiscard]] const Segment* parent() const override { return whole_.parent(); }
  [[nodiscard]] std::size_t parent_block(std::size_t block) const override {
    return whole_.parent_block(InWhole(block));
  }
  void ReadParentRuns(std::size_t block, ParentRuns& runs) const override {
    whole_.ReadParentRuns(InWhole(block), runs);
  }

 private:
  const StoredSegment& whole_;
  const BlockRange blocks_;
};

/// Where a block of any view lies in its file.
[[nodiscard]] inline std::pair<const StoredSegment&, std::size_t> LocateBlock(const Segment& view,
                                                                              std::size_t block) {
  if (const auto* stored = dynamic_cast<const StoredSegment*>(&view.stored())) {
    return {*stored, block};
  }
  const auto& part = dynamic_cast<const SegmentPart&>(view);
  return {part.whole(), part.InWhole(block)};
}

}  // namespace orrery
