#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "proto/types/batch.h"
#include "runtime/mutex.h"
#include "storage/catalog/table_layout.h"
#include "storage/dimension/paged_array.h"
#include "storage/dimension/sightings.h"
#include "storage/table/dimension.h"

namespace orrery {

/// The rows of a resident table. A commit changes a copy, which shares all other pages.
/// Rows come and go in stored form, with their ordinals as the last column.
///
/// A plain dimension keeps each row at its ordinal. A versioned one takes any free row: key 1 may
/// have January at row 1 and June at row 3, with key 2 at row 2. Then `latest_` has 3 for key 1,
/// and `next_` leads from 1 to 3, from 3 back to 1, and from 2 to itself.
///
/// Thread safety: safe once it is no longer changed.
class DimensionRows final : public Dimension {
 public:
  explicit DimensionRows(LayoutPtr layout);
  /// A copy under a later layout of the same table. New columns hold their defaults.
  DimensionRows(LayoutPtr layout, const DimensionRows& earlier);
  ~DimensionRows() override;

  [[nodiscard]] const LayoutPtr& layout() const { return layout_; }
  [[nodiscard]] std::uint64_t row_count() const { return row_count_; }
  [[nodiscard]] std::uint64_t key_count() const { return is_versioned() ? key_count_ : row_count_; }
  [[nodiscard]] bool is_versioned() const { return layout_->definition.time_key.has_value(); }
  [[nodiscard]] std::size_t memory_bytes(std::size_t column) const;
  [[nodiscard]] std::size_t memory_bytes() const;

  [[nodiscard]] std::uint32_t row_limit() const override { return row_limit_; }
  void ReadPresence(std::span<const std::uint32_t> rows,
                    std::span<std::uint8_t> present) const override;
  [[nodiscard]] Column Read(std::size_t column, std::span<const std::uint32_t> rows) const override;
  void ReadCodes(std::size_t column, std::span<const std::uint32_t> rows,
                 std::span<Code> codes) const override;
  [[nodiscard]] Column ReadValidTo(std::span<const std::uint32_t> rows) const override;
  [[nodiscard]] const VersionIndex& versions() const override;

  /// 0 for an absent row.
  [[nodiscard]] Code OrdinalOf(std::uint32_t row) const { return ordinals_.Get<Code>(row); }
  /// The key's row, or its latest version. 0 if it has none.
  [[nodiscard]] std::uint32_t LatestRow(Code ordinal) const {
    return is_versioned() ? latest_.Get<std::uint32_t>(ordinal) : OrdinalOf(ordinal);
  }
  /// True proves that all ordinals from 1 to `highest` have rows.
  [[nodiscard]] bool HasAllKeysUpTo(Code highest) const {
    return highest <= highest_ordinal_ && key_count() == highest_ordinal_;
  }
  /// In order. It skips the pages that were never written.
  [[nodiscard]] std::vector<std::uint32_t> PresentRows() const {
    return RowsChangedSince(DimensionRows(layout_));
  }
  [[nodiscard]] Column ReadStored(std::size_t column, std::span<const std::uint32_t> rows) const;
  [[nodiscard]] Batch ReadRows(std::span<const std::uint32_t> rows) const;

  /// Compares the columns of a row, other than the time key, with those of `stored` at `index`.
  [[nodiscard]] bool Matches(std::uint32_t row, const Batch& stored, std::size_t index) const;
  /// These require the same columns in both.
  [[nodiscard]] bool HasSameRow(const DimensionRows& other, std::uint32_t row) const;
  [[nodiscard]] std::vector<std::uint32_t> RowsChangedSince(const DimensionRows& earlier) const;

  [[nodiscard]] bool HasSameCell(std::size_t column, std::uint32_t row, const DimensionRows& other,
                                 std::uint32_t other_row) const;
  void CopyCell(std::size_t column, std::uint32_t row, const DimensionRows& other,
                std::uint32_t other_row);

  /// Sets a row. It links no version.
  void Write(std::uint32_t row, const Batch& stored, std::size_t index);
  /// The same for all rows of `stored`.
  void WriteRows(std::span<const std::uint32_t> rows, const Batch& stored);
  /// The same in parts, of which different threads may each write another. A row whose ordinal
  /// becomes 0 is absent, and must be cleared.
  void WriteOrdinals(std::span<const std::uint32_t> rows, std::span<const Code> ordinals);
  void WriteCodes(std::size_t column, std::span<const std::uint32_t> rows,
                  std::span<const Code> codes);
  void WriteColumn(std::size_t column, std::span<const std::uint32_t> rows, const Column& stored);
  /// It unlinks no version.
  void ClearRow(std::uint32_t row);

  /// None unless it is versioned.
  [[nodiscard]] const Sightings& sightings() const { return sightings_; }
  [[nodiscard]] Sightings& sightings() { return sightings_; }

  /// The rest require a versioned dimension.
  [[nodiscard]] std::int64_t TimeOf(std::uint32_t row) const;
  /// The version in effect at `time`, or 0. The search starts at `hint` if that is a version of the
  /// same key.
  [[nodiscard]] std::uint32_t FindVersion(Code ordinal, std::int64_t time,
                                          std::uint32_t hint = 0) const;
  /// 0 for a key's first version.
  [[nodiscard]] std::uint32_t PreviousVersion(std::uint32_t row) const;
  /// When the version is in effect.
  [[nodiscard]] KeyPeriod PeriodOf(std::uint32_t row) const;
  /// Puts a version after `previous`, or first among its key's versions if that is 0. Returns its
  /// row, whose other columns the caller must fill.
  std::uint32_t AddVersion(Code ordinal, std::int64_t time, std::uint32_t previous);
  void EraseVersion(std::uint32_t row);
  /// Links all rows, of which none is linked yet.
  void LinkAll();
  /// Links these rows among the others, which are linked. Absent ones are passed over.
  void LinkRows(std::vector<std::uint32_t> rows);

 private:
  struct Cells {
    PagedArray values;
    /// 1 for a value that is not NULL. Blank for codes.
    PagedArray has_value;
  };
  struct VersionArrays;

  [[nodiscard]] Cells BlankCells(std::size_t column) const;
  void FillWithDefault(std::size_t column);
  void WriteCell(std::size_t column, std::uint32_t row, const Column& stored, std::size_t index);
  void Link(std::uint32_t row, std::uint32_t previous);

  LayoutPtr layout_;
  std::vector<Cells> columns_;
  PagedArray ordinals_;
  std::uint32_t row_limit_ = 1;
  std::uint64_t row_count_ = 0;
  Code highest_ordinal_ = 0;

  /// Each key's versions form a ring in order of time: after the latest comes the earliest.
  PagedArray latest_;  ///< By ordinal.
  PagedArray next_;
  PagedArray previous_;
  std::uint64_t key_count_ = 0;
  /// No row below it is free for a new version.
  std::uint32_t free_rows_from_ = 1;
  Sightings sightings_;

  mutable Mutex building_index_;
  mutable std::unique_ptr<const VersionArrays> index_ ABSL_GUARDED_BY(building_index_);
};

}  // namespace orrery
