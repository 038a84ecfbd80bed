#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <chrono>
#include "runtime/spill_quota.h"
#include "runtime/task_context.h"
#include "storage/encoding/block_encoder.h"
#include "storage/files/file_system.h"
#include "storage/table/snapshot.h"
#include "storage/transaction.h"

namespace orrery {

class Replication;

struct DatabaseOptions {
  /// See `OpenLocalFolder`.
  std::shared_ptr<FileSystem> files;
  /// These outlive the database and its snapshots.
  /// Each transaction and compaction works within a child of `memory`.
  MemoryBudget& memory;
  MemoryBudget& resident_memory;
  /// Holds nothing else, since loads stop adding to dictionaries once it has a share of the limit.
  MemoryBudget& dictionary_memory;
  Scheduler& scheduler;
  /// Limits the scratch files of loads. May be null.
  SpillQuota* spill_quota = nullptr;
  /// For new segments. From 1 to `kMaxBlockRows`.
  std::size_t block_rows = kMaxBlockRows;
  bool background_maintenance = true;
  /// How often every file is checked in the background. 0 means never.
  std::chrono::seconds scrub_interval{0};
  /// Held on the disk for the commits that free space.
  std::size_t reserve_bytes = std::size_t{1} << 20;
  /// How many of its latest batch ids each table remembers.
  std::size_t batch_ids_per_table = 100'000;
  /// Hears of trouble that no request is there to report, such as a failed background compaction.
  std::function<void(const std::string&)> warn;
  /// The address of the server that it follows, for messages. A replica commits nothing of its own.
  std::string primary;
};

/// What one commit wrote to one table.
struct LoadRecord {
  std::uint64_t commit_number = 0;
  /// Microseconds since 1970, in UTC.
  std::int64_t committed_at = 0;
  /// Empty if there was none.
  std::string batch_id;
  QualifiedName table_name;
  RowCounts rows;
};

struct CheckReport {
  std::uint64_t file_count = 0;
  std::uint64_t byte_count = 0;
  /// Each names what is damaged. Empty if all is well.
  std::vector<std::string> problems;
};

/// One data folder.
///
/// Thread safety: safe. It outlives its transactions. Call it from outside the scheduler's workers.
class Database {
 public:
  /// An empty folder becomes an empty database.
  /// Throws: kDataLoss, kUnsupported for a newer format, kResourceExhausted.
  [[nodiscard]] static std::unique_ptr<Database> Open(DatabaseOptions options);
  virtual ~Database() = default;

  /// The last commit. Never waits for a writer.
  [[nodiscard]] virtual std::shared_ptr<const Snapshot> snapshot() const = 0;

  /// `cancellation` outlives its first statement.
  [[nodiscard]] virtual std::unique_ptr<Transaction> Begin(WriterKind kind,
                                                           const Cancellation& cancellation) = 0;

  /// Merges each table's segments into one, and removes all traces of deleted rows. No table means
  /// all of them. Returns the names of those that open transactions hold; the background does them.
  virtual std::vector<std::string> Compact(std::optional<TableId> table,
                                           const Cancellation& cancellation) = 0;
  /// Verifies every checksum and reference.
  [[nodiscard]] virtual CheckReport Check(const Cancellation& cancellation) = 0;
  /// For backups and replicas.
  [[nodiscard]] virtual Replication& replication() const = 0;

  /// Oldest first.
  [[nodiscard]] virtual std::vector<LoadRecord> loads() const = 0;
};

}  // namespace orrery
