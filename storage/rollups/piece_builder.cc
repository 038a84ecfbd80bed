#include "storage/rollups/piece_builder.h"

#include <algorithm>
#include <utility>

#include "proto/types/error.h"
#include "storage/rollups/table_views.h"
#include "storage/segment/segment_writer.h"

namespace orrery::rollup_storage {
namespace {

/// Each costs a pass over the dimensions, and may repeat every group.
constexpr std::size_t kPiecesPerSegment = 16;
constexpr std::size_t kLeastPieceBlocks = 4;
constexpr std::size_t kForcedPieceBlocks = 2;
/// Where a piece has more than one row for so many facts, the segment's others are longer.
constexpr std::uint64_t kFactsPerRowOfShortPieces = 32;
constexpr std::size_t kLongPiecesPerSegment = 4;

std::size_t PieceLength(std::size_t block_count, const std::vector<PiecePtr>& parts,
                        RollupMode mode) {
  const bool is_normal = mode == RollupMode::kNormal;
  const bool saves_little =
      is_normal && std::ranges::any_of(parts, [](const PiecePtr& part) {
        return part->row_count() * kFactsPerRowOfShortPieces > part->inputs().fact_count;
      });
  const std::size_t count = saves_little ? kLongPiecesPerSegment : kPiecesPerSegment;
  return std::max(is_normal ? kLeastPieceBlocks : kForcedPieceBlocks,
                  (block_count + count - 1) / count);
}

void PlanSegment(const SegmentPtr& segment, std::vector<PiecePtr> parts, RollupMode mode,
                 std::vector<PieceJob>& jobs) {
  const BlockRange whole{0, segment->state().file->blocks().size()};
  const bool has_whole = std::erase_if(parts, [&](const PiecePtr& part) {
                           return part->inputs().blocks == whole;
                         }) > 0;
  const std::size_t length = PieceLength(whole.end, parts, mode);
  const std::size_t earlier_jobs = jobs.size();
  std::size_t next = 0;
  const auto fill_up_to = [&](std::size_t end) {
    for (; next < end; next += length) {
      if (const BlockRange gap{next, std::min(next + length, end)}; gap != whole || !has_whole) {
        jobs.push_back({segment, gap});
      }
    }
  };
  std::vector<PiecePtr> tiles;
  for (PiecePtr& part : parts) {
    if (const BlockRange blocks = part->inputs().blocks; blocks.first >= next) {
      fill_up_to(blocks.first);
      next = blocks.end;
      tiles.push_back(std::move(part));
    }
  }
  fill_up_to(whole.end);
  if (!has_whole && !tiles.empty() && jobs.size() == earlier_jobs) {
    jobs.push_back({segment, whole, std::move(tiles)});
  }
}

/// The published codes may include those of open transactions, which a restart would not find.
Code DurableSize(const std::shared_ptr<KeyStore>& keys, const DatabaseState& state) {
  const KeyLog* log = keys ? state.key_logs.Find(keys->id()) : nullptr;
  return log != nullptr ? std::min(log->logged.size, keys->size()) : 1;
}

SegmentFilePtr WritePieceRows(const TableLayout& layout, const BuildContext& context,
                              const std::function<void(const RollupRowSink&)>& produce) {
  // Without foreign keys, the writer looks up ordinals as it does the codes of a dictionary.
  auto written = std::make_shared<TableLayout>(layout);
  written->definition.foreign_keys.clear();
  SegmentWriter writer(written, SegmentUse::kTable,
                       {context.task, context.folder.Open(), context.options.block_rows});
  produce([&](Batch rows) {
    Require(rows.columns.size() == layout.column_count(), "a piece has its rollup's columns");
    for (std::size_t column = 0; column < rows.columns.size(); ++column) {
      Require(rows.columns[column].type().physical() == layout.type(column).physical(),
              "a piece has its rollup's types");
      rows.columns[column] = rows.columns[column].WithType(layout.type(column));
    }
    context.folder.CheckSpareBytes();
    writer.Append(std::move(rows));
  });
  SegmentFilePtr file = writer.Finish();
  for (const ForeignKey& key : layout.definition.foreign_keys) {
    Require(!file || std::ranges::all_of(file->entries(*key.ordinal_column),
                                         [](const BlockEntry& entry) {
                                           return entry.statistics.max_code > 0 ||
                                                  entry.statistics.all_null();
                                         }),
            "the keys in a piece have ordinals");
  }
  return file;
}

std::vector<KeyPrefix> NameKeys(const Sources& sources, const TableLayout& layout,
                                const SegmentFile* rows, const BuildContext& context) {
  std::vector<KeyPrefix> prefixes;
  for (const std::shared_ptr<KeyStore>& keys : sources.key_stores) {
    Code size = DurableSize(keys, context.state);
    for (std::size_t column = 0; rows != nullptr && column < layout.column_count(); ++column) {
      if (layout.key_stores[column] == keys) {
        for (const BlockEntry& entry : rows->entries(column)) {
          size = std::max(size, entry.statistics.max_code + 1);
        }
      }
    }
    prefixes.push_back({size, context.key_digests.Of(keys, size, context.task)});
  }
  return prefixes;
}

SegmentFilePtr ComputeFromFacts(const RollupDefinition& definition, const Sources& sources,
                                const TableLayout& layout, const PieceJob& job,
                                const BuildContext& context, PieceInputs& inputs) {
  SomeBlocks facts(sources.facts());
  facts.Add(job.segment, {&job.blocks, 1}, inputs.fact_count);
  std::vector<const Table*> tables;
  std::vector<Code> durable_sizes;
  for (const Source& source : sources.tables) {
    source.table->RefreshFiles();
    tables.push_back(tables.empty() ? static_cast<const Table*>(&facts) : source.table);
    durable_sizes.push_back(DurableSize(source.table->layout()->keys, context.state));
  }
  SegmentFilePtr rows = WritePieceRows(layout, context, [&](const RollupRowSink& sink) {
    context.options.computer.compute(definition, tables, context.now, context.task, sink);
  });
  inputs.used_keys =
      FindUsedKeys(sources, *job.segment, job.blocks, durable_sizes, context.lasting, context.task);
  std::ranges::for_each(tables, &Table::CheckFiles);
  return rows;
}

SegmentFilePtr MergeParts(const RollupDefinition& definition, const TableLayout& layout,
                          const PieceJob& job, const BuildContext& context, PieceInputs& inputs) {
  std::vector<SegmentFilePtr> files;
  for (const PiecePtr& part : job.parts) {
    if (part->rows()) {
      files.push_back(part->rows());
    }
  }
  const RowsOfPieces parts(layout, std::move(files));
  SegmentFilePtr rows = WritePieceRows(layout, context, [&](const RollupRowSink& sink) {
    if (parts.row_count() > 0) {
      context.options.computer.merge(definition, parts, context.task, sink);
    }
  });
  parts.CheckFiles();
  std::vector<std::span<const UsedKeys>> used;
  used.reserve(job.parts.size());
  for (const PiecePtr& part : job.parts) {
    used.emplace_back(part->inputs().used_keys);
  }
  inputs.used_keys = UniteUsedKeys(used, context.lasting, context.task);
  return rows;
}

}  // namespace

std::vector<PieceJob> PlanPieces(const StoredRollup& rollup, const Sources& sources,
                                 RollupMode mode) {
  const std::shared_ptr<const PieceLists> lists = rollup.pieces();
  std::vector<PieceJob> jobs;
  for (const SegmentPtr& segment : sources.facts().stored_segments()) {
    const auto list = lists->find(segment->id());
    PlanSegment(segment, list != lists->end() ? list->second : std::vector<PiecePtr>(), mode, jobs);
  }
  return jobs;
}

void BuildPiece(StoredRollup& rollup, Sources& sources, const PieceJob& job,
                const BuildContext& context) {
  if (!std::ranges::all_of(job.parts, [&](const PiecePtr& part) {
        return rollup.CheckIntact(part, context.task);
      })) {
    return;
  }
  context.folder.CheckSpareBytes();
  context.folder.Save(rollup);
  const RollupDefinition& definition = rollup.definition();
  const TableLayout layout = sources.LayoutOfRows(definition);
  PieceInputs inputs{.segment_id = job.segment->id(),
                     .blocks = job.blocks,
                     .fact_count = CountLiveRows(*job.segment, job.blocks),
                     .file_digest = DigestOfFile(*job.segment),
                     .layout_digest = sources.layout_digest};
  SegmentFilePtr rows = job.parts.empty()
                            ? ComputeFromFacts(definition, sources, layout, job, context, inputs)
                            : MergeParts(definition, layout, job, context, inputs);
  inputs.key_prefixes = NameKeys(sources, layout, rows.get(), context);
  const auto piece = std::make_shared<Piece>(std::move(inputs), std::move(rows), sources,
                                             *job.segment, context.task);
  context.folder.CheckSpareBytes();
  context.folder.Save(rollup, *piece);
  rollup.Add(piece, StoredRollup::Origin::kBuilt);
}

}  // namespace orrery::rollup_storage
