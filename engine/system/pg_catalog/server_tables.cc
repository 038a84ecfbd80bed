#include <absl/strings/ascii.h>

#include <algorithm>

#include "engine/bind/session_access.h"
#include "engine/system/pg_catalog/names.h"
#include "engine/system/pg_catalog/oids.h"
#include "engine/system/pg_catalog/tables.h"
#include "engine/system/setting_definitions.h"
#include "proto/types/array.h"
#include "proto/types/object_name.h"

// The one database, its requests, and what the session has set and kept.

namespace orrery::pg_catalog {
namespace {

const char* VariableTypeOf(const ShownSetting& setting) {
  const SettingDefinition* definition = FindSettingDefinition(setting.name);
  const std::string_view sample = definition != nullptr ? definition->default_value : "";
  if (sample == "on" || sample == "off") {
    return "bool";
  }
  return !sample.empty() && std::ranges::all_of(sample, absl::ascii_isdigit) ? "integer" : "string";
}

std::optional<std::string_view> DefaultOfSetting(const ShownSetting& setting) {
  const SettingDefinition* definition = FindSettingDefinition(setting.name);
  return definition != nullptr ? std::optional(definition->default_value) : std::nullopt;
}

/// Without its unit.
std::string BareValueOf(const ShownSetting& setting) {
  return setting.name == kStatementTimeoutSetting
             ? std::to_string(ParseTimeout(setting.value).count())
             : setting.value;
}

VirtualTableDefinition PgSettings() {
  return TableOfRows<ShownSetting>(
      "pg_settings", kView,
      "name text, setting text, unit text, category text, short_desc text, extra_desc text, "
      "context text, vartype text, source text, min_val text, max_val text, enumvals _text, "
      "boot_val text, reset_val text, sourcefile text, sourceline int4, pending_restart bool=f",
      [](const SystemState& state) { return state.context.session->settings(); },
      {{"name", &ShownSetting::name},
       {"setting", BareValueOf},
       {"unit", [](auto& s) { return Cell::NullUnless(s.name.ends_with("_timeout"), "ms"); }},
       {"short_desc", &ShownSetting::description},
       {"context",
        [](auto& s) {
          const SettingDefinition* definition = FindSettingDefinition(s.name);
          return definition != nullptr && definition->accept == nullptr ? "internal" : "user";
        }},
       {"vartype", VariableTypeOf},
       {"source", [](auto& s) { return DefaultOfSetting(s) == s.value ? "default" : "session"; }},
       {"boot_val", DefaultOfSetting}});
}

struct Request {
  std::uint64_t id = 0;
  std::int32_t process_id = 0;
  std::optional<Oid> user_oid;
  std::string user;
  std::int64_t started = 0;
  std::string text;
};

std::vector<Request> AllRequests(const SystemState& state) {
  const Picture& picture = state.picture();
  std::vector<Request> requests;
  state.activities.ForEach(state.reader.caller(), [&](const Activity& activity) {
    const User* user = picture.FindUser(activity.caller().name);
    requests.push_back({activity.id(), activity.process_id(),
                        user != nullptr ? std::optional(user->oid) : std::nullopt,
                        activity.caller().name, absl::ToUnixMicros(activity.started()),
                        activity.text()});
  });
  return requests;
}

VirtualTableDefinition PgStatActivity() {
  return TableOfRows<Request>(
      "pg_stat_activity", kView,
      "datid oid, datname name=orrery, pid int4, leader_pid int4, usesysid oid, usename name, "
      "application_name text, client_addr text, client_hostname text, client_port int4, "
      "backend_start timestamptz, xact_start timestamptz, query_start timestamptz, "
      "state_change timestamptz, wait_event_type text, wait_event text, state text=active, "
      "backend_xid oid, backend_xmin oid, query_id int8, query text, "
      "backend_type text=client backend",
      AllRequests,
      {{"datid", [](auto& /*request*/) { return kDatabaseOid; }},
       {"pid", [](auto& r) { return Cell::NullUnless(r.process_id != 0, r.process_id); }},
       {"usesysid", &Request::user_oid},
       {"usename", &Request::user},
       {"query_start", &Request::started},
       {"state_change", &Request::started},
       {"query_id", &Request::id},
       {"query", &Request::text}});
}

template <KeptStatement::Kind kKind>
std::vector<KeptStatement> AllKept(const SystemState& state) {
  const auto& list = state.reader.session().list_kept;
  return list ? list(kKind) : std::vector<KeptStatement>();
}

struct Prepared : KeptStatement {
  /// A `regtype[]`.
  std::string named_types;
};

std::vector<Prepared> AllPrepared(const SystemState& state) {
  std::vector<Prepared> all;
  for (KeptStatement& statement : AllKept<KeptStatement::Kind::kPrepared>(state)) {
    std::string types;
    for (const std::int64_t number : statement.parameter_types) {
      const auto oid = static_cast<Oid>(number);
      const auto name = state.names->NameOf(PostgresType::kRegType, oid);
      AppendTextElement(ObjectNameValue(oid, name.value_or("")), types);
    }
    all.push_back({std::move(statement), std::move(types)});
  }
  return all;
}

VirtualTableDefinition PgCursors() {
  return TableOfRows<KeptStatement>(
      "pg_cursors", kView,
      "name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool, "
      "creation_time timestamptz",
      AllKept<KeptStatement::Kind::kCursor>,
      {{"name", &KeptStatement::name},
       {"statement", &KeptStatement::text},
       {"is_holdable", &KeptStatement::is_held},
       {"is_binary", &KeptStatement::is_binary},
       {"is_scrollable", &KeptStatement::scrolls}});
}

VirtualTableDefinition PgPreparedStatements() {
  return TableOfRows<Prepared>(
      "pg_prepared_statements", kView,
      "name text, statement text, prepare_time timestamptz, parameter_types _regtype, "
      "from_sql bool, generic_plans int8, custom_plans int8",
      AllPrepared,
      {{"name", &KeptStatement::name},
       {"statement", &KeptStatement::text},
       {"parameter_types", &Prepared::named_types},
       {"from_sql", &KeptStatement::is_from_sql}});
}

}  // namespace

void AddServerTables(VirtualTableDefinitions& tables) {
  tables.insert(
      tables.end(),
      {PgSettings(), PgStatActivity(), PgCursors(), PgPreparedStatements(),
       FixedTable("pg_database", 1262,
                  "oid oid, datname name=orrery, datdba oid=10, encoding int4=6, "
                  "datlocprovider char=c, datistemplate bool=f, datallowconn bool=t, "
                  "datconnlimit int4=-1, datfrozenxid oid=0, datminmxid oid=0, "
                  "dattablespace oid=1663, datcollate text=C, datctype text=C, daticulocale text, "
                  "datcollversion text, datacl _text",
                  {std::to_string(kDatabaseOid)}),
       FixedTable("pg_tablespace", 1213,
                  "oid oid, spcname name, spcowner oid=10, spcacl _text, spcoptions _text",
                  {"1663,pg_default"})});
}

}  // namespace orrery::pg_catalog
