#include "client/cli/follow/follow_command.h"

#include <absl/time/clock.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "client/cli/follow/follow_record.h"
#include "client/cli/follow/reconciliation.h"
#include "client/cli/follow/source_survey.h"
#include "client/cli/follow/streaming.h"
#include "client/cli/import/destinations.h"
#include "client/cli/import/import_run.h"
#include "client/cli/import/remedy.h"
#include "client/cli/terminal/messages.h"
#include "client/sources/counted.h"
#include "client/sources/database/connect.h"

namespace orrery::cli {
namespace {

constexpr absl::Duration kFirstRetryPause = absl::Milliseconds(100);
constexpr absl::Duration kLastRetryPause = absl::Seconds(5);
/// The source's writers are held up for no longer than this, and than they are then left in peace.
constexpr absl::Duration kMaxWriterDelay = absl::Seconds(2);

/// Any moment is a good one to stop, since the position is committed with the rows.
void ExitOnSignals() {
  for (const int number : {SIGINT, SIGTERM}) {
    if (const auto previous = std::signal(number, [](int) { _exit(0); }); previous != SIG_DFL) {
      std::signal(number, previous);
    }
  }
}

void RequirePostgres(const ImportCommand& command) {
  if (!command.url.starts_with("postgres")) {
    Fail(ErrorCode::kUnsupported,
         "Only a postgresql:// URL can be followed. Import any other source at intervals.");
  }
}

class Follower {
 public:
  Follower(const Connection& connection, ImportCommand command)
      : session_(connection), command_(std::move(command)) {}

  [[noreturn]] void Run() {
    while (true) {
      try {
        Step();
      } catch (const StaleTable& table) {
        Say("Copying {} again. {}", record_.targets[table.id].Label(), table.reason);
        ++stale_[table.id];
      } catch (const RemediableError&) {
        Leave();
        throw;
      } catch (const Error& error) {
        if (!MayPass(error.code())) {
          Leave();
          throw;
        }
        slot_.reset();
        SayOnce(fmt::format("Trying again: {}", error.what()));
        absl::SleepFor(pause_);
        pause_ = std::min(2 * pause_, kLastRetryPause);
      }
    }
  }

 private:
  [[nodiscard]] bool MayPass(ErrorCode code) const {
    return has_begun_ &&
           (code == ErrorCode::kUnavailable || code == ErrorCode::kConflict ||
            code == ErrorCode::kCancelled || (code == ErrorCode::kResourceExhausted && has_copy_));
  }

  /// Returns whenever the source must be looked at anew.
  void Step() {
    EndTransaction();
    if (!slot_) {
      ClaimSlot();
    }
    slot_->Vacate();
    record_ = ReadFollowRecord(session_, slot_->name());
    std::optional<sources::Lsn> new_start;
    if (!record_.position || !slot_->Reaches(*record_.position)) {
      new_start = CreateSlot();
    }
    std::optional<SourceSurvey> survey = Survey();
    while (!IsPublished(survey)) {
      survey = Survey();
    }
    survey->RefuseObstacles();

    const WriteContext context{
        session_, *slot_, {.round = command_.round, .zone = session_.connection().zone()}};
    std::vector<FollowedTable> tables =
        Reconcile(context, command_, *survey, stale_, new_start, record_);
    has_copy_ = true;
    stale_.clear();
    command_.full = false;
    // The user agreed to one loss, and not to those of later changes.
    command_.discards.clear();
    pause_ = kFirstRetryPause;
    std::erase_if(said_, [](const std::string& line) { return !line.starts_with("Note"); });
    Say("Following {} of {} from {}.", sources::Counted(tables.size(), "table"),
        survey->database->name(), sources::LsnText(*record_.position));

    const sources::CatalogScope scope = survey->scope;
    survey.reset();
    slot_->Vacate();
    StreamUntilRedefined(context, scope, std::move(tables), record_);
  }

  void EndTransaction() const {
    if (session_.connection().client().in_transaction()) {
      session_.Execute("ROLLBACK");
    }
    session_.Execute("DISCARD TEMP");
  }

  void ClaimSlot() {
    const std::string source = sources::Connect(command_.url)->name();
    std::optional<std::string> name = FindSlotName(session_, source, command_);
    if (!name) {
      const SourceSurvey survey = SourceSurvey::Take(command_, "");
      survey.RefuseObstacles();
      static_cast<void>(DescribeTables(*survey.database, survey.chosen, command_));
      name = ReserveSlotName(session_, source, command_);
    }
    slot_.emplace(command_.url, *name);
    has_copy_ = ReadFollowRecord(session_, *name).position.has_value();
    has_begun_ = true;
  }

  SourceSurvey Survey() {
    SourceSurvey survey = SourceSurvey::Take(command_, slot_->name());
    for (const std::string& note : survey.LeaveOutNewObstacles(record_)) {
      SayOnce("Note: " + note);
    }
    return survey;
  }

