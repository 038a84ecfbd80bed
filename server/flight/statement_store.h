#pragma once

#include <chrono>
#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "proto/types/value.h"
#include "runtime/mutex.h"

namespace orrery {
struct Result;
}

namespace orrery::shard {
struct PinnedQuery;
}

namespace orrery::flight {

using ParameterSets = std::vector<std::vector<Value>>;

[[nodiscard]] std::size_t ByteSize(const Value& parameter);

/// A statement that waits between RPCs. It is kept as text, whose size is known.
struct StoredStatement {
  std::string sql;
  ParameterSets parameters;
  /// As its command named it, or empty.
  std::string transaction_id;
  /// For a query on shards.
  std::shared_ptr<const shard::PinnedQuery> pinned;
  /// For a statement that has run, and whose RETURNING has yet to be fetched.
  std::shared_ptr<Result> result;
};

/// Keeps statements under random handles, each for the caller that stored it. A statement expires
/// when it has gone unused for too long, or is its caller's least recently used past a limit.
///
/// Thread safety: safe.
class StatementStore {
 public:
  using Clock = std::chrono::steady_clock;

  struct Limits {
    Clock::duration idle_time;
    std::size_t statements_per_caller = 4096;
    std::size_t bytes_per_caller = std::size_t{128} << 20;
  };

  /// `noun` says in errors what a handle is, such as "ticket".
  StatementStore(std::string noun, Limits limits) : noun_(std::move(noun)), limits_(limits) {}

  /// Returns the handle.
  [[nodiscard]] std::string Add(const std::string& caller, StoredStatement statement,
                                Clock::time_point now = Clock::now());

  /// The same under a handle that the caller chose. It replaces any statement that has it.
  void Put(const std::string& caller, const std::string& handle, StoredStatement statement,
           Clock::time_point now = Clock::now());

  /// Throws: kNotFound, alike for a handle that is unknown, expired or another caller's.
  [[nodiscard]] std::shared_ptr<const StoredStatement> Find(const std::string& caller,
                                                            const std::string& handle,
                                                            Clock::time_point now = Clock::now());

  /// Replaces the statement's parameters. Throws: as `Find`.
  void Bind(const std::string& caller, const std::string& handle, ParameterSets parameters);

  /// False if the caller has no such statement.
  bool Remove(const std::string& caller, const std::string& handle);

  /// Drops what has expired, as `Add` and `Find` also do.
  void Sweep();

 private:
  struct Entry {
    std::string handle;
    std::shared_ptr<const StoredStatement> statement;
    std::size_t bytes = 0;
    Clock::time_point last_used;
  };

  /// One caller's statements, least recently used first.
  struct Shelf {
    std::list<Entry> entries;
    std::unordered_map<std::string, std::list<Entry>::iterator> by_handle;
    std::size_t bytes = 0;

    void Erase(const std::string& handle);
  };

  void DropExpired(Clock::time_point now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string noun_;
  const Limits limits_;
  Mutex mutex_;
  std::map<std::string, Shelf> shelves_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::flight
