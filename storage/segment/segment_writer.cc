#include "storage/segment/segment_writer.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "storage/keys/dictionary.h"
#include "storage/rows/stored_rows.h"
#include "storage/segment/code_statistics.h"
#include "storage/table/row_id.h"

namespace orrery {
namespace {

/// A merge holds a block of each run, so small blocks let it take more runs at once.
constexpr std::size_t kScratchBlockRows = 4096;
/// Rows gather until they keep the workers busy, and each column's blocks lie in long stretches.
constexpr std::size_t kMaxPendingBytes = std::size_t{16} << 20;
constexpr std::size_t kEncodingMorselRows = 131072;
/// A block ends early once its rows hold this much plain text.
constexpr std::size_t kMaxBlockTextBytes = std::size_t{4} << 20;

void EncodeParentRuns(std::span<const std::int64_t> parents, std::uint32_t column_id,
                      std::string& bytes) {
  std::vector<std::uint32_t> numbers;
  for (std::size_t end = 1; end <= parents.size(); ++end) {
    if (end == parents.size() || parents[end] != parents[end - 1]) {
      numbers.push_back(column_id == kRunEndsColumnId ? end : RowPlace::Of(parents[end - 1]).row);
    }
  }
  EncodeCodes(numbers, bytes);
}

}  // namespace

SegmentWriter::SegmentWriter(LayoutPtr layout, SegmentUse use, const WriteContext& context,
                             std::uint64_t parent_id)
    : layout_(std::move(layout)),
      use_(use),
      context_(context),
      block_rows_(use == SegmentUse::kTable ? context.block_rows
                                            : std::min(context.block_rows, kScratchBlockRows)),
      parent_id_(parent_id),
      reservation_(context.task.memory, "Writing a segment") {
  for (const ColumnDefinition& column : layout_->definition.columns) {
    column_ids_.push_back(column.id);
  }
  if (parent_id != 0) {
    column_ids_.insert(column_ids_.end(), {kParentRowsColumnId, kRunEndsColumnId});
  }
  entries_.resize(column_ids_.size());
}

void SegmentWriter::Append(Batch rows) {
  if (rows.row_count == 0) {
    return;
  }
  pending_bytes_ += MeasureRows(rows);
  pending_.push_back(std::move(rows));
  if (pending_bytes_ >= std::min(kMaxPendingBytes, context_.WorkingBytes() / 4) ||
      !reservation_.TryResize(pending_bytes_)) {
    Flush(Rest::kKeep);
  }
}

void SegmentWriter::Flush(Rest rest) {
  if (pending_.empty()) {
    return;
  }
  Batch rows{0, std::vector<Column>(pending_.front().columns.size())};
  context_.task.ParallelFor(rows.columns.size(), [&](std::size_t column, std::size_t) {
    rows.columns[column] = ExtractColumn(*layout_, column, pending_);
  });
  rows.row_count = rows.columns.front().size();
  pending_.clear();
  if (!output_) {
    output_.emplace(use_, context_);
  }
  const std::vector<Cut> cuts = CutBlocks(rows, rest);
  const std::size_t first_block = blocks_.size();
  std::size_t written = 0;
  for (const Cut cut : cuts) {
    const std::int64_t parent =
        parent_id_ != 0 ? rows.columns.back().values<std::int64_t>()[cut.first] : 0;
    blocks_.push_back({static_cast<std::uint32_t>(cut.count),
                       static_cast<std::uint32_t>(RowPlace::Of(parent).block)});
    written += cut.count;
  }
  for (std::vector<BlockEntry>& entries : entries_) {
    entries.resize(blocks_.size());
  }
  const std::size_t group_blocks = kEncodingMorselRows / block_rows_;
  const std::size_t groups = (cuts.size() + group_blocks - 1) / group_blocks;
  context_.task.ParallelFor(groups * entries_.size(), [&](std::size_t morsel, std::size_t) {
    const std::size_t column = morsel / groups;
    const std::size_t first = morsel % groups * group_blocks;
    const std::size_t count = std::min(group_blocks, cuts.size() - first);
    WriteBlocks(rows, column, std::span(cuts).subspan(first, count),
                std::span(entries_[column]).subspan(first_block + first, count));
  });
  if (use_ == SegmentUse::kTable) {
    WritePaths(rows, cuts);
  }

  pending_bytes_ = 0;
  if (written < rows.row_count) {
    pending_.push_back(OwnedCopy(rows.Slice(written, rows.row_count - written)));
    pending_bytes_ = MeasureRows(pending_.back());
  }
  if (!reservation_.TryResize(pending_bytes_)) {
    Flush(Rest::kWrite);
  }
}

std::vector<SegmentWriter::Cut> SegmentWriter::CutBlocks(const Batch& rows, Rest rest) const {
  std::vector<std::span<const std::string_view>> texts;
  for (const Column& column : rows.columns) {
    if (column.type().physical() == Physical::kText) {
      texts.push_back(column.values<std::string_view>());
    }
  }
  std::vector<Cut> cuts;
  for (std::size_t first = 0; first < rows.row_count;) {
    std::size_t end = std::min(rows.row_count, first + block_rows_);
    if (parent_id_ != 0) {
      const std::int64_t* parents = rows.columns.back().values<std::int64_t>().data();
      const RowPlace next_block{.block = RowPlace::Of(parents[first]).block + 1};
      end = std::lower_bound(parents + first, parents + end, next_block.id()) - parents;
    }
    std::size_t text_bytes = 0;
    for (std::size_t row = first; !texts.empty() && row < end; ++row) {
      for (const auto& column : texts) {
        text_bytes += column[row].size();
      }
      end = text_bytes >= kMaxBlockTextBytes ? row + 1 : end;
    }
    const bool is_full =
        end < rows.row_count || end - first == block_rows_ || text_bytes >= kMaxBlockTextBytes;
    if (!is_full && rest == Rest::kKeep) {
      break;
    }
    cuts.push_back({first, end - first});
    first = end;
  }
  return cuts;
}

void SegmentWriter::WriteBlocks(const Batch& rows, std::size_t column, std::span<const Cut> cuts,
                                std::span<BlockEntry> entries) {
  std::string bytes;
  for (std::size_t block = 0; block < cuts.size(); ++block) {
    const std::size_t start = bytes.size();
    const BlockStatistics statistics = EncodeBlock(rows, column, cuts[block], bytes);
    entries[block] = {statistics, start, bytes.size() - start};
  }
  output_->Write(bytes, entries);
}

void SegmentWriter::WritePaths(const Batch& rows, std::span<const Cut> cuts) {
  for (std::size_t column = 0; column < layout_->column_count(); ++column) {
    if (!layout_->type(column).is_json() || layout_->key_stores[column]) {
      continue;
    }
    std::vector<Column> blocks;
    for (const Cut cut : cuts) {
      blocks.push_back(
          rows.columns[column].Slice(cut.first, cut.count).WithType(layout_->type(column)));
    }
    paths_.try_emplace(column, layout_->definition.columns[column], *output_, context_)
        .first->second.Append(blocks);
  }
}

BlockStatistics SegmentWriter::EncodeBlock(const Batch& rows, std::size_t column, Cut cut,
                                           std::string& bytes) const {
  if (column >= layout_->column_count()) {
    EncodeParentRuns(rows.columns.back().values<std::int64_t>().subspan(cut.first, cut.count),
                     column_ids_[column], bytes);
    return {};
  }
  const bool is_scratch = use_ == SegmentUse::kScratch;
  const Column& source = rows.columns[column];
  std::vector<Code> codes;
  if (IsCoded(source)) {
    const auto wide = source.values<std::int64_t>().subspan(cut.first, cut.count);
    codes.assign(wide.begin(), wide.end());
  } else {
    const Column values = source.Slice(cut.first, cut.count);
    if (layout_->HasDictionary(column)) {
      codes = CodeIfKnown(values, *layout_->key_stores[column]).value_or(std::vector<Code>());
    }
    if (codes.empty()) {
      if (parent_id_ == 0 || !layout_->IsInParentKey(column)) {
        EncodeValues(values, bytes, is_scratch ? Effort::kQuick : Effort::kSmallest);
      }
      return is_scratch ? BlockStatistics{} : BlockStatistics::Of(values);
    }
  }
  EncodeCodes(codes, bytes);
  return is_scratch ? BlockStatistics{} : StatisticsOfCodes(*layout_, column, codes);
}

SegmentFilePtr SegmentWriter::Finish() {
  Flush(Rest::kWrite);
  if (blocks_.empty()) {
    return nullptr;
  }
  std::string path_directory;
  std::vector<BlockEntry>& path_entries = entries_.emplace_back();
  for (const auto& [column, paths] : std::exchange(paths_, {})) {
    paths.Finish(path_directory, path_entries);
  }
  return output_->Finish(column_ids_, blocks_, entries_, path_directory, parent_id_);
}

}  // namespace orrery
