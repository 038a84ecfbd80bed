#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "runtime/cancellation.h"
#include "storage/catalog/table_definition.h"

namespace orrery {

/// Makes statements that change a table by what they read of it take turns, so that none undoes
/// another's change. Queries and loads take no lock.
///
/// Thread safety: safe.
class TableLocks {
 public:
  class Lock {
   public:
    /// Waits for its turn. Throws: as `cancellation` does.
    Lock(TableLocks& locks, TableId table, const Cancellation& cancellation);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

    [[nodiscard]] TableId table() const { return table_; }

   private:
    TableLocks& locks_;
    TableId table_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  std::set<TableId> held_;  ///< Guarded by `mutex_`.
};

}  // namespace orrery
