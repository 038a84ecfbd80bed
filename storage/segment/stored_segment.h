#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <map>
#include "proto/types/batch.h"
#include "storage/catalog/table_layout.h"
#include "storage/segment/row_set.h"
#include "storage/segment/segment_file.h"
#include "storage/table/segment.h"

namespace orrery {

/// A segment file and the rows deleted from it.
struct SegmentState {
  SegmentFilePtr file;
  /// Null if there are none.
  std::shared_ptr<const RowSet> deleted;
  /// Empty until a commit has saved `deleted`.
  FilePrefix deletion_file;

  [[nodiscard]] std::uint64_t live_row_count() const {
    return file->summary().row_count - (deleted ? deleted->size() : 0);
  }
  void Delete(const RowSet& rows);

  friend bool operator==(const SegmentState&, const SegmentState&) = default;
};

/// Rows of several segments.
using RowsBySegment = std::map<SegmentFilePtr, RowSet>;

/// A segment file, read through one definition of its table.
class StoredSegment final : public Segment {
 public:
  StoredSegment(LayoutPtr layout, SegmentState state,
                std::shared_ptr<const StoredSegment> parent = nullptr);

  [[nodiscard]] const LayoutPtr& layout() const { return layout_; }
  [[nodiscard]] const SegmentState& state() const { return state_; }
  [[nodiscard]] std::uint64_t id() const { return state_.file->id(); }

  [[nodiscard]] std::size_t block_count() const override;
  [[nodiscard]] std::size_t row_count(std::size_t block) const override;
  [[nodiscard]] const std::uint64_t* deleted_bits(std::size_t block) const override;
  [[nodiscard]] const BlockStatistics& statistics(std::size_t block,
                                                  std::size_t column) const override;
  [[nodiscard]] bool IsInFile(std::size_t block, std::size_t column) const override;
  [[nodiscard]] ColumnBlock Read(std::size_t block, std::size_t column) const override;
  [[nodiscard]] const StoredSegment* parent() const override { return parent_.get(); }
  [[nodiscard]] std::size_t parent_block(std::size_t block) const override;
  void ReadParentRuns(std::size_t block, ParentRuns& runs) const override;

  /// Before its rows are copied, and after. Both throw kDataLoss.
  void Reverify() const;
  void CheckIntact() const;

  /// The block's entry, or null if the column was added later.
  [[nodiscard]] const BlockEntry* entry(std::size_t block, std::size_t column) const;
  [[nodiscard]] bool IsDeleted(std::size_t block, std::size_t row) const {
    return state_.deleted && state_.deleted->Contains(block, row);
  }
  /// `rows` has one for each of the block's.
  [[nodiscard]] Batch WithoutDeleted(std::size_t block, Batch rows) const;

  /// These give every row of the block: in stored form, and as values.
  [[nodiscard]] Column ReadStored(std::size_t block, std::size_t column) const;
  [[nodiscard]] Column ReadValues(std::size_t block, std::size_t column) const override;
  [[nodiscard]] std::vector<Column> ReadKey(std::size_t block,
                                            std::span<const std::size_t> columns) const;
  [[nodiscard]] Batch ReadRows(std::size_t block) const;

 private:
  struct ColumnSource {
    /// The column's place in the file. None if it was added later.
    std::optional<std::size_t> place;
    const BlockEntry* entries = nullptr;
    std::vector<BlockStatistics> statistics_of_default;
  };

  [[nodiscard]] ColumnBlock ReadFromFile(std::size_t block, std::size_t place,
                                         std::string_view column_name) const;
  /// For a column that is not in the file: a later column's default, or the parent's key.
  [[nodiscard]] Column Rebuild(std::size_t block, std::size_t column) const;

  LayoutPtr layout_;
  SegmentState state_;
  std::shared_ptr<const StoredSegment> parent_;
  std::span<const BlockShape> blocks_;
  std::vector<ColumnSource> columns_;
};

using SegmentPtr = std::shared_ptr<const StoredSegment>;

/// A view of a file that belongs to no table yet. Null for null.
[[nodiscard]] SegmentPtr ViewOf(const LayoutPtr& layout, SegmentFilePtr file);

}  // namespace orrery
