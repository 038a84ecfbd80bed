#include "storage/segment/segment_writer.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "runtime/row_order.h"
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
/// Or this share of the memory, since a merge holds several blocks of each segment, three times
/// over.
constexpr std::size_t kBlockTextMemoryDivisor = 64;

void EncodeParentRuns(std::span<const std::int64_t> parents, std::uint32_t column_id,
                      std::string& bytes) {
  // Each row writes its run's number, which spares a branch for each run.
  std::vector<std::uint32_t> numbers(parents.size());
  std::size_t run = 0;
  for (std::size_t row = 0; row < parents.size(); ++row) {
    run += row > 0 && parents[row] != parents[row - 1] ? 1 : 0;
    numbers[run] = column_id == kRunEndsColumnId ? row + 1 : RowPlace::Of(parents[row]).row;
  }
  numbers.resize(run + 1);
  EncodeCodes(numbers, bytes);
}

}  // namespace

/// One column of the pending rows, in the parts that they came in. Joining those a block at a time
/// keeps the copy in the cache.
class SegmentWriter::PendingColumn {
 public:
  PendingColumn() = default;
  explicit PendingColumn(std::vector<Column> parts) : parts_(std::move(parts)) {
    for (const Column& part : parts_) {
      starts_.push_back(starts_.back() + part.size());
    }
  }

  [[nodiscard]] std::size_t size() const { return starts_.back(); }
  [[nodiscard]] Type type() const { return parts_.front().type(); }

  /// Requires: the cut is not empty.
  [[nodiscard]] Column Rows(Cut cut) const {
    std::vector<Column> slices;
    const std::size_t end = cut.first + cut.count;
    for (std::size_t part = PartOf(cut.first); starts_[part] < end; ++part) {
      const std::size_t first = std::max(cut.first, starts_[part]);
      slices.push_back(SharedSlice(parts_[part], first - starts_[part],
                                   std::min(end, starts_[part + 1]) - first));
    }
    return Concatenate(slices);
  }

  [[nodiscard]] std::int64_t IntegerAt(std::size_t row) const {
    const std::size_t part = PartOf(row);
    return parts_[part].values<std::int64_t>()[row - starts_[part]];
  }

  /// Adds the length of each row from `first` on to its place in `bytes`.
  void AddTextBytes(std::size_t first, std::span<std::size_t> bytes) const {
    for (std::size_t part = PartOf(first); !bytes.empty(); ++part) {
      const auto texts = parts_[part].values<std::string_view>().subspan(first - starts_[part]);
      const std::size_t count = std::min(texts.size(), bytes.size());
      for (std::size_t row = 0; row < count; ++row) {
        bytes[row] += texts[row].size();
      }
      first += count;
      bytes = bytes.subspan(count);
    }
  }

 private:
  [[nodiscard]] std::size_t PartOf(std::size_t row) const {
    return std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  }

  std::vector<Column> parts_;
  std::vector<std::size_t> starts_ = {0};
};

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
  std::vector<PendingColumn> columns(pending_.front().columns.size());
  context_.task.ParallelFor(columns.size(), [&](std::size_t column, std::size_t) {
    columns[column] = PendingColumn(ExtractParts(*layout_, column, pending_));
  });
  pending_.clear();
  if (!output_) {
    output_.emplace(use_, context_);
  }
  const std::vector<Cut> cuts = CutBlocks(columns, rest);
  const std::size_t first_block = blocks_.size();
  std::size_t written = 0;
  for (const Cut cut : cuts) {
    const std::int64_t parent = parent_id_ != 0 ? columns.back().IntegerAt(cut.first) : 0;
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
    WriteBlocks(columns, column, std::span(cuts).subspan(first, count),
                std::span(entries_[column]).subspan(first_block + first, count));
  });
  if (use_ == SegmentUse::kTable) {
    WritePaths(columns, cuts);
  }

  pending_bytes_ = 0;
  if (Batch left{columns.front().size() - written}; left.row_count > 0) {
    for (const PendingColumn& column : columns) {
      left.columns.push_back(column.Rows({written, left.row_count}));
    }
    pending_.push_back(OwnedCopy(left));
    pending_bytes_ = MeasureRows(pending_.back());
  }
  if (!reservation_.TryResize(pending_bytes_)) {
    Flush(Rest::kWrite);
  }
}

