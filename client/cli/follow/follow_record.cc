#include "client/cli/follow/follow_record.h"

#include <fmt/format.h>

#include <random>

#include "client/cli/follow/staged_changes.h"
#include "client/cli/import/import_run.h"
#include "client/cli/import/remedy.h"
#include "client/cli/table_sql.h"
#include "client/sources/database/replication/replication_slot.h"

namespace orrery::cli {
namespace {

constexpr const char* kFollowsTable = "public.orrery_follows";
constexpr const char* kFollowNotesTable = "public.orrery_follow_notes";

// The topic of any other note is the id of a table in the source.
constexpr std::string_view kCopiedTopic = "copied";
constexpr std::string_view kShapeTopic = "catalog";

bool HasFollowers(const ImportSession& session) {
  return session.connection().FindTable(kFollowNotesTable).has_value();
}

/// One source may be followed into several places.
std::string FollowerKey(const std::string& source, const ImportCommand& command) {
  return command.into.empty() ? source
                              : fmt::format("{} into {}", source, fmt::join(command.into, ", "));
}

}  // namespace

std::optional<std::string> FindSlotName(const ImportSession& session, const std::string& source,
                                        const ImportCommand& command) {
  if (!HasFollowers(session)) {
    return std::nullopt;
  }
  const auto rows = session.Rows(fmt::format("SELECT slot FROM {} WHERE source = {}", kFollowsTable,
                                             QuoteText(FollowerKey(source, command))));
  return rows.empty() ? std::nullopt : std::optional(rows.front().front());
}

std::string ReserveSlotName(const ImportSession& session, const std::string& source,
                            const ImportCommand& command) {
  session.Execute("CREATE SCHEMA IF NOT EXISTS public");
  session.Execute(fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (source text PRIMARY KEY, slot text, position text, "
      "source_time timestamptz)",
      kFollowsTable));
  session.Execute(fmt::format("CREATE TABLE IF NOT EXISTS {} (slot text, topic text, note text)",
                              kFollowNotesTable));
  // Other servers may follow the same source.
  std::random_device random;
  session.Execute(
      fmt::format("INSERT INTO {} (source, slot) VALUES ($1, $2) ON CONFLICT DO NOTHING",
                  kFollowsTable),
      {Value::Text(FollowerKey(source, command)),
       Value::Text(fmt::format("{}{:08x}{:08x}", sources::kSlotPrefix, random(), random()))});
  return FindSlotName(session, source, command).value();
}

FollowRecord ReadFollowRecord(const ImportSession& session, const std::string& slot) {
  const auto rows = session.Rows(fmt::format(
      "SELECT f.position, topic, note FROM {} f LEFT JOIN {} USING (slot) WHERE slot = {}",
      kFollowsTable, kFollowNotesTable, QuoteText(slot)));
  if (rows.empty()) {
    Fail(ErrorCode::kConflict, "The slot {} has been taken out of {}.", slot, kFollowsTable);
  }
  FollowRecord record;
  if (!rows.front()[0].empty()) {
    record.position = sources::ParseLsn(rows.front()[0]);
  }
  for (const Names& row : rows) {
    if (row[1] == kCopiedTopic) {
      record.copied = row[2];
    } else if (row[1] == kShapeTopic) {
      record.shape = sources::CatalogShape(row[2]);
    } else if (const std::optional<QualifiedName> target = ParseQualifiedName(row[2])) {
      record.targets[std::stoul(row[1])] = *target;
    }
  }
  return record;
}

void SaveFollowNotes(const ImportSession& session, const std::string& slot,
                     const FollowRecord& record) {
  std::string rows = fmt::format("($1, '{}', $2), ($1, '{}', $3)", kCopiedTopic, kShapeTopic);
  for (const auto& [id, target] : record.targets) {
    rows += fmt::format(", ($1, '{}', {})", id, QuoteText(target.Quoted()));
  }
  session.Execute(fmt::format("DELETE FROM {} WHERE slot = $1", kFollowNotesTable),
                  {Value::Text(slot)});
  session.Execute(
      fmt::format("INSERT INTO {} VALUES {}", kFollowNotesTable, rows),
      {Value::Text(slot), Value::Text(record.copied), Value::Text(record.shape.text())});
}

void MovePosition(const ImportSession& session, const std::string& slot, FollowRecord& record,
                  sources::Lsn position, absl::Time source_time) {
  if (session.Execute(
          fmt::format("UPDATE {} f SET position = $1, source_time = greatest(source_time, "
                      "$2::timestamptz) WHERE slot = $3 AND coalesce(f.position, '') = $4",
                      kFollowsTable),
          {Value::Text(sources::LsnText(position)),
           Value::Text(InstantText(source_time, absl::UTCTimeZone())), Value::Text(slot),
           Value::Text(record.position ? sources::LsnText(*record.position) : "")}) != 1) {
    Fail(ErrorCode::kConflict, "Another process has changed the row of {} in {}.", slot,
         kFollowsTable);
  }
  record.position = position;
}

bool ForgetFollower(const ImportSession& session, const std::string& slot) {
  const auto forget = [&](const char* table) {
    return session.Execute(fmt::format("DELETE FROM {} WHERE slot = $1", table),
                           {Value::Text(slot)});
  };
  if (!HasFollowers(session)) {
    return false;
  }
  const bool was_known = forget(kFollowsTable) > 0;
  forget(kFollowNotesTable);
  return was_known;
}

void RefuseFollowedTables(const ImportSession& session, sources::SourceDatabase& database,
                          const std::vector<sources::CatalogTable>& chosen,
                          const ImportCommand& command, const std::string& own_slot) {
  if (!HasFollowers(session)) {
    return;
  }
  // This waits for a first copy that is under way, whose notes are not yet committed.
  const std::vector<ImportedTable> tables =
      FindCopies(session.connection(), database, chosen, command);
  const std::string notes = fmt::format("SELECT slot, note FROM {} JOIN {} USING (slot)",
                                        kFollowsTable, kFollowNotesTable);
  for (const Names& row :
       session.CommittedRows(fmt::format("{} WHERE slot <> {} AND topic NOT IN ('{}', '{}')", notes,
                                         QuoteText(own_slot), kCopiedTopic, kShapeTopic))) {
    for (const ImportedTable& table : tables) {
      if (SameName(table.target.qualified_name().Quoted(), row[1])) {
        Stop(ErrorCode::kAlreadyExists,
             fmt::format("Table \"{}\" is kept current by --follow, with the slot {}. To import it "
                         "otherwise, stop that follower and run:",
                         table.target.name, row[0]),
             {{UnfollowCommandLine(command, row[0]), ImportAgain(command)}});
      }
    }
  }
}

std::string UnfollowCommandLine(const ImportCommand& command, const std::string& slot) {
  ImportCommand bare = command;
  bare.arguments = {{"", command.url}};
  return ImportAgain(bare, {{"--unfollow", std::nullopt}, {"--slot", slot}});
}

}  // namespace orrery::cli
