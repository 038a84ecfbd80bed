#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/system/session.h"
#include "runtime/periodic_task.h"
#include "storage/database.h"

namespace orrery {

/// The schemas that hold sessions' temporary tables, by their ids. It empties those that are
/// abandoned.
///
/// Thread safety: safe.
class TemporarySchemas {
 public:
  TemporarySchemas(Database& database, std::function<bool(std::string_view connection)> has_closed);

  /// Gives the session the schema that its id names. False if that is gone, or is another's.
  bool Resume(Session& session);
  /// Gives it one, unless it has one. Throws: kUnsupported and kResourceExhausted.
  void Claim(Session& session);
  /// Drops what the session's schema holds, and takes it from the session.
  void Discard(Session& session, const Cancellation& cancellation);
  /// Takes it from the session if it holds nothing, so that a restart costs the session nothing.
  void ReleaseIfEmpty(Session& session);

 private:
  struct Entry {
    std::shared_ptr<const std::string> schema;
    std::string caller;
    std::string last_connection;
    Cancellation::Clock::time_point last_used;
  };

  void Release(Session& session);
  void Empty(const std::string& schema, const Cancellation& cancellation);
  void EmptyAbandoned();

  Database& database_;
  const std::function<bool(std::string_view)> has_closed_;
  Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;
  /// Schemas that are still to be emptied. Only the sweeper uses it.
  std::vector<std::string> abandoned_;
  PeriodicTask sweeper_;
};

void DropAllInTemporarySchema(const std::string& schema, Transaction& transaction);

/// Commits, together with what ON COMMIT asks for the session's temporary tables.
CommitReport CommitInSession(Transaction& transaction, const Session& session);

}  // namespace orrery