std::vector<SegmentWriter::Cut> SegmentWriter::CutBlocks(std::span<const PendingColumn> columns,
                                                         Rest rest) const {
  const std::size_t row_count = columns.front().size();
  const std::size_t max_text_bytes =
      std::min(kMaxBlockTextBytes, context_.task.memory.limit_bytes() / kBlockTextMemoryDivisor);
  std::vector<Cut> cuts;
  std::vector<std::size_t> row_bytes;
  for (std::size_t first = 0; first < row_count;) {
    std::size_t end = std::min(row_count, first + block_rows_);
    if (const PendingColumn& parents = columns.back(); parent_id_ != 0) {
      const RowPlace next_block{.block = RowPlace::Of(parents.IntegerAt(first)).block + 1};
      end = FirstNot(first, end,
                     [&](std::size_t row) { return parents.IntegerAt(row) < next_block.id(); });
    }
    row_bytes.clear();
    for (const PendingColumn& column : columns) {
      if (column.type().holds_views()) {
        row_bytes.resize(end - first);
        column.AddTextBytes(first, row_bytes);
      }
    }
    std::size_t text_bytes = 0;
    for (std::size_t row = first; !row_bytes.empty() && row < end; ++row) {
      text_bytes += row_bytes[row - first];
      end = text_bytes >= max_text_bytes ? row + 1 : end;
    }
    const bool is_full =
        end < row_count || end - first == block_rows_ || text_bytes >= max_text_bytes;
    if (!is_full && rest == Rest::kKeep) {
      break;
    }
    cuts.push_back({first, end - first});
    first = end;
  }
  return cuts;
}

void SegmentWriter::WriteBlocks(std::span<const PendingColumn> columns, std::size_t column,
                                std::span<const Cut> cuts, std::span<BlockEntry> entries) {
  // The runs of parents are made from the last column.
  const PendingColumn& source = column < layout_->column_count() ? columns[column] : columns.back();
  std::string bytes;
  for (std::size_t block = 0; block < cuts.size(); ++block) {
    const std::size_t start = bytes.size();
    const BlockStatistics statistics = EncodeBlock(source.Rows(cuts[block]), column, bytes);
    entries[block] = {statistics, start, bytes.size() - start};
    if (block == 0) {
      bytes.reserve(bytes.size() * cuts.size() * 9 / 8);
    }
  }
  output_->Write(bytes, entries);
}

void SegmentWriter::WritePaths(std::span<const PendingColumn> columns, std::span<const Cut> cuts) {
  for (std::size_t column = 0; column < layout_->column_count(); ++column) {
    if (!layout_->type(column).is_json() || layout_->key_stores[column]) {
      continue;
    }
    std::vector<Column> blocks;
    for (const Cut cut : cuts) {
      blocks.push_back(columns[column].Rows(cut).WithType(layout_->type(column)));
    }
    paths_.try_emplace(column, layout_->definition.columns[column], *output_, context_)
        .first->second.Append(blocks);
  }
}

BlockStatistics SegmentWriter::EncodeBlock(const Column& source, std::size_t column,
                                           std::string& bytes) const {
  if (column >= layout_->column_count()) {
    EncodeParentRuns(source.values<std::int64_t>(), column_ids_[column], bytes);
    return {};
  }
  const bool is_scratch = use_ == SegmentUse::kScratch;
  if (IsCoded(source)) {
    EncodeWideCodes(source.values<std::int64_t>(), bytes);
    return is_scratch ? BlockStatistics{} : StatisticsOfCodes(*layout_, column, CodesOf(source));
  }
  if (const auto codes = layout_->HasDictionary(column)
                             ? CodeIfKnown(source, *layout_->key_stores[column])
                             : std::nullopt) {
    EncodeCodes(*codes, bytes);
    return is_scratch ? BlockStatistics{} : StatisticsOfCodes(*layout_, column, *codes);
  }
  if (parent_id_ == 0 || !layout_->IsInParentKey(column)) {
    EncodeValues(source, bytes, is_scratch ? Effort::kQuick : Effort::kSearchable);
  }
  return is_scratch ? BlockStatistics{} : BlockStatistics::Of(source);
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
