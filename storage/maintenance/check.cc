#include "storage/maintenance/check.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "proto/types/error.h"
#include "storage/files/frames.h"
#include "storage/state/manifest.h"

namespace orrery {
namespace {

constexpr std::size_t kMaxProblems = 1000;

/// Runs `check`, and adds the damage that it meets to `problems`.
void NoteDamage(std::vector<std::string>& problems, const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDataLoss && error.code() != ErrorCode::kIo &&
        error.code() != ErrorCode::kUnsupported) {
      throw;
    }
    problems.emplace_back(error.what());
  }
}

[[noreturn]] void FailBlock(const StoredSegment& segment, std::size_t block,
                            std::string_view symptom) {
  Fail(ErrorCode::kDataLoss, "Table \"{}\" is damaged: block {} in {} {}.",
       segment.layout()->definition.name, block, segment.state().file->summary().file.file->path(),
       symptom);
}

void CheckColumnBlock(const DatabaseState& state, const StoredSegment& segment, std::size_t block,
                      std::size_t column) {
  const BlockEntry* entry = segment.entry(block, column);
  if (entry == nullptr || entry->bytes == 0) {
    return;
  }
  const ColumnBlock stored = segment.Read(block, column);
  const std::string& name = segment.layout()->definition.columns[column].name;
  if (stored.row_count() != segment.row_count(block)) {
    FailBlock(segment, block, fmt::format("has the wrong number of rows in column \"{}\"", name));
  }
  if (stored.is_coded()) {
    std::vector<Code> codes(stored.row_count());
    stored.DecodeCodes(codes);
    const auto& keys = segment.layout()->key_stores[column];
    if (!keys || std::ranges::max(codes) >= state.key_logs.at(keys->id()).size) {
      FailBlock(segment, block,
                fmt::format("has a code in column \"{}\" that stands for no key", name));
    }
  }
}

void CheckParents(const StoredSegment& segment, std::size_t block) {
  ParentRuns runs;
  segment.ReadParentRuns(block, runs);
  const StoredSegment& parent = *segment.parent();
  const std::size_t parent_block = segment.parent_block(block);
  if (parent_block >= parent.block_count() || runs.ends.size() != runs.parent_rows.size() ||
      runs.ends.back() != segment.row_count(block) ||
      runs.parent_rows.back() >= parent.row_count(parent_block)) {
    FailBlock(segment, block, "does not line up with its parent");
  }
  for (std::size_t run = 0, row = 0; run < runs.ends.size(); ++run) {
    for (; row < runs.ends[run]; ++row) {
      if (parent.IsDeleted(parent_block, runs.parent_rows[run]) && !segment.IsDeleted(block, row)) {
        FailBlock(segment, block, "has a row whose parent is deleted");
      }
    }
  }
}

void CheckSegment(const DatabaseState& state, const StoredSegment& segment,
                  const TaskContext& context, std::vector<std::string>& problems) {
  std::vector<std::vector<std::string>> by_block(segment.block_count());
  context.ParallelFor(by_block.size(), [&](std::size_t block, std::size_t) {
    for (std::size_t column = 0; column < segment.layout()->column_count(); ++column) {
      NoteDamage(by_block[block], [&] { CheckColumnBlock(state, segment, block, column); });
    }
    if (segment.parent() != nullptr) {
      NoteDamage(by_block[block], [&] { CheckParents(segment, block); });
    }
  });
  for (const std::vector<std::string>& found : by_block) {
    problems.insert(problems.end(), found.begin(), found.end());
  }
}

}  // namespace

CheckReport CheckState(const DatabaseState& state, FileSystem& files, const TaskContext& context) {
  CheckReport report{.file_count = 1};
  NoteDamage(report.problems, [&] { report.byte_count += VerifyManifest(files); });

  // Mapped again, since a file in use verifies each block only once.
  std::map<std::uint64_t, SegmentPtr> fresh;
  for (const auto& [id, table] : state.stored_tables()) {
    for (SegmentState segment : table->state().segments) {
      const SegmentSummary summary = segment.file->summary();
      segment.file = std::make_shared<SegmentFile>(summary, SegmentFile::OnDamage::kDefer);
      const SegmentPtr view = std::make_shared<StoredSegment>(
          table->layout(), segment, summary.parent_id != 0 ? fresh.at(summary.parent_id) : nullptr);
      fresh.emplace(view->id(), view);
      NoteDamage(report.problems, [&] { CheckSegment(state, *view, context, report.problems); });
    }
  }
  for (const FilePrefix& prefix : state.Files()) {
    ++report.file_count;
    report.byte_count += prefix.bytes;
    if (!fresh.contains(prefix.file->id())) {
      NoteDamage(report.problems,
                 [&] { ReadLog(prefix, [&](FrameReader&) { context.cancellation.Check(); }); });
    }
  }
  if (const std::size_t count = report.problems.size(); count > kMaxProblems) {
    report.problems.resize(kMaxProblems);
    report.problems.push_back(fmt::format("There are {} more problems.", count - kMaxProblems));
  }
  return report;
}

}  // namespace orrery
