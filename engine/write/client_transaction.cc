#include "engine/write/client_transaction.h"

#include <absl/time/clock.h>
#include <algorithm>
#include "engine/write/temporary_schemas.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

constexpr std::size_t kMaxSavepoints = 10'000;

}  // namespace

bool ClientTransaction::is_cancelled() const {
  return listing_ && listing_->cancellation().is_cancelled();
}

void ClientTransaction::CheckUsable() const {
  if (has_failed_) {
    Fail(sqlstate::kFailedTransaction,
         "An earlier statement of this transaction has failed. Send ROLLBACK{}.",
         savepoints_.empty() ? "" : ", or ROLLBACK TO a savepoint");
  }
}

void ClientTransaction::ChangeSettings(SettingLayers settings) {
  CheckUsable();
  settings_ = std::move(settings);
}

Transaction& ClientTransaction::Resume(const Cancellation& cancellation) {
  CheckUsable();
  if (stored_) {
    stored_->Resume(cancellation);
    return *stored_;
  }
  listing_ = std::make_unique<Activity>(activities_, Session{owner_}, "Transaction");
  listing_->SetText("BEGIN");
  listing_->state = ActivityState::kWaitingForClient;
  stored_ = database_.Begin(WriterKind::kExplicit, cancellation);
  start_time_ = absl::ToUnixMicros(absl::Now());
  return *stored_;
}

CommitReport ClientTransaction::Apply() {
  CommitReport report = stored_->Apply();
  // A sale dated `now()` must get the price that the transaction has just set.
  if (std::ranges::any_of(report.tables,
                          [](const TableReport& table) { return table.rows.versions > 0; })) {
    start_time_ = absl::ToUnixMicros(absl::Now());
  }
  return report;
}

void ClientTransaction::Suspend() {
  if (has_failed_ && savepoints_.empty()) {
    // Nothing of it can be kept, so others need not wait for its ROLLBACK.
    stored_.reset();
    listing_.reset();
  } else if (stored_) {
    stored_->Resume(listing_->cancellation());
  }
}

void ClientTransaction::Commit(const Session& session, const Cancellation& cancellation) {
  if (has_failed_) {
    Fail(
        ErrorCode::kInvalidArgument,
        "Nothing was committed: a statement of the transaction had failed, so it was rolled back.");
  }
  if (stored_) {
    CommitInSession(Resume(cancellation), session);
  }
}

void ClientTransaction::Save(std::string name, const Cancellation& cancellation) {
  if (savepoints_.size() == kMaxSavepoints) {
    Fail(ErrorCode::kResourceExhausted, "A transaction may hold {} savepoints. RELEASE older ones.",
         kMaxSavepoints);
  }
  savepoints_.push_back({std::move(name), Resume(cancellation).Save(), settings_});
}

std::size_t ClientTransaction::PositionOf(const std::string& savepoint) const {
  const auto found =
      std::ranges::find(savepoints_.rbegin(), savepoints_.rend(), savepoint, &NamedSavepoint::name);
  if (found == savepoints_.rend()) {
    Fail(sqlstate::kUndefinedSavepoint, "There is no savepoint \"{}\".", savepoint);
  }
  return savepoints_.rend() - found - 1;
}

void ClientTransaction::Release(const std::string& name) {
  CheckUsable();
  savepoints_.resize(PositionOf(name));
}

void ClientTransaction::RollBackTo(const std::string& name) {
  savepoints_.resize(PositionOf(name) + 1);
  stored_->RollBackTo(*savepoints_.back().savepoint);
  settings_ = savepoints_.back().settings;
  has_failed_ = false;
}

}  // namespace orrery
