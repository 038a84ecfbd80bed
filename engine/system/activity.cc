#include "engine/system/activity.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

#include "proto/types/error.h"

namespace orrery {
namespace {

constexpr std::size_t kMaxTextBytes = 4096;

}  // namespace

Activity::Activity(ActivityList& list, Session session, std::string_view kind,
                   Cancellation::Clock::time_point deadline)
    : list_(list),
      session_(std::move(session)),
      kind_(kind),
      started_(absl::Now()),
      cancellation_(deadline),
      reading_memory_(list.memory_.readers, {}),
      writing_memory_(list.memory_.writers, {}) {
  const MutexLock lock(list_.mutex_);
  id_ = ++list_.last_id_;
  list_.activities_.emplace(id_, this);
}

Activity::~Activity() {
  const MutexLock lock(list_.mutex_);
  list_.activities_.erase(id_);
}

void Activity::SetText(std::string_view text) {
  std::size_t size = std::min(text.size(), kMaxTextBytes);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) {
    --size;  // Never cut a character in two.
  }
  const MutexLock lock(text_mutex_);
  text_ = text.substr(0, size);
}

std::string Activity::text() const {
  const MutexLock lock(text_mutex_);
  return text_;
}

void ActivityList::ForEach(const Caller& caller,
                           const std::function<void(const Activity&)>& visit) const {
  const MutexLock lock(mutex_);
  for (const auto& [id, activity] : activities_) {
    if (caller.Oversees(activity->caller())) {
      visit(*activity);
    }
  }
}

bool ActivityList::AnyWrites() const {
  const MutexLock lock(mutex_);
  return std::ranges::any_of(activities_,
                             [](const auto& entry) { return entry.second->writes.load(); });
}

void ActivityList::Cancel(std::uint64_t id, const Caller& caller) {
  const MutexLock lock(mutex_);
  const auto found = activities_.find(id);
  if (found == activities_.end() || !caller.Oversees(found->second->caller())) {
    Fail(ErrorCode::kNotFound, "system.queries has no query {}. It may have finished.", id);
  }
  found->second->cancellation().Cancel();
}

}  // namespace orrery
