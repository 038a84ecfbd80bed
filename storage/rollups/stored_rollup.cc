#include "storage/rollups/stored_rollup.h"

#include <algorithm>
#include <utility>

#include "proto/types/error.h"
#include "storage/rollups/table_views.h"

namespace orrery::rollup_storage {
namespace {

/// Joins neighbours.
void AppendRange(std::vector<BlockRange>& ranges, BlockRange range) {
  if (!ranges.empty() && ranges.back().end == range.first) {
    ranges.back().end = range.end;
  } else if (range.size() > 0) {
    ranges.push_back(range);
  }
}

}  // namespace

StoredRollup::StoredRollup(std::uint64_t id, RollupDefinition definition,
                           std::uint64_t types_digest, SharedByRollups& shared)
    : id_(id), definition_(std::move(definition)), types_digest_(types_digest), shared_(shared) {}

RollupStatus StoredRollup::status() const {
  const MutexLock lock(mutex_);
  return {views_,        piece_count_, piece_bytes_ + record_.bytes,
          pieces_built_, use_count_,   last_used_};
}

void StoredRollup::NoteUse() {
  ++use_count_;
  last_used_ = shared_.clock();
}

std::optional<Sources> StoredRollup::SourcesIn(const Snapshot& snapshot, std::int64_t now) const {
  std::optional<Sources> sources = Sources::Find(definition_, snapshot, now);
  if (sources && sources->types_digest != types_digest_) {
    sources.reset();
  }
  return sources;
}

Coverage StoredRollup::Cover(std::span<const Table* const> tables, std::int64_t now,
                             const TaskContext& context) {
  std::optional<Sources> sources = Sources::Find(definition_, tables, now);
  if (!sources || sources->types_digest != types_digest_) {
    return {};
  }
  Coverage coverage = TryPieces(
      *sources, [&](const PiecePtr& piece) { return VerifiedRows(piece, context); }, context);
  if (!coverage.rows || coverage.uncovered->row_count() > 0) {
    ++miss_count_;
  }
  return coverage;
}

Coverage StoredRollup::Survey(Sources& sources, const TaskContext& context) {
  return TryPieces(sources, &Piece::rows, context);
}

Coverage StoredRollup::TryPieces(Sources& sources, const RowsOf& rows_of,
                                 const TaskContext& context) {
  try {
    return ChoosePieces(sources, rows_of, context);
  } catch (const Error& error) {
    // The scan may need less memory, and meets any damage of the tables itself.
    if (error.code() != ErrorCode::kResourceExhausted && error.code() != ErrorCode::kDataLoss) {
      throw;
    }
    return {};
  }
}

Coverage StoredRollup::ChoosePieces(Sources& sources, const RowsOf& rows_of,
                                    const TaskContext& context) {
  const std::shared_ptr<const PieceLists> lists = pieces();
  const auto covered = std::make_shared<SomeBlocks>(sources.facts());
  const auto uncovered = std::make_shared<SomeBlocks>(sources.facts());
  std::vector<SegmentFilePtr> files;
  const auto take = [&](const PiecePtr& piece) {
    if (!piece->rows()) {
      return true;
    }
    SegmentFilePtr rows = rows_of(piece);
    if (!rows) {
      return false;
    }
    files.push_back(std::move(rows));
    return true;
  };
  std::vector<BlockRange> inside;
  std::vector<BlockRange> outside;
  for (const SegmentPtr& segment : sources.facts().stored_segments()) {
    inside.clear();
    outside.clear();
    std::size_t next = 0;
    std::uint64_t fact_count = 0;
    if (const auto list = lists->find(segment->id()); list != lists->end()) {
      for (const PiecePtr& piece : list->second) {
        const BlockRange blocks = piece->inputs().blocks;
        if (blocks.first >= next &&
            piece->IsValid(sources, *segment, shared_.key_digests, context) && take(piece)) {
          AppendRange(outside, {std::exchange(next, blocks.end), blocks.first});
          AppendRange(inside, blocks);
          fact_count += piece->inputs().fact_count;
        }
      }
    }
    AppendRange(outside, {next, segment->block_count()});
    covered->Add(segment, inside, fact_count);
    uncovered->Add(segment, outside, segment->state().live_row_count() - fact_count);
  }
  if (covered->segments().empty()) {
    return {};
  }
  return {std::make_shared<RowsOfPieces>(sources.LayoutOfRows(definition_), std::move(files)),
          covered, uncovered};
}

bool StoredRollup::is_declared() const {
  const MutexLock lock(mutex_);
  return !views_.empty();
}

void StoredRollup::SetViews(std::vector<std::uint64_t> views) {
  const MutexLock lock(mutex_);
  views_ = std::move(views);
}

std::shared_ptr<const PieceLists> StoredRollup::pieces() const {
  const MutexLock lock(mutex_);
  return pieces_;
}

void StoredRollup::Add(const PiecePtr& piece, Origin origin) {
  const MutexLock lock(mutex_);
  if (is_discarded_) {
    piece->Discard();
    return;
  }
  auto lists = std::make_shared<PieceLists>(*pieces_);
  std::vector<PiecePtr>& list = (*lists)[piece->inputs().segment_id];
  list.push_back(piece);
  std::ranges::sort(list, {}, [](const PiecePtr& some) {
    return std::pair(some->inputs().blocks.first, ~some->inputs().blocks.end);
  });
  pieces_ = std::move(lists);
  ++piece_count_;
  piece_bytes_ += piece->disk_bytes();
  pieces_built_ += origin == Origin::kBuilt ? 1 : 0;
}

void StoredRollup::Remove(const std::vector<PiecePtr>& pieces) {
  const MutexLock lock(mutex_);
  auto lists = std::make_shared<PieceLists>(*pieces_);
  for (const PiecePtr& piece : pieces) {
    if (std::erase((*lists)[piece->inputs().segment_id], piece) > 0) {
      piece->Discard();
      --piece_count_;
      piece_bytes_ -= piece->disk_bytes();
    }
  }
  std::erase_if(*lists, [](const auto& entry) { return entry.second.empty(); });
  pieces_ = std::move(lists);
}

void StoredRollup::RemoveStale(Sources& sources, const TaskContext& context) {
  const std::shared_ptr<const PieceLists> lists = pieces();
  std::vector<PiecePtr> stale;
  for (const auto& [segment_id, list] : *lists) {
    const SegmentPtr segment = sources.facts().FindSegment(segment_id);
    for (const PiecePtr& piece : list) {
      try {
        if (segment && piece->IsValid(sources, *segment, shared_.key_digests, context)) {
          continue;
        }
      } catch (const Error&) {
        // What cannot be shown to be valid may hold a deleted value.
        context.cancellation.Check();
      }
      stale.push_back(piece);
    }
  }
  if (!stale.empty()) {
    Remove(stale);
  }
}

bool StoredRollup::CheckIntact(const PiecePtr& piece, const TaskContext& context) {
  try {
    if (piece->rows()) {
      VerifyPieceRows(*piece->rows(), context);
    }
    return true;
  } catch (const Error&) {
    context.cancellation.Check();
    DropDamaged(piece);
    return false;
  }
}

SegmentFilePtr StoredRollup::VerifiedRows(const PiecePtr& piece, const TaskContext& context) {
  try {
    return piece->VerifiedRows(shared_.copies, context);
  } catch (const Error&) {
    context.cancellation.Check();
    DropDamaged(piece);
    return nullptr;
  }
}

void StoredRollup::DropDamaged(const PiecePtr& piece) {
  Remove({piece});
  shared_.needs_attention = true;
  if (shared_.warn) {
    shared_.warn(fmt::format("{} is damaged or missing. Rollup {} will build it again.",
                             piece->rows()->summary().file.file->path(), id_));
  }
}

FilePrefix StoredRollup::record() const {
  const MutexLock lock(mutex_);
  return record_;
}

void StoredRollup::Keep(FilePrefix record) {
  const MutexLock lock(mutex_);
  if (record_.file) {
    record_.file->MarkUnlisted();
  }
  if (!is_discarded_) {
    record.file->MarkListed();
    record_ = std::move(record);
  }
}

void StoredRollup::Discard() {
  const MutexLock lock(mutex_);
  is_discarded_ = true;
  for (const auto& [segment_id, list] : *pieces_) {
    std::ranges::for_each(list, &Piece::Discard);
  }
  if (record_.file) {
    record_.file->MarkUnlisted();
  }
  pieces_ = std::make_shared<PieceLists>();
  record_ = {};
  piece_count_ = piece_bytes_ = 0;
}

bool StoredRollup::is_discarded() const {
  const MutexLock lock(mutex_);
  return is_discarded_;
}

}  // namespace orrery::rollup_storage
