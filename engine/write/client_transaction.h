#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>
#include "engine/system/activity.h"
#include "storage/database.h"

namespace orrery {

/// What a client has done since BEGIN.
///
/// Thread safety: one thread at a time.
class ClientTransaction {
 public:
  ClientTransaction(Database& database, ActivityList& activities, Caller owner,
                    SettingLayers settings)
      : database_(database),
        activities_(activities),
        owner_(std::move(owner)),
        settings_(std::move(settings)) {}

  [[nodiscard]] const SettingLayers& settings() const { return settings_; }
  /// Throws: if an earlier statement has failed.
  void ChangeSettings(SettingLayers settings);
  /// It does from its first statement on. Until then it costs nobody anything.
  [[nodiscard]] bool holds_snapshot() const { return stored_ != nullptr; }
  /// Through its row in `system.queries`.
  [[nodiscard]] bool is_cancelled() const;
  /// `now()`.
  [[nodiscard]] std::int64_t start_time() const { return start_time_; }

  /// For a statement of the request that has `cancellation`. Throws: if an earlier one has failed.
  [[nodiscard]] Transaction& Resume(const Cancellation& cancellation);
  CommitReport Apply();
  /// Ends a request's use of it.
  void Suspend();
  void NoteFailure() { has_failed_ = true; }

  void Commit(const Session& session, const Cancellation& cancellation);
  void Save(std::string name, const Cancellation& cancellation);
  void Release(const std::string& name);
  void RollBackTo(const std::string& name);

 private:
  struct NamedSavepoint {
    std::string name;
    std::unique_ptr<const Savepoint> savepoint;
    SettingLayers settings;
  };

  void CheckUsable() const;
  [[nodiscard]] std::size_t PositionOf(const std::string& savepoint) const;

  Database& database_;
  ActivityList& activities_;
  const Caller owner_;
  SettingLayers settings_;
  bool has_failed_ = false;
  std::int64_t start_time_ = 0;
  std::unique_ptr<Activity> listing_;
  std::unique_ptr<Transaction> stored_;
  std::vector<NamedSavepoint> savepoints_;
};

}  // namespace orrery
