#include "storage/maintenance/check.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <iterator>
#include "proto/types/error.h"
#include "storage/files/frames.h"
#include "storage/paths/path_check.h"
#include "storage/rows/stored_rows.h"
#include "storage/segment/code_statistics.h"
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

/// Scans size their arrays by the statistics, so each must be exactly its block's.
void CheckColumnBlock(const DatabaseState& state, const StoredSegment& segment, std::size_t block,
                      std::size_t column) {
  const BlockEntry* entry = segment.entry(block, column);
  const TableLayout& layout = *segment.layout();
  if (entry == nullptr && layout.OrdinalsIn(column) == nullptr) {
    return;  // It was added later.
  }
  const auto expect = [&](bool holds, std::string_view symptom) {
    if (!holds) {
      FailBlock(
          segment, block,
          fmt::format("has {} in column \"{}\"", symptom, layout.definition.columns[column].name));
    }
  };
  expect(entry != nullptr && (entry->bytes > 0 || layout.IsInParentKey(column)), "no values");

  const Column stored = segment.ReadStored(block, column);
  expect(stored.size() == segment.row_count(block), "the wrong number of rows");
  BlockStatistics statistics;
  if (IsCoded(stored)) {
    const auto& keys = layout.key_stores[column];
    const std::uint64_t code_count = keys ? state.key_logs.Get(keys->id()).logged.size : 0;
    expect(std::ranges::all_of(stored.values<std::int64_t>(),
                               [&](std::uint64_t code) { return code < code_count; }),
           "a code that stands for no key");
    statistics = StatisticsOfCodes(layout, column, CodesOf(stored));
  } else {
    expect(!layout.key_stores[column] || layout.HasDictionary(column), "values in place of codes");
    statistics = BlockStatistics::Of(stored);
    expect(entry->bytes == 0 || segment.Read(block, column).CountPossible(stored) ==
                                    statistics.row_count - statistics.null_count,
           "a filter that rules out its own values");
  }
  expect(statistics == entry->statistics, "the wrong statistics");
}

void CheckParents(const StoredSegment& segment, std::size_t block) {
  ParentRuns runs;
  segment.ReadParentRuns(block, runs);
  const StoredSegment& parent = *segment.parent();
  const std::size_t parent_block = segment.parent_block(block);
  if (parent_block >= parent.block_count() || runs.ends.size() != runs.parent_rows.size() ||
      !std::ranges::is_sorted(runs.ends) || !std::ranges::is_sorted(runs.parent_rows) ||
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
    std::vector<std::string>& found = by_block[block];
    if (segment.parent() != nullptr) {
      NoteDamage(found, [&] { CheckParents(segment, block); });
    }
    const bool can_read_parent = problems.empty() && found.empty();
    for (std::size_t column = 0; column < segment.layout()->column_count(); ++column) {
      if (can_read_parent || !segment.layout()->IsInParentKey(column)) {
        NoteDamage(found, [&] { CheckColumnBlock(state, segment, block, column); });
      }
    }
  });
  for (const std::vector<std::string>& found : by_block) {
    problems.insert(problems.end(), found.begin(), found.end());
  }
  const bool are_blocks_sound = std::ranges::all_of(by_block, &std::vector<std::string>::empty);
  for (std::size_t column = 0; column < segment.layout()->column_count(); ++column) {
    if (are_blocks_sound && segment.layout()->type(column).is_json()) {
      NoteDamage(problems, [&] { CheckStoredPaths(segment, column, context); });
    }
  }
}

}  // namespace

std::vector<std::string> MarkDamagedLogs(const DatabaseState& state,
                                         const Cancellation& cancellation) {
  std::vector<std::string> problems;
  for (const FilePrefix& prefix : state.Files()) {
    if (prefix.file->kind() == FileKind::kSegment) {
      continue;
    }
    const std::size_t earlier_problems = problems.size();
    NoteDamage(problems, [&] { ReadLog(prefix, [&](FrameReader&) { cancellation.Check(); }); });
    if (problems.size() > earlier_problems) {
      prefix.file->MarkDamaged();
      problems.back() += kRemedyForALog;
    }
  }
  return problems;
}

CheckReport CheckState(const DatabaseState& state, FileSystem& files, const TaskContext& context) {
  CheckReport report{.file_count = 1};
  NoteDamage(report.problems, [&] {
    const auto manifest = files.Map(kManifestName);
    OpenManifest(manifest->bytes(), ManifestPath(files));
    report.byte_count += manifest->bytes().size();
  });

  // Mapped again, since the file in use may have been replaced or removed.
  std::map<std::uint64_t, SegmentPtr> fresh;
  for (const auto& [id, table] : state.stored_tables()) {
    for (SegmentState segment : table->state().segments) {
      const SegmentFilePtr in_use = segment.file;
      const SegmentSummary summary = in_use->summary();
      segment.file = std::make_shared<SegmentFile>(summary, SegmentFile::OnDamage::kDefer);
      const SegmentPtr view = std::make_shared<StoredSegment>(
          table->layout(), segment, summary.parent_id != 0 ? fresh.at(summary.parent_id) : nullptr);
      fresh.emplace(view->id(), view);
      const std::size_t earlier_problems = report.problems.size();
      NoteDamage(report.problems, [&] {
        CheckSegment(state, *view, context, report.problems);
        segment.file->CheckIntact();
      });
      if (report.problems.size() > earlier_problems) {
        in_use->Reverify();
      }
      if (segment.file->has_shown_damage()) {
        in_use->NoteDamage();
      }
    }
  }
  for (const FilePrefix& prefix : state.Files()) {
    ++report.file_count;
    report.byte_count += prefix.bytes;
  }
  std::ranges::move(MarkDamagedLogs(state, context.cancellation),
                    std::back_inserter(report.problems));
  if (const std::size_t count = report.problems.size(); count > kMaxProblems) {
    report.problems.resize(kMaxProblems);
    report.problems.push_back(fmt::format("There are {} more problems.", count - kMaxProblems));
  }
  return report;
}

}  // namespace orrery
