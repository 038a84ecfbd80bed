#pragma once

#include <memory>
#include <vector>

#include "engine/bind/bind.h"
#include "engine/bind/session_access.h"
#include "engine/parse/session_command.h"
#include "engine/write/open_transactions.h"
#include "engine/write/temporary_schemas.h"

namespace orrery {

/// What sessions have beside their transactions: settings and temporary tables.
///
/// Thread safety: safe.
class Sessions {
 public:
  using SignalBackend = std::function<bool(BackendSignal, std::int32_t, const Caller&)>;

  /// The two functions are as in `EngineOptions`.
  Sessions(OpenTransactions& transactions, std::function<bool(std::string_view)> has_closed,
           SignalBackend signal_backend)
      : transactions_(transactions),
        temporary_(transactions.database(), std::move(has_closed)),
        signal_backend_(std::move(signal_backend)) {}

  /// Works out what is in force for a request. Throws: kConflict if the session has lost its
  /// transaction or its temporary tables, in place of which a name might find other tables.
  void Enter(Activity& activity);
  /// After a request that may have written.
  void Leave(Activity& activity);

  WriteOutcome Control(const TransactionControl& control, Activity& activity);
  WriteOutcome Run(const SessionCommand& command, Activity& activity);

  /// Gives the context the session's search path and settings, but no way to change the session.
  void EquipToDescribe(BindContext& context, Activity& activity) const;
  /// Adds that, for a statement that will run. What its calls of `set_config` ask for goes to
  /// `set_configs`, unless that is null.
  void Empower(BindContext& context, Activity& activity, std::vector<SessionCommand>* set_configs);

 private:
  [[nodiscard]] Replication& replication() const { return transactions_.database().replication(); }
  void PutInForce(const Settings& changed, Session& session) const;
  /// Waits for the commit that the settings name, if they name one.
  void AwaitMinCommit(const Settings& settings, Activity& activity) const;
  /// The same for a SET, which comes too late once the transaction has an older snapshot.
  void AwaitNewMinCommit(const Settings& settings, Activity& activity);
  [[nodiscard]] SettingLayers LayersOf(Activity& activity);
  void DiscardTemporaryTables(Activity& activity);

  OpenTransactions& transactions_;
  TemporarySchemas temporary_;
  const SignalBackend signal_backend_;
};

}  // namespace orrery
