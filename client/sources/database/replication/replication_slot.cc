#include "client/sources/database/replication/replication_slot.h"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include <utility>
#include <vector>

#include "client/sources/database/postgres/output_settings.h"
#include "client/sources/database/postgres/postgres_connection.h"
#include "proto/types/error.h"

namespace orrery::sources {
namespace {

/// The source needs a moment to notice that a process has ended.
constexpr absl::Duration kSlotPatience = absl::Seconds(2);
constexpr absl::Duration kSlotPause = absl::Milliseconds(10);

/// Limits that suit the role's ordinary queries would end a wait for the source's transactions.
constexpr const char* kSlotSettings = R"(
  SET jit = off; SET tcp_keepalives_idle = 30; SET statement_timeout = 0; SET lock_timeout = 0;
  SET default_transaction_read_only = off; SET default_transaction_isolation = 'read committed';
  SET standard_conforming_strings = on; SET client_min_messages = error)";

}  // namespace

ReplicationSlot::ReplicationSlot(std::string url, std::string name)
    : url_(std::move(url)), name_(std::move(name)) {
  if (!name_.starts_with(kSlotPrefix) ||
      name_.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    Fail(ErrorCode::kInvalidArgument,
         "\"{}\" is not a slot of Orrery's. The source's view pg_replication_slots lists them.",
         name_);
  }
  connection_ = std::make_unique<PostgresConnection>(url_);
  connection_->ExecuteScript(kSlotSettings);
  connection_->ExecuteScript(PostgresOutputSettings(SettingScope::kSession));
  const absl::Time deadline = absl::Now() + kSlotPatience;
  while (Ask("SELECT pg_try_advisory_lock(hashtextextended($1, 0))") != "t") {
    if (absl::Now() > deadline) {
      Fail(ErrorCode::kConflict, "Another process is following {} with the slot {}. Stop it first.",
           connection_->name(), name_);
    }
    absl::SleepFor(kSlotPause);
  }
}

ReplicationSlot::~ReplicationSlot() = default;

bool ReplicationSlot::Reaches(Lsn position) {
  return Ask(fmt::format(R"(
    SELECT true FROM pg_replication_slots JOIN pg_publication p ON pubname = slot_name
    WHERE slot_name = $1 AND wal_status <> 'lost' AND restart_lsn IS NOT NULL
      AND pubinsert AND pubupdate AND pubdelete AND pubtruncate
      AND NOT EXISTS (SELECT FROM pg_publication_rel r WHERE prpubid = p.oid
                      AND jsonb_strip_nulls(to_jsonb(r)) ?| ARRAY['prqual', 'prattrs'])
      AND '{}' BETWEEN confirmed_flush_lsn AND pg_current_wal_insert_lsn())",
                         LsnText(position))) == "t";
}

Lsn ReplicationSlot::Create(const PublishedParts& parts) {
  Remove();
  std::vector<std::string> names;
  for (const auto& [id, sql_name] : parts) {
    names.push_back("ONLY " + sql_name);
  }
  // The stream reads the publication as it was at each change, so that must be the older one.
  connection_->Execute(fmt::format("CREATE PUBLICATION {} {} {}", name_,
                                   names.empty() ? "" : "FOR TABLE", fmt::join(names, ", ")));
  const Lsn start =
      ParseLsn(Ask("SELECT lsn FROM pg_create_logical_replication_slot($1, 'pgoutput')"));
  // A commit is in the log a little before snapshots see it, and the first copy must see these.
  const std::string has_ended = fmt::format("SELECT pg_snapshot_xmin(pg_current_snapshot()) > '{}'",
                                            Ask("SELECT pg_current_xact_id()"));
  while (Ask(has_ended) != "t") {
    absl::SleepFor(kSlotPause);
  }
  return start;
}

bool ReplicationSlot::Remove() {
  Vacate();
  const bool had_slot = Ask(R"(
    SELECT true, pg_drop_replication_slot(slot_name) FROM pg_replication_slots
    WHERE slot_name = $1)") == "t";
  const bool had_publication = HasPublication();
  if (had_publication) {
    connection_->Execute("DROP PUBLICATION " + name_);
  }
  return had_slot || had_publication;
}

void ReplicationSlot::Vacate() {
  const absl::Time deadline = absl::Now() + kSlotPatience;
  while (!Ask(fmt::format("SELECT {} FROM pg_replication_slots WHERE slot_name = $1 AND active",
                          absl::Now() < deadline ? "true" : "pg_terminate_backend(active_pid)"))
              .empty()) {
    absl::SleepFor(kSlotPause);
  }
}

bool ReplicationSlot::HasPublication() {
  return Ask("SELECT true FROM pg_publication WHERE pubname = $1") == "t";
}

PublishedParts ReplicationSlot::Published() {
  const auto result = connection_->Execute(R"(
    SELECT prrelid, format('%I.%I', nspname, relname)
    FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid
    JOIN pg_class c ON c.oid = prrelid JOIN pg_namespace n ON n.oid = relnamespace
    WHERE pubname = $1)",
                                           {name_});
  PublishedParts parts;
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    parts[std::stoul(PQgetvalue(result.get(), row, 0))] = PQgetvalue(result.get(), row, 1);
  }
  return parts;
}

bool ReplicationSlot::Publish(const std::string& sql_name, absl::Duration wait) {
  return TryOnTable(
      fmt::format("SET LOCAL lock_timeout = {2}; LOCK TABLE ONLY {0} IN SHARE ROW EXCLUSIVE MODE; "
                  "ALTER PUBLICATION {1} ADD TABLE ONLY {0}",
                  sql_name, name_, absl::ToInt64Milliseconds(wait)));
}

void ReplicationSlot::Withdraw(const std::string& sql_name) {
  TryOnTable(fmt::format("ALTER PUBLICATION {} DROP TABLE ONLY {}", name_, sql_name));
}

bool ReplicationSlot::TryOnTable(const std::string& script) {
  try {
    connection_->ExecuteScript(script);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kConflict && error.code() != ErrorCode::kNotFound) {
      throw;
    }
    return false;
  }
}

Moment ReplicationSlot::Now() { return ParseMoment(Read(kMomentQuery)); }

void ReplicationSlot::FlushLog() { Ask("SELECT pg_current_xact_id()"); }

std::string ReplicationSlot::Read(const std::string& query) {
  connection_->Execute(fmt::format("COPY ({}) TO STDOUT", query));
  std::string rows;
  while (connection_->AppendCopiedRow(rows)) {
  }
  return rows;
}

std::string ReplicationSlot::Ask(const std::string& sql) {
  const auto result = connection_->Execute(
      sql, sql.find("$1") == std::string::npos ? std::vector<std::string>() : std::vector{name_});
  return PQntuples(result.get()) == 0 ? "" : PQgetvalue(result.get(), 0, 0);
}

}  // namespace orrery::sources
