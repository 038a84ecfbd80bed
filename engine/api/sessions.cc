#include "engine/api/sessions.h"

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

#include "engine/system/setting_definitions.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/replication/replication.h"

namespace orrery {
namespace {

SearchPath SearchPathOf(const Session& session) {
  SearchPath path{ParseSearchPath(session.in_force.Get(kSearchPathSetting)),
                  session.temporary_schema ? *session.temporary_schema : ""};
  std::ranges::replace(path.schemas, "$user", session.caller.name);
  return path;
}

class StatementSession final : public SessionAccess {
 public:
  /// With null for the others, it changes nothing.
  StatementSession(Session& session, const Replication& replication, TemporarySchemas* temporary,
                   std::vector<SessionCommand>* set_configs, Sessions::SignalBackend signal_backend)
      : session_(session),
        replication_(replication),
        in_force_(session.in_force),
        temporary_(temporary),
        set_configs_(set_configs),
        signal_backend_(std::move(signal_backend)) {}

  [[nodiscard]] std::vector<ShownSetting> settings() const override {
    std::vector<ShownSetting> all;
    for (const SettingDefinition& setting : SettingDefinitions()) {
      all.push_back(
          {std::string(setting.name), ValueOf(setting.name), std::string(setting.description)});
    }
    for (const auto& [name, value] : in_force_.values()) {
      if (FindSettingDefinition(name) == nullptr) {
        all.push_back({name, value});
      }
    }
    return all;
  }

  std::string SetConfig(std::string_view name, const std::optional<std::string>& value,
                        bool is_local) override {
    const std::string key = in_force_.Set(name, value);
    if (const std::string* by_default = session_.defaults.Find(key);
        !value && by_default != nullptr) {
      in_force_.Put(key, *by_default);
    }
    if (set_configs_ != nullptr) {
      set_configs_->push_back(
          {.assignments = {{key, value ? std::optional(std::vector{*value}) : std::nullopt, true}},
           .is_local = is_local});
    }
    return ValueOf(key);
  }

  std::string ClaimTemporarySchema() override {
    if (temporary_ != nullptr) {
      temporary_->Claim(session_);
    }
    return session_.temporary_schema ? *session_.temporary_schema
                                     : std::string(kTemporarySchemaPrefix) + "0";
  }

  [[nodiscard]] std::int32_t process_id() const override { return session_.process_id; }

  [[nodiscard]] std::function<bool(std::int32_t)> SenderOf(BackendSignal signal) const override {
    return [send = signal_backend_, signal, caller = session_.caller](std::int32_t process_id) {
      return send && send(signal, process_id, caller);
    };
  }

 private:
  [[nodiscard]] std::string ValueOf(std::string_view name) const {
    if (name == kSuperuserSetting) {
      return session_.caller.role == Role::kAdmin ? "on" : "off";
    }
    if (name == kDatabaseIdSetting) {
      return replication_.status().lineage.database_id();
    }
    if (name == kLastCommitSetting) {
      return replication_.last_commit().ToString();
    }
    return name == kUserSetting ? session_.caller.name : std::string(in_force_.Get(name));
  }

