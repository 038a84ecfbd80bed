#include "storage/segment/stored_segment.h"

#include <algorithm>
#include <string>
#include <utility>

#include "proto/types/error.h"
#include "storage/encoding/block_bytes.h"
#include "storage/files/frames.h"
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

void DecodeCodes(const ColumnBlock& block, std::vector<Code>& codes) {
  CheckBlock(block.is_coded());
  codes.resize(block.row_count());
  block.DecodeCodes(codes);
}

}  // namespace

void SegmentState::Delete(const RowSet& rows) {
  if (rows.size() == 0) {
    return;
  }
  auto all = deleted ? std::make_shared<RowSet>(*deleted) : std::make_shared<RowSet>();
  all->InsertAll(rows);
  deleted = std::move(all);
  deletion_file = {};
}

StoredSegment::StoredSegment(LayoutPtr layout, SegmentState state, SegmentPtr parent)
    : layout_(std::move(layout)),
      state_(std::move(state)),
      parent_(std::move(parent)),
      blocks_(state_.file->blocks()),
      columns_(layout_->column_count()) {
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    ColumnSource& source = columns_[column];
    source.place = state_.file->FindColumn(layout_->definition.columns[column].id);
    if (source.place) {
      source.entries = state_.file->entries(*source.place).data();
      continue;
    }
    const BlockStatistics one = BlockStatistics::Of(layout_->AbsentValues(column, 1));
    for (const BlockShape& block : blocks_) {
      BlockStatistics& statistics = source.statistics_of_default.emplace_back(one);
      statistics.row_count = block.row_count;
      statistics.null_count *= block.row_count;
    }
  }
}

std::size_t StoredSegment::block_count() const {
  if (blocks_.empty()) {
    state_.file->CheckIntact();
  }
  return blocks_.size();
}

void StoredSegment::Reverify() const {
  state_.file->Reverify();
  if (parent_) {
    parent_->Reverify();
  }
  CheckIntact();
}

void StoredSegment::CheckIntact() const {
  state_.file->CheckIntact();
  if (parent_) {
    parent_->CheckIntact();
  }
}

std::size_t StoredSegment::row_count(std::size_t block) const { return blocks_[block].row_count; }

std::size_t StoredSegment::parent_block(std::size_t block) const {
  parent_->state_.file->CheckIntact();
  return blocks_[block].parent_block;
}

const std::uint64_t* StoredSegment::deleted_bits(std::size_t block) const {
  return state_.deleted ? state_.deleted->bits(block) : nullptr;
}

const BlockEntry* StoredSegment::entry(std::size_t block, std::size_t column) const {
  return columns_[column].place ? &columns_[column].entries[block] : nullptr;
}

const BlockStatistics& StoredSegment::statistics(std::size_t block, std::size_t column) const {
  const ColumnSource& source = columns_[column];
  return source.place ? source.entries[block].statistics : source.statistics_of_default[block];
}

bool StoredSegment::IsInFile(std::size_t block, std::size_t column) const {
  return columns_[column].place && columns_[column].entries[block].bytes > 0;
}

ColumnBlock StoredSegment::ReadFromFile(std::size_t block, std::size_t place,
                                        std::string_view column_name) const {
  const auto bytes = state_.file->ReadBlock(block, place);
  if (!bytes) [[unlikely]] {
    Fail(ErrorCode::kDataLoss,
         "Table \"{}\" is damaged: block {} of column \"{}\" in {} fails its checksum. Restore it "
         "from a backup.",
         layout_->definition.name, block, column_name, state_.file->summary().file.file->path());
  }
  return ColumnBlock(*bytes);
}

ColumnBlock StoredSegment::Read(std::size_t block, std::size_t column) const {
  if (IsInFile(block, column)) [[likely]] {
    return ReadFromFile(block, *columns_[column].place, layout_->definition.columns[column].name);
  }
  auto bytes = std::make_shared<std::string>();
  EncodeValues(Rebuild(block, column), *bytes, Effort::kQuick);
  return ColumnBlock(std::shared_ptr<const std::string>(std::move(bytes)));
}

void StoredSegment::ReadParentRuns(std::size_t block, ParentRuns& runs) const {
  // They are the file's last two columns.
  const std::size_t last = state_.file->column_count() - 1;
  const std::string& name = layout_->definition.columns[layout_->parent_key().front()].name;
  DecodeCodes(ReadFromFile(block, last - 1, name), runs.parent_rows);
  DecodeCodes(ReadFromFile(block, last, name), runs.ends);
}

Column StoredSegment::Rebuild(std::size_t block, std::size_t column) const {
  if (!columns_[column].place) {
    return layout_->AbsentValues(column, row_count(block));
  }
  const auto key = parent_ ? layout_->parent_key() : std::span<const std::size_t>();
  const std::size_t part = std::ranges::find(key, column) - key.begin();
  if (part == key.size()) {
    // A directory that can no longer be read shows as zeros.
    CheckIntact();
    FailDamaged(state_.file->summary().file.file->path(), "a block has no values");
  }
  ParentRuns runs;
  ReadParentRuns(block, runs);
  std::vector<std::uint32_t> parent_rows;
  parent_rows.reserve(row_count(block));
  for (std::size_t run = 0; run < runs.ends.size(); ++run) {
    parent_rows.resize(runs.ends[run], runs.parent_rows[run]);
  }
  return parent_->ReadValues(parent_block(block), parent_->layout_->definition.primary_key[part])
      .Take(parent_rows)
      .WithType(layout_->type(column));
}

Batch StoredSegment::WithoutDeleted(std::size_t block, Batch rows) const {
  if (deleted_bits(block) == nullptr) {
    return rows;
  }
  std::vector<std::uint32_t> live;
  for (std::uint32_t row = 0; row < rows.row_count; ++row) {
    if (!IsDeleted(block, row)) {
      live.push_back(row);
    }
  }
  return rows.Take(live);
}

Column StoredSegment::ReadStored(std::size_t block, std::size_t column) const {
  if (!IsInFile(block, column)) {
    return Rebuild(block, column);
  }
  const ColumnBlock stored = Read(block, column);
  if (!stored.is_coded()) {
    return stored.Decode(layout_->type(column));
  }
  Column codes = Column::Uninitialized(kCodeType, stored.row_count());
  stored.integers().Decode(codes.mutable_values<std::int64_t>().data());
  return codes;
}

Column StoredSegment::ReadValues(std::size_t block, std::size_t column) const {
  return ValuesOf(*layout_, column, ReadStored(block, column));
}

std::vector<Column> StoredSegment::ReadKey(std::size_t block,
                                           std::span<const std::size_t> columns) const {
  std::vector<Column> key;
  key.reserve(columns.size());
  for (const std::size_t column : columns) {
    key.push_back(ReadValues(block, column));
  }
  return key;
}

Batch StoredSegment::ReadRows(std::size_t block) const {
  Batch rows{row_count(block)};
  rows.columns.reserve(columns_.size() + 1);
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    rows.columns.push_back(ReadStored(block, column));
  }
  return rows;
}

SegmentPtr ViewOf(const LayoutPtr& layout, SegmentFilePtr file) {
  return file ? std::make_shared<StoredSegment>(layout, SegmentState{std::move(file)}) : nullptr;
}

}  // namespace orrery
