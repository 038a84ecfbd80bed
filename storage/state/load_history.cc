#include "storage/state/load_history.h"

#include <algorithm>
#include <array>
#include <limits>
#include <set>
#include <string>
#include <utility>

namespace orrery {
namespace {

constexpr std::size_t kMaxLoadRecords = 10'000;
constexpr std::size_t kHarmlessForgottenItems = 1000;
constexpr std::uint64_t kSharedList = 0;
/// In their order in the file.
constexpr std::array kStoredCounts = {&RowCounts::inserted,  &RowCounts::updated,
                                      &RowCounts::unchanged, &RowCounts::kept,
                                      &RowCounts::versions,  &RowCounts::deleted};

std::uint64_t IdOfLog(const FilePrefix& log) { return log.file ? log.file->id() : 0; }

FrameWriter FrameOf(const HistoryEntry& entry, std::uint64_t shared_below) {
  FrameWriter frame;
  frame.AddNumber(shared_below);
  frame.AddNumber(entry.records.size());
  for (const LoadRecord& record : entry.records) {
    frame.AddNumber(record.commit_number);
    frame.AddNumber(record.committed_at);
    frame.AddBytes(record.batch_id);
    frame.AddBytes(record.table_name.schema);
    frame.AddBytes(record.table_name.name);
    for (const auto count : kStoredCounts) {
      frame.AddNumber(record.rows.*count);
    }
  }
  for (const auto& [list, ids] : entry.batches) {
    frame.AddNumber(list);
    frame.AddNumber(ids.size());
    for (const auto [low, high] : ids) {
      frame.AddNumber(low);
      frame.AddNumber(high);
    }
  }
  return frame;
}

LoadRecord TakeCommit(FrameReader& frame) {
  return {frame.TakeNumber(), static_cast<std::int64_t>(frame.TakeNumber()),
          std::string(frame.TakeBytes())};
}

LoadRecord TakeTable(FrameReader& frame, LoadRecord record) {
  record.table_name.schema = frame.version() == 1 ? kDefaultSchema : frame.TakeBytes();
  record.table_name.name = frame.TakeBytes();
  for (const auto count : kStoredCounts) {
    record.rows.*count = frame.TakeNumber();
  }
  return record;
}

HistoryEntry TakeEntry(FrameReader& frame) {
  HistoryEntry entry;
  for (std::uint64_t count = frame.TakeNumber(); count > 0; --count) {
    entry.records.push_back(TakeTable(frame, TakeCommit(frame)));
  }
  while (!frame.at_end()) {
    std::vector<BatchDigest>& ids = entry.batches[frame.TakeNumber()];
    for (std::uint64_t count = frame.TakeNumber(); count > 0; --count) {
      ids.push_back({frame.TakeNumber(), frame.TakeNumber()});
    }
  }
  return entry;
}

/// Format 1 names tables as they were called at the time, and its oldest ids name none.
HistoryEntry TakeEntryOfFormat1(FrameReader& frame, const DatabaseState& state) {
  HistoryEntry entry;
  const LoadRecord commit = TakeCommit(frame);
  while (!frame.at_end()) {
    entry.records.push_back(TakeTable(frame, commit));
  }
  if (commit.batch_id.empty()) {
    return entry;
  }
  for (const LoadRecord& record : entry.records) {
    const Table* table = state.FindTable(record.table_name);
    entry.batches[table != nullptr ? NumberOf(table->definition().id) : kSharedList] = {
        DigestOfBatchId(commit.batch_id)};
  }
  if (entry.records.empty()) {
    entry.batches[kSharedList] = {DigestOfBatchId(commit.batch_id)};
  }
  return entry;
}

}  // namespace

LoadHistory::LoadHistory(std::size_t ids_per_table, MemoryBudget& memory)
    : ids_per_table_(ids_per_table), reservation_(memory, "Remembering batch ids") {}

FilePrefix LoadHistory::Record(const HistoryEntry& entry, const FilePrefix& log, Tidying tidying,
                               DataFolder& folder) {
  bool starts_anew = log.IsLost();
  std::vector<FrameWriter> frames;
  {
    const MutexLock lock(mutex_);
    std::size_t id_count = id_count_;
    for (const auto& [list, ids] : entry.batches) {
      id_count += ids.size();
    }
    reservation_.Resize(id_count * BatchIds::kBytesEach);
    starts_anew |= log_is_of_format_1_ ||
                   (tidying != Tidying::kLater &&
                    forgotten_in_log_ > std::max(kHarmlessForgottenItems, id_count_ / 16));
    if (starts_anew) {
      frames.push_back(FrameOf({.records = {records_.begin(), records_.end()}}, shared_below_));
      for (const auto& [list, ids] : lists_) {
        frames.push_back(FrameOf(
            {.batches = {{list, {ids.in_order().begin(), ids.in_order().end()}}}}, shared_below_));
      }
    }
    if (starts_anew || !entry.empty()) {
      frames.push_back(FrameOf(entry, shared_below_));
    }
  }
  if (frames.empty()) {
    return log;
  }
  LogWriter writer(starts_anew ? FilePrefix() : log, FileKind::kLoads, folder);
  for (const FrameWriter& frame : frames) {
    writer.Append(frame);
  }
  return writer.Finish();
}

void LoadHistory::Replay(const DatabaseState& state) {
  std::set<std::uint64_t> live_lists = {kSharedList};
  for (const auto& [id, table] : state.stored_tables()) {
    live_lists.insert(table->state().batch_list);
  }
  const MutexLock lock(mutex_);
  const FilePrefix& log = state.load_log;
  if (std::exchange(log_id_, IdOfLog(log)) != IdOfLog(log) || log.bytes < replayed_bytes_) {
    lists_.clear();
    records_.clear();
    id_count_ = replayed_bytes_ = 0;
  }
  ReadLog({log, replayed_bytes_}, [&](FrameReader& frame) {
    mutex_.AssertHeld();
    log_is_of_format_1_ = frame.version() == 1;
    shared_below_ = log_is_of_format_1_ ? *live_lists.rbegin() + 1 : frame.TakeNumber();
    HistoryEntry entry = log_is_of_format_1_ ? TakeEntryOfFormat1(frame, state) : TakeEntry(frame);
    forgotten_in_log_ += std::erase_if(
        entry.batches, [&](const auto& list) { return !live_lists.contains(list.first); });
    Remember(entry);
  });
  replayed_bytes_ = log.bytes;
  reservation_.Resize(id_count_ * BatchIds::kBytesEach);
}

void LoadHistory::Add(const HistoryEntry& entry, const FilePrefix& log) {
  const MutexLock lock(mutex_);
  if (std::exchange(log_id_, IdOfLog(log)) != IdOfLog(log)) {
    forgotten_in_log_ = 0;
    log_is_of_format_1_ = false;
  }
  Remember(entry);
}

void LoadHistory::Remember(const HistoryEntry& entry) {
  for (const auto& [list, added] : entry.batches) {
    BatchIds& ids = lists_[list];
    const std::size_t before = ids.size();
    for (const BatchDigest& id : added) {
      ids.Add(id, list == kSharedList ? std::numeric_limits<std::size_t>::max() : ids_per_table_);
    }
    id_count_ += ids.size() - before;
    forgotten_in_log_ += before + added.size() - ids.size();
  }
  for (const LoadRecord& record : entry.records) {
    records_.push_back(record);
    if (records_.size() > kMaxLoadRecords) {
      records_.pop_front();
      ++forgotten_in_log_;
    }
  }
}

void LoadHistory::ForgetList(std::uint64_t batch_list) {
  const MutexLock lock(mutex_);
  if (const auto list = lists_.extract(batch_list)) {
    id_count_ -= list.mapped().size();
    forgotten_in_log_ += list.mapped().size();
    reservation_.Resize(id_count_ * BatchIds::kBytesEach);
  }
}

bool LoadHistory::HasBatch(std::uint64_t batch_list, std::string_view batch_id) const {
  const BatchDigest id = DigestOfBatchId(batch_id);
  const MutexLock lock(mutex_);
  for (const std::uint64_t list :
       {batch_list, batch_list < shared_below_ ? kSharedList : batch_list}) {
    if (const auto ids = lists_.find(list); ids != lists_.end() && ids->second.Has(id)) {
      return true;
    }
  }
  return false;
}

std::vector<LoadRecord> LoadHistory::records() const {
  const MutexLock lock(mutex_);
  return {records_.begin(), records_.end()};
}

}  // namespace orrery