  sources::Lsn CreateSlot() {
    std::optional<SourceSurvey> survey = Survey();
    survey->RefuseObstacles();
    std::vector<sources::CatalogTable> derived;
    ChooseCopiedViews(session_, *survey->database, command_, derived);
    for (const sources::CatalogTable& table : derived) {
      Say("Note: {} is not followed, and stays as it was last imported.", table.name);
    }
    const sources::PublishedParts parts = survey->PartsToPublish();
    if (record_.position) {
      Say("The slot {} or its publication is gone, or lacks changes that the copy needs. Every "
          "table will be copied again.",
          slot_->name());
    }
    Say("Creating the publication and the replication slot {} in {}, for {}. That waits for the "
        "transactions that are open there.",
        slot_->name(), survey->database->name(), sources::Counted(survey->chosen.size(), "table"));
    Say("The source keeps its log for the slot even while nothing follows it. To remove both: {}",
        UnfollowCommandLine(command_, slot_->name()));
    survey.reset();
    return slot_->Create(parts);
  }

  /// If not, it ends the survey, and changes the publication.
  bool IsPublished(std::optional<SourceSurvey>& survey) {
    const sources::PublishedParts wanted = survey->PartsToPublish();
    const sources::PublishedParts published = slot_->Published();
    if (wanted == published) {
      return true;
    }
    survey.reset();
    if (!slot_->HasPublication()) {
      Fail(ErrorCode::kConflict, "The publication {} has been dropped.", slot_->name());
    }
    for (const auto& [id, name] : published) {
      if (!wanted.contains(id)) {
        Say("Taking {} out of the publication {}.", name, slot_->name());
        slot_->Withdraw(name);
      }
    }
    for (const auto& [id, name] : wanted) {
      if (published.contains(id)) {
        continue;
      }
      SayOnce(fmt::format("Adding {} to the publication {}.", name, slot_->name()));
      if (!slot_->Publish(name, std::min(pause_, kMaxWriterDelay))) {
        SayOnce(fmt::format("Waiting for the transactions that write {}.", name));
        absl::SleepFor(pause_);
        pause_ = std::min(2 * pause_, kLastRetryPause);
      }
    }
    return false;
  }

  /// A slot that nobody reads fills the source's disk.
  void Leave() {
    if (!slot_) {
      return;
    }
    if (!has_copy_) {
      try {
        if (slot_->Remove()) {
          Say("Removed the publication and the slot again, since there is no copy.");
        }
        EndTransaction();
        ForgetFollower(session_, slot_->name());
        return;
      } catch (const Error& error) {
        Say("Note: {}", error.what());
      }
    }
    Say("Note: The source keeps its log until this follower runs again, or you run: {}",
        UnfollowCommandLine(command_, slot_->name()));
  }

  void SayOnce(const std::string& line) {
    if (said_.insert(line).second) {
      SayLine(line);
    }
  }

  ImportSession session_;
  ImportCommand command_;
  std::optional<sources::ReplicationSlot> slot_;
  FollowRecord record_;
  StaleCounts stale_;
  /// Until then, a server that cannot be reached is taken for a mistake in the command.
  bool has_begun_ = false;
  bool has_copy_ = true;
  absl::Duration pause_ = kFirstRetryPause;
  std::set<std::string> said_;
};

}  // namespace

void Follow(const Connection& connection, const ImportCommand& command) {
  RequirePostgres(command);
  if (!command.dry_run) {
    ExitOnSignals();
    Follower(connection, command).Run();
  }
  const SourceSurvey survey = SourceSurvey::Take(command, "");
  survey.RefuseObstacles();
  PrintProposal(survey.database, survey.chosen, command);
  Say("Following would create a publication of {} and a replication slot in {}.",
      sources::Counted(survey.chosen.size(), "table"), survey.database->name());
}

void Unfollow(const Connection& connection, const ImportCommand& command) {
  RequirePostgres(command);
  const ImportSession session(connection);
  const std::string source = sources::Connect(command.url)->name();
  const std::string name =
      command.slot.empty() ? FindSlotName(session, source, command).value_or("") : command.slot;
  if (name.empty()) {
    Fail(ErrorCode::kNotFound,
         "Orrery has no record of following {}. Pass the follower's --into, or --slot with a name "
         "from the source's view pg_replication_slots.",
         source);
  }
  sources::ReplicationSlot slot(command.url, name);
  const bool was_in_source = slot.Remove();
  if (was_in_source) {
    Say("Removed the replication slot and the publication {} from {}.", name, source);
  }
  if (ForgetFollower(session, name)) {
    Say("The tables in Orrery stay as they are, and are no longer followed.");
  } else if (!was_in_source) {
    Fail(ErrorCode::kNotFound, "Neither {} nor Orrery knows a slot {}.", source, name);
  }
}

}  // namespace orrery::cli
