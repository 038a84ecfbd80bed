#include "storage/database.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "proto/types/backup_marker.h"
#include "proto/types/error.h"
#include "runtime/periodic_task.h"
#include "storage/maintenance/check.h"
#include "storage/maintenance/maintainer.h"
#include "storage/maintenance/scrub.h"
#include "storage/replication/replication.h"
#include "storage/state/committer.h"
#include "storage/state/manifest.h"
#include "storage/write/stored_transaction.h"

namespace orrery {
namespace {

/// The first release marked no backup, but gave each file this ending until all were copied.
void RefuseUnfinishedBackup(FileSystem& files) {
  const std::vector<std::string> names = files.List();
  const bool has_manifest = std::ranges::count(names, kManifestName) > 0;
  if (std::ranges::any_of(names, [&](const std::string& name) {
        return has_manifest ? name == kUnfinishedBackupMarker : name.ends_with(".partial");
      })) {
    Fail(ErrorCode::kDataLoss,
         "{} is an unfinished backup, and cannot be opened. Use another backup, or take it again.",
         files.location());
  }
}

class StoredDatabase final : public Database {
 public:
  explicit StoredDatabase(DatabaseOptions options)
      : committer_(std::move(options), [this](auto changed) { maintainer_.Notice(changed); }),
        maintainer_(committer_),
        replication_(std::make_unique<Replication>(committer_)) {
    // Soon, in case the server never runs for a whole interval.
    constexpr std::chrono::seconds kLatestFirstScrub = std::chrono::hours(1);
    if (const auto interval = committer_.options().scrub_interval; interval.count() > 0) {
      scrubber_.emplace(
          std::min(interval, kLatestFirstScrub), interval,
          [this](const Cancellation& cancellation) { Scrub(committer_, cancellation); });
    }
  }

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const override {
    return committer_.state();
  }

  std::unique_ptr<Transaction> Begin(WriterKind kind, const Cancellation& cancellation) override {
    return BeginTransaction(committer_, kind, cancellation,
                            std::bind_front(&Maintainer::KeepUp, &maintainer_));
  }

  std::vector<std::string> Compact(std::optional<TableId> table,
                                   const Cancellation& cancellation) override {
    committer_.RequirePrimary();
    return maintainer_.Compact(table, cancellation);
  }

  CheckReport Check(const Cancellation& cancellation) override {
    return CheckState(*committer_.state(), committer_.folder().files(),
                      committer_.Context(cancellation).task);
  }

  [[nodiscard]] Replication& replication() const override { return *replication_; }

  [[nodiscard]] std::vector<LoadRecord> loads() const override {
    return committer_.history().records();
  }

 private:
  Committer committer_;
  Maintainer maintainer_;
  std::unique_ptr<Replication> replication_;
  std::optional<PeriodicTask> scrubber_;
};

}  // namespace

std::unique_ptr<Database> Database::Open(DatabaseOptions options) {
  RefuseUnfinishedBackup(*options.files);
  options.background_maintenance = options.background_maintenance && options.primary.empty();
  return std::make_unique<StoredDatabase>(std::move(options));
}

}  // namespace orrery
