#include "engine/write/table_locks.h"

#include <chrono>

namespace orrery {
namespace {

constexpr std::chrono::milliseconds kCancellationCheckInterval(25);

}  // namespace

TableLocks::Lock::Lock(TableLocks& locks, TableId table, const Cancellation& cancellation)
    : locks_(locks), table_(table) {
  std::unique_lock lock(locks_.mutex_);
  while (!locks_.held_.insert(table).second) {
    locks_.released_.wait_for(lock, kCancellationCheckInterval);
    cancellation.Check();
  }
}

TableLocks::Lock::~Lock() {
  const std::scoped_lock lock(locks_.mutex_);
  locks_.held_.erase(table_);
  locks_.released_.notify_all();
}

}  // namespace orrery
