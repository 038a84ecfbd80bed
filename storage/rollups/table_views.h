#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "storage/rollups/piece.h"

namespace orrery::rollup_storage {

/// Those that are not deleted.
[[nodiscard]] std::uint64_t CountLiveRows(const StoredSegment& segment, BlockRange blocks);

/// A table on disk that is a list of segments, and lasts for one query.
class TableOfSegments : public Table {
 public:
  [[nodiscard]] const TableDefinition& definition() const override { return layout_->definition; }
  [[nodiscard]] std::uint64_t row_count() const override { return row_count_; }
  /// No stored table has it.
  [[nodiscard]] std::uint64_t revision() const override { return revision_; }
  [[nodiscard]] const KeySpace* key_space(std::size_t column) const override {
    return layout_->key_stores[column].get();
  }
  [[nodiscard]] const KeySpace& keys() const override;
  [[nodiscard]] const Dimension& dimension() const override;
  [[nodiscard]] std::span<const std::shared_ptr<const Segment>> segments() const override {
    return segments_;
  }

 protected:
  explicit TableOfSegments(LayoutPtr layout);

  [[nodiscard]] const LayoutPtr& layout() const { return layout_; }
  void AddSegment(std::shared_ptr<const Segment> segment) {
    segments_.push_back(std::move(segment));
  }
  void AddRows(std::uint64_t count) { row_count_ += count; }

 private:
  LayoutPtr layout_;
  std::uint64_t revision_;
  std::vector<std::shared_ptr<const Segment>> segments_;
  std::uint64_t row_count_ = 0;
};

/// The facts, with only some of their blocks.
class SomeBlocks final : public TableOfSegments {
 public:
  /// `facts` must outlive it.
  explicit SomeBlocks(const StoredTable& facts) : TableOfSegments(facts.layout()), facts_(facts) {}

  [[nodiscard]] const StoredTable& facts() const { return facts_; }

  /// `ranges` ascend, and have `row_count` rows that are not deleted.
  void Add(const SegmentPtr& segment, std::span<const BlockRange> ranges, std::uint64_t row_count);

  void RefreshFiles() const override { facts_.RefreshFiles(); }
  void CheckFiles() const override { facts_.CheckFiles(); }
  void DistrustBlocks() const override { facts_.DistrustBlocks(); }

 private:
  const StoredTable& facts_;
};

/// The rows of some pieces.
class RowsOfPieces final : public TableOfSegments {
 public:
  RowsOfPieces(TableLayout layout, std::vector<SegmentFilePtr> files);

  void RefreshFiles() const override {}
  void CheckFiles() const override;
  void DistrustBlocks() const override;

 private:
  std::vector<SegmentFilePtr> files_;
};

}  // namespace orrery::rollup_storage
