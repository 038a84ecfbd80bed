#include "storage/state/load_history.h"

#include <array>

namespace orrery {
namespace {

constexpr std::size_t kMaxLoadRecords = 10'000;
/// In their order in the file.
constexpr std::array kStoredCounts = {&RowCounts::inserted,  &RowCounts::updated,
                                      &RowCounts::unchanged, &RowCounts::kept,
                                      &RowCounts::versions,  &RowCounts::deleted};

}  // namespace

FilePrefix HistoryEntry::AppendTo(const FilePrefix& log, DataFolder& folder) const {
  FrameWriter frame;
  frame.AddNumber(commit_number);
  frame.AddNumber(committed_at);
  frame.AddBytes(batch_id);
  for (const TableReport& table : tables) {
    frame.AddBytes(table.table_name);
    for (const auto count : kStoredCounts) {
      frame.AddNumber(table.rows.*count);
    }
  }
  LogWriter writer(log, FileKind::kLoads, folder);
  writer.Append(frame);
  return writer.Finish();
}

void LoadHistory::Replay(const FilePrefix& log) {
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
    Add(entry);
  });
}

void LoadHistory::Add(const HistoryEntry& entry) {
  const std::lock_guard lock(mutex_);
  if (!entry.batch_id.empty()) {
    batch_ids_.insert(entry.batch_id);
  }
  for (const TableReport& table : entry.tables) {
    records_.push_back(
        {entry.commit_number, entry.committed_at, entry.batch_id, table.table_name, table.rows});
    if (records_.size() > kMaxLoadRecords) {
      records_.pop_front();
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
