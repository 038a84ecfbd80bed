#include "storage/state/load_history.h"

#include <algorithm>
#include <array>

namespace orrery {
namespace {

constexpr std::size_t kMaxLoadRecords = 10'000;
constexpr std::size_t kHarmlessForgottenRecords = 1000;
/// In their order in the file.
constexpr std::array kStoredCounts = {&RowCounts::inserted,  &RowCounts::updated,
                                      &RowCounts::unchanged, &RowCounts::kept,
                                      &RowCounts::versions,  &RowCounts::deleted};

FrameWriter FrameOf(const HistoryEntry& entry) {
  FrameWriter frame;
  frame.AddNumber(entry.commit_number);
  frame.AddNumber(entry.committed_at);
  frame.AddBytes(entry.batch_id);
  for (const TableReport& table : entry.tables) {
    frame.AddBytes(table.table_name);
    for (const auto count : kStoredCounts) {
      frame.AddNumber(table.rows.*count);
    }
  }
  return frame;
}

}  // namespace

bool LoadHistory::NeedsNewLog() const {
  return forgotten_in_log_ > std::max(kHarmlessForgottenRecords, batch_ids_.size());
}

FilePrefix LoadHistory::Record(const HistoryEntry& entry, const FilePrefix& log,
                               DataFolder& folder) const {
  // No lock, so that readers never wait for the disk: only this caller changes the history.
  const bool starts_anew = NeedsNewLog();
  LogWriter writer(starts_anew ? FilePrefix{} : log, FileKind::kLoads, folder);
  if (starts_anew) {
    for (const std::string& batch_id : batch_ids_) {
      writer.Append(FrameOf({.batch_id = batch_id}));
    }
    for (const auto& [commit_number, committed_at, batch_id, table_name, rows] : records_) {
      writer.Append(FrameOf({commit_number, committed_at, batch_id, {{table_name, rows}}}));
    }
  }
  writer.Append(FrameOf(entry));
  return writer.Finish();
}

void LoadHistory::Replay(const FilePrefix& log) {
  const std::lock_guard lock(mutex_);
  ReadLog(log, [&](FrameReader& frame) {
    HistoryEntry entry{frame.TakeNumber(), static_cast<std::int64_t>(frame.TakeNumber()),
                       std::string(frame.TakeBytes())};
    while (!frame.at_end()) {
      TableReport& table = entry.tables.emplace_back();
      table.table_name = frame.TakeBytes();
      for (const auto count : kStoredCounts) {
        table.rows.*count = frame.TakeNumber();
      }
    }
    Remember(entry);
  });
}

void LoadHistory::Add(const HistoryEntry& entry) {
  const std::lock_guard lock(mutex_);
  if (NeedsNewLog()) {
    forgotten_in_log_ = 0;
  }
  Remember(entry);
}

void LoadHistory::Remember(const HistoryEntry& entry) {
  if (!entry.batch_id.empty()) {
    batch_ids_.insert(entry.batch_id);
  }
  for (const TableReport& table : entry.tables) {
    records_.push_back(
        {entry.commit_number, entry.committed_at, entry.batch_id, table.table_name, table.rows});
    if (records_.size() > kMaxLoadRecords) {
      records_.pop_front();
      ++forgotten_in_log_;
    }
  }
}

bool LoadHistory::HasBatch(const std::string& batch_id) const {
  const std::lock_guard lock(mutex_);
  return batch_ids_.contains(batch_id);
}

std::vector<LoadRecord> LoadHistory::records() const {
  const std::lock_guard lock(mutex_);
  return {records_.begin(), records_.end()};
}

}  // namespace orrery
