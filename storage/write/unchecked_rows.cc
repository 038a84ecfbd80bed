#include "storage/write/unchecked_rows.h"

#include <algorithm>
#include <utility>

#include "storage/state/stored_table.h"
#include "storage/table/block_values.h"

namespace orrery {
namespace {

constexpr std::size_t kUncheckedPieceRows = 8192;

std::vector<std::uint32_t> RowsToCheck(const DimensionRows& rows, const DimensionRows& earlier) {
  std::vector<std::uint32_t> unchecked;
  for (const std::uint32_t row : rows.RowsChangedSince(earlier)) {
    if (rows.OrdinalOf(row) != 0) {
      unchecked.push_back(row);
    }
    if (const Code ordinal = earlier.OrdinalOf(row); ordinal != 0 && rows.is_versioned()) {
      const std::uint32_t heir = rows.FindVersion(ordinal, earlier.TimeOf(row), row);
      if (heir != 0 && heir != row) {
        unchecked.push_back(heir);
      }
    }
  }
  return unchecked;
}

}  // namespace

UncheckedRows::UncheckedRows(TablePtr table) : table_(std::move(table)) {
  if (table_->definition().is_resident()) {
    rows_ = table_->dimension().PresentRows();
    row_count_ = rows_.size();
  }
  for (std::size_t segment = 0; segment < table_->segments().size(); ++segment) {
    AddSegment(segment);
  }
}

UncheckedRows::UncheckedRows(TablePtr table, const StoredTable& earlier)
    : table_(std::move(table)) {
  if (table_->definition().is_resident()) {
    rows_ = RowsToCheck(table_->dimension(), earlier.dimension());
    row_count_ = rows_.size();
  }
  for (std::size_t segment = 0; segment < table_->segments().size(); ++segment) {
    if (!earlier.FindSegment(table_->stored_segments()[segment]->id())) {
      AddSegment(segment);
    }
  }
}

void UncheckedRows::AddSegment(std::size_t segment) {
  const StoredSegment& stored = *table_->stored_segments()[segment];
  row_count_ += stored.state().live_row_count();
  for (std::size_t block = 0; block < stored.block_count(); ++block) {
    blocks_.push_back({segment, block});
  }
}

const Table& UncheckedRows::table() const { return *table_; }

std::size_t UncheckedRows::piece_count() const {
  return blocks_.size() + (rows_.size() + kUncheckedPieceRows - 1) / kUncheckedPieceRows;
}

Batch UncheckedRows::Read(std::size_t piece, std::span<const std::size_t> columns) const {
  if (table_->definition().is_resident()) {
    const auto rest = std::span(rows_).subspan(piece * kUncheckedPieceRows);
    const auto rows = rest.first(std::min(rest.size(), kUncheckedPieceRows));
    Batch values{rows.size()};
    for (const std::size_t column : columns) {
      values.columns.push_back(table_->dimension().Read(column, rows));
    }
    return values;
  }
  const StoredSegment& segment = *table_->stored_segments()[blocks_[piece].segment];
  const std::size_t block = blocks_[piece].number;
  Batch values{segment.row_count(block)};
  for (const std::size_t column : columns) {
    values.columns.push_back(ReadBlockValues(*table_, segment, block, column));
  }
  return segment.WithoutDeleted(block, std::move(values));
}

}  // namespace orrery
