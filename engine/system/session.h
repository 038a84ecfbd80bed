#pragma once

#include <absl/time/time.h>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/system/settings.h"

namespace orrery {

/// Each role may do all that the ones before it may, except that grants can let a limited caller
/// write, and that a writer may not follow: the files show rows that have been deleted.
enum class Role { kLimited, kRead, kReplica, kWrite, kAdmin };

[[nodiscard]] std::string_view RoleName(Role role);

struct Caller {
  std::string name;
  Role role = Role::kLimited;

  /// `action` reads as in "Loading". Throws: kPermissionDenied.
  void RequireRole(Role needed, std::string_view action) const;
  /// For a change of rows. It lets a limited caller pass, whose grants are checked later.
  void RequireWriter(std::string_view action) const;
  [[nodiscard]] bool Oversees(const Caller& other) const {
    return role == Role::kAdmin || name == other.name;
  }
};

/// A cursor or a prepared statement, which a PostgreSQL connection keeps under a name.
struct KeptStatement {
  enum class Kind { kCursor, kPrepared };

  std::string name;
  std::string text;
  bool is_held = false;
  bool is_binary = false;
  bool scrolls = false;
  /// Made by PREPARE, and not by a message.
  bool is_from_sql = false;
  /// Their OIDs.
  std::vector<std::int64_t> parameter_types;
};

/// Who is asking, with which settings, and in which transaction. The protocol fills it in, and
/// carries what a statement changes in it to the client's next request.
struct Session {
  Caller caller;
  /// Tells the client's connection from the others that are open. Empty if nothing does.
  std::string connection;
  /// The number that a PostgreSQL client knows its connection by. 0 for other clients.
  std::int32_t process_id = 0;
  /// Null for other clients too. Only for a statement of that connection, as it is bound.
  std::function<std::vector<KeptStatement>(KeptStatement::Kind)> list_kept;
  /// What the client asks for in place of the defaults. SET wins over them, and RESET returns to
  /// them.
  Settings defaults;
  /// What SET has changed, apart from any transaction that is still open.
  Settings settings;
  /// A secret that names its temporary tables. Empty while it has none.
  std::string temporary_id;
  /// Empty outside a transaction.
  std::string transaction_id;
  /// Otherwise BEGIN is refused, since the statements after it would commit one by one.
  bool keeps_transaction_id = false;
  /// Whether `settings` and `temporary_id` will come back. Otherwise nothing may change them.
  bool keeps_state = false;

  /// The engine works out the rest for each request.
  Settings in_force;
  absl::TimeZone zone = absl::UTCTimeZone();
  /// Its name, or null. The schema is not taken for abandoned while this points to it.
  std::shared_ptr<const std::string> temporary_schema;

  /// For a request that names its zone. An empty name is none. Throws: kInvalidArgument.
  void SetDefaultZone(const std::string& name);
  /// `what` reads as in "a setting". Throws: kUnsupported unless it keeps its state.
  void RequireState(std::string_view what) const;
};

}  // namespace orrery