  Session& session_;
  const Replication& replication_;
  Settings in_force_;
  TemporarySchemas* temporary_;
  std::vector<SessionCommand>* set_configs_;
  Sessions::SignalBackend signal_backend_;
};

/// Returns whether any of it outlasts the transaction.
bool Assign(const SessionCommand& command, SettingLayers& layers) {
  bool lasts = false;
  if (command.resets_all) {
    const Settings before = std::exchange(layers, {}).local;
    if (const std::string* read_only = before.Find(kReadOnlySetting)) {
      layers.local.Put(kReadOnlySetting, *read_only);
    }
  }
  for (const auto& [name, values, is_whole] : command.assignments) {
    std::optional<std::string> value;
    if (values) {
      value = is_whole ? values->front() : JoinSettingValues(name, *values);
    }
    const SettingDefinition* definition = FindSettingDefinition(layers.local.Set(name, value));
    if (!command.is_local && (definition == nullptr || !definition->is_always_local())) {
      layers.lasting.Set(name, value);
      lasts = true;
    }
  }
  return lasts;
}

}  // namespace

void Sessions::PutInForce(const Settings& changed, Session& session) const {
  Settings& in_force = session.in_force = session.defaults;
  for (const auto& [name, value] : changed.values()) {
    in_force.Put(name, value);
  }
  if (const std::string* by_default = in_force.Find(kDefaultReadOnlySetting);
      by_default != nullptr && in_force.Find(kReadOnlySetting) == nullptr) {
    in_force.Put(kReadOnlySetting, *by_default);
  }
  if (!replication().primary().empty()) {
    in_force.Put(kStandbySetting, "on");
    in_force.Put(kReadOnlySetting, "on");
  }
  const std::string* zone = in_force.Find(kTimeZoneSetting);
  session.zone = zone != nullptr ? TimeZoneNamed(*zone) : absl::UTCTimeZone();
}

void Sessions::AwaitMinCommit(const Settings& settings, Activity& activity) const {
  if (const std::string* wanted = settings.Find(kMinCommitSetting);
      wanted != nullptr && !wanted->empty()) {
    replication().AwaitCommit(CommitPosition::Parse(*wanted), activity.cancellation());
  }
}

void Sessions::AwaitNewMinCommit(const Settings& settings, Activity& activity) {
  AwaitMinCommit(settings, activity);
  const std::string_view wanted = settings.Get(kMinCommitSetting);
  if (wanted.empty() || activity.session().transaction_id.empty()) {
    return;
  }
  const OpenTransactions::Lease lease(transactions_, activity);
  if (lease->holds_snapshot() &&
      !Replication::Includes(*lease->Resume(activity.cancellation()).snapshot(),
                             CommitPosition::Parse(wanted))) {
    Fail(ErrorCode::kConflict,
         "This transaction reads a snapshot from before commit {}. Set {} before its first query.",
         wanted, kMinCommitSetting);
  }
}

SettingLayers Sessions::LayersOf(Activity& activity) {
  const Session& session = activity.session();
  return session.transaction_id.empty()
             ? SettingLayers{session.settings, session.settings}
             : OpenTransactions::Lease(transactions_, activity)->settings();
}

void Sessions::Enter(Activity& activity) {
  Session& session = activity.session();
  PutInForce(LayersOf(activity).local, session);
  if (!temporary_.Resume(session)) {
    Fail(ErrorCode::kConflict,
         "The session's temporary tables are gone: it was idle for a day, its connection was lost, "
         "or the server restarted. Send DISCARD TEMP to go on without them.");
  }
  if (const std::string* text = session.in_force.Find(kStatementTimeoutSetting);
      text != nullptr && *text != "0") {
    activity.cancellation().LimitDeadline(
        Cancellation::Clock::now() + ParseTimeout(*text) -
        absl::ToChronoMicroseconds(absl::Now() - activity.started()));
  }
  AwaitMinCommit(session.in_force, activity);
}

void Sessions::Leave(Activity& activity) {
  if (activity.session().transaction_id.empty()) {
    temporary_.ReleaseIfEmpty(activity.session());
  }
}

WriteOutcome Sessions::Control(const TransactionControl& control, Activity& activity) {
  Session& session = activity.session();
  PutInForce(session.settings, session);
  temporary_.Resume(session);
  const absl::Cleanup leave = [&] { Leave(activity); };
  WriteOutcome outcome = transactions_.Control(control, activity);
  PutInForce(LayersOf(activity).local, session);
  return outcome;
}

WriteOutcome Sessions::Run(const SessionCommand& command, Activity& activity) {
  Session& session = activity.session();
  const bool is_in_transaction = !session.transaction_id.empty();
  if (command.discards_temporary_tables) {
    if (command.resets_all && is_in_transaction) {
      Fail(sqlstate::kActiveTransaction, "DISCARD ALL cannot run in a transaction. End it first.");
    }
    DiscardTemporaryTables(activity);
  }
  SettingLayers layers = LayersOf(activity);
  const std::string min_commit(layers.local.Get(kMinCommitSetting));
  const bool lasts = Assign(command, layers);
  if (layers.local.Get(kMinCommitSetting) != min_commit) {
    AwaitNewMinCommit(layers.local, activity);
  }
  if (!layers.lasting.values().empty()) {
    session.RequireState("a setting");
  }
  WriteOutcome outcome{command.tag};
  if (is_in_transaction) {
    OpenTransactions::Lease(transactions_, activity)->ChangeSettings(layers);
  } else {
    layers.local = session.settings = layers.lasting;
    if (!lasts && !command.assignments.empty()) {
      outcome.notices = {"This lasts only for a transaction, and none is in progress."};
    }
  }
  PutInForce(layers.local, session);
  return outcome;
}

void Sessions::DiscardTemporaryTables(Activity& activity) {
  Session& session = activity.session();
  temporary_.Resume(session);
  if (session.transaction_id.empty() || !session.temporary_schema) {
    temporary_.Discard(session, activity.cancellation());
    return;
  }
  const OpenTransactions::Lease lease(transactions_, activity);
  DropAllInTemporarySchema(*session.temporary_schema, lease->Resume(activity.cancellation()));
  lease->Apply();
}

void Sessions::Empower(BindContext& context, Activity& activity,
                       std::vector<SessionCommand>* set_configs) {
  context.session = std::make_shared<StatementSession>(activity.session(), replication(),
                                                       &temporary_, set_configs, signal_backend_);
}

void Sessions::EquipToDescribe(BindContext& context, Activity& activity) const {
  context.search_path = SearchPathOf(activity.session());
  context.session = std::make_shared<StatementSession>(activity.session(), replication(), nullptr,
                                                       nullptr, nullptr);
}

}  // namespace orrery
