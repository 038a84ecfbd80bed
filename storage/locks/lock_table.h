#pragma once

#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>
#include "runtime/cancellation.h"
#include "runtime/mutex.h"
#include "storage/locks/footprint.h"
#include "storage/locks/writer_kind.h"

namespace orrery {

/// Grants footprints, each whole or not at all, in order of arrival. Queries take no lock.
///
/// Thread safety: safe.
class LockTable {
 public:
  /// One transaction's locks, which it keeps until it ends.
  ///
  /// Thread safety: one thread at a time.
  class Holder {
   public:
    Holder(LockTable& table, WriterKind kind) : table_(table), kind_(kind) {}
    Holder(const Holder&) = delete;
    Holder& operator=(const Holder&) = delete;
    ~Holder() { Release(); }

    /// Throws: as `cancellation` does, and kConflict for a deadlock, or if maintenance meets a
    /// transaction that waits for its client.
    void Acquire(const Footprint& wanted, const Cancellation& cancellation);
    /// A load waits for its client no more.
    void NoteInputEnded();
    void Release();

   private:
    friend class LockTable;

    LockTable& table_;
    const WriterKind kind_;
    /// The table's mutex guards changes to the rest, and other threads' reads.
    Footprint held_;
    Footprint wanted_;
    bool waits_for_client_ = kind_ == WriterKind::kLoad || kind_ == WriterKind::kExplicit;
    /// Those ahead in the queue are waiting for it.
    bool skips_queue_ = false;
    Condition granted_;
  };

 private:
  enum class Waits : std::uint8_t { kForHolders, kInQueueToo };

  void Grant() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  [[nodiscard]] std::vector<const Holder*> Blockers(const Holder& waiter, Waits waits) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  /// Whether it is maintenance that is held up for as long as some client pleases.
  [[nodiscard]] bool MustGiveWay(const Holder& waiter) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  [[nodiscard]] bool WaitsForItself(const Holder& waiter, Waits waits) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ResolveDeadlock(Holder& waiter) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  std::map<QualifiedName, std::set<const Holder*>> holders_ ABSL_GUARDED_BY(mutex_);
  std::list<Holder*> queue_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery
