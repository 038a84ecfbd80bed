#include "storage/maintenance/compactor.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "proto/types/error.h"
#include "storage/maintenance/merge_job.h"
#include "storage/maintenance/merge_policy.h"
#include "storage/sort/segment_merge.h"

namespace orrery {
namespace {

constexpr std::chrono::milliseconds kCancellationPoll{20};
constexpr std::chrono::seconds kRetryPause{10};

/// As many of the newest as one merge has the memory for.
std::vector<SegmentPtr> NewestThatFit(std::vector<SegmentPtr> segments,
                                      const WriteContext& context) {
  std::ranges::reverse(segments);
  segments.resize(MergeFanIn(segments, context));
  std::ranges::reverse(segments);
  return segments;
}

bool HoldsDeadWeight(const StoredSegment& segment) {
  const SegmentFile& file = *segment.state().file;
  std::size_t used_columns = segment.parent() != nullptr ? 2 : 0;
  for (const ColumnDefinition& column : segment.layout()->definition.columns) {
    used_columns += file.FindColumn(column.id) ? 1 : 0;
  }
  return segment.state().deleted || used_columns < file.column_count();
}

}  // namespace

Compactor::Compactor(Committer& committer) : committer_(committer) {
  if (committer.options().background_compaction) {
    thread_ = std::thread([this] { RunInBackground(); });
  }
}

Compactor::~Compactor() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    if (background_) {
      background_->Cancel();
    }
  }
  woken_.notify_all();
  if (thread_.joinable()) {
    thread_.join();
  }
}

void Compactor::Wake() {
  const std::lock_guard lock(mutex_);
  has_work_ = true;
  woken_.notify_all();
}

void Compactor::Compact(std::optional<TableId> table, const Cancellation& cancellation) {
  {
    const std::lock_guard lock(mutex_);
    ++requests_;
    if (background_) {
      background_->Cancel();
    }
  }
  const absl::Cleanup resume_background = [&] {
    const std::lock_guard lock(mutex_);
    --requests_;
    has_work_ = true;
    woken_.notify_all();
  };
  std::unique_lock merging(merging_, std::defer_lock);
  while (!merging.try_lock_until(std::chrono::system_clock::now() + kCancellationPoll)) {
    cancellation.Check();
  }
  const WriteContext context = committer_.Context(cancellation);
  const Catalog catalog = committer_.state()->catalog();
  TableId root = table.value_or(0);
  if (table && catalog.layout(root)->definition.parent_key) {
    root = catalog.layout(root)->parent_id();
  }
  for (const auto& [id, layout] : catalog.tables) {
    if (!table || id == root || layout->parent_id() == root) {
      CompactTable(id, context);
    }
  }
}

void Compactor::CompactTable(TableId id, const WriteContext& context) {
  // Each pass is one merge. The last is one that takes all that its group has, since under a stream
  // of appends, waiting for a single segment would never end.
  std::set<std::uint64_t> finished_groups;
  while (true) {
    const auto state = committer_.state();
    const TablePtr table = state->Find(id);
    auto groups = table ? MergeableGroups(*table) : std::vector<std::vector<SegmentPtr>>();
    const auto parent_of = [](const std::vector<SegmentPtr>& group) {
      return group.front()->state().file->summary().parent_id;
    };
    std::erase_if(groups, [&](const std::vector<SegmentPtr>& group) {
      return finished_groups.contains(parent_of(group)) ||
             (group.size() == 1 && !HoldsDeadWeight(*group.front()));
    });
    if (groups.empty()) {
      return;
    }
    const std::vector<SegmentPtr> sources = NewestThatFit(groups.front(), context);
    if (MergeJob(*state, id, sources, context).Commit(committer_, context) &&
        sources.size() == groups.front().size()) {
      finished_groups.insert(parent_of(sources));
    }
  }
}

void Compactor::RunInBackground() {
  std::unique_lock lock(mutex_);
  while (true) {
    woken_.wait(lock, [&] { return stopping_ || (has_work_ && requests_ == 0); });
    if (stopping_) {
      return;
    }
    has_work_ = false;
    const auto cancellation = background_ = std::make_shared<Cancellation>();
    lock.unlock();
    std::string failure;
    try {
      while (MergeOneTier(*cancellation)) {
      }
    } catch (const Error& error) {
      failure = error.code() == ErrorCode::kCancelled ? "" : error.what();
    } catch (const std::exception& error) {
      failure = error.what();
    }
    if (!failure.empty() && committer_.options().warn) {
      committer_.options().warn("Background compaction failed, and will be tried again: " +
                                failure);
    }
    lock.lock();
    if (!failure.empty()) {
      has_work_ = true;
      woken_.wait_for(lock, kRetryPause, [&] { return stopping_; });
    }
  }
}

bool Compactor::MergeOneTier(const Cancellation& cancellation) {
  const std::lock_guard merging(merging_);
  cancellation.Check();
  const auto state = committer_.state();
  const WriteContext context = committer_.Context(cancellation, Priority::kBackground);
  for (const auto& [id, table] : state->stored_tables()) {
    for (std::vector<SegmentPtr>& group : MergeableGroups(*table)) {
      const auto damaged =
          std::find_if(group.rbegin(), group.rend(),
                       [&](const SegmentPtr& segment) { return damaged_.contains(segment->id()); });
      group.erase(group.begin(), damaged.base());
      const std::vector<SegmentPtr> tier = ChooseTier(group);
      if (tier.empty()) {
        continue;
      }
      try {
        MergeJob(*state, id, NewestThatFit(tier, context), context)
            .Commit(committer_, committer_.Context(cancellation));
      } catch (const Error& error) {
        if (error.code() == ErrorCode::kDataLoss) {
          damaged_.insert(tier.back()->id());
        }
        throw;
      }
      return true;
    }
  }
  return false;
}

}  // namespace orrery
