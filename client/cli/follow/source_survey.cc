#include "client/cli/follow/source_survey.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/cli/import/imported_table.h"
#include "client/cli/import/remedy.h"
#include "client/sources/database/connect.h"

namespace orrery::cli {
namespace {

constexpr int kOldestFollowedVersion = 130000;

std::string ReadRows(sources::SourceDatabase& database, const std::string& query) {
  const sources::RowStream stream = database.Run(query, std::nullopt);
  std::string rows;
  while (stream(rows)) {
  }
  return rows;
}

void RequireLogicalLog(sources::SourceDatabase& database) {
  const auto setting = [&](const char* name) {
    return ReadRows(database, fmt::format("SELECT current_setting('{}')", name));
  };
  if (std::stoi(setting("server_version_num")) < kOldestFollowedVersion) {
    Fail(ErrorCode::kUnsupported, "--follow needs PostgreSQL 13 or later, and {} is older.",
         database.name());
  }
  if (setting("wal_level") != "logical\n") {
    Fail(ErrorCode::kInvalidArgument,
         "{} does not log enough to be followed. Run ALTER SYSTEM SET wal_level = logical there, "
         "and restart it.",
         database.name());
  }
}

}  // namespace

SourceSurvey SourceSurvey::Take(const ImportCommand& command, const std::string& slot) {
  SourceSurvey survey{.database = sources::Connect(command.url),
                      .scope = {.whole_schemas = command.tables.empty(), .publication = slot}};
  sources::SourceDatabase& database = *survey.database;
  RequireLogicalLog(database);
  // A table that came just before the snapshot would not be noticed later.
  std::vector<sources::CatalogTable> locked;
  survey.chosen = ChooseTables(database, command);
  do {
    locked = survey.chosen;
    try {
      database.BeginSnapshot(locked);
    } catch (const Error& error) {
      // A table has been dropped or renamed since it was listed.
      throw error.code() == ErrorCode::kNotFound ? Error(ErrorCode::kConflict, error.what())
                                                 : error;
    }
    survey.chosen = ChooseTables(database, command);
  } while (!std::ranges::equal(locked, survey.chosen, {}, &sources::CatalogTable::id,
                               &sources::CatalogTable::id));
  for (const sources::CatalogTable& table : survey.chosen) {
    survey.scope.tables.push_back(table.id);
  }
  survey.moment = ReadRows(database, sources::kMomentQuery);
  survey.shape = sources::CatalogShape(ReadRows(database, survey.scope.Query()));
  return survey;
}

const sources::TableShape& SourceSurvey::ShapeOf(const sources::CatalogTable& table) const {
  return shape.tables().at(table.id);
}

std::vector<std::string> SourceSurvey::LeaveOutNewObstacles(const FollowRecord& record) {
  std::vector<std::string> notes;
  std::erase_if(chosen, [&](const sources::CatalogTable& table) {
    const std::vector<std::string> obstacles = ShapeOf(table).Obstacles();
    if (!record.position || !scope.whole_schemas || record.targets.contains(table.id) ||
        obstacles.empty()) {
      return false;
    }
    notes.push_back(fmt::format("The new table {} is left out until the source has run: {}",
                                table.name, obstacles.front()));
    return true;
  });
  return notes;
}

void SourceSurvey::RefuseObstacles() const {
  Remedy statements;
  Names names;
  for (const sources::CatalogTable& table : chosen) {
    const std::vector<std::string> obstacles = ShapeOf(table).Obstacles();
    statements.insert(statements.end(), obstacles.begin(), obstacles.end());
    if (!obstacles.empty()) {
      names.push_back(table.name);
    }
  }
  if (!names.empty()) {
    Stop(
        ErrorCode::kInvalidArgument,
        fmt::format("The changes of {} cannot be followed. To publish a table that has no replica "
                    "identity would make the source's own updates fail. Name the tables to follow, "
                    "or run this in {}:",
                    fmt::join(names, ", "), database->name()),
        {statements});
  }
}

sources::PublishedParts SourceSurvey::PartsToPublish() const {
  sources::PublishedParts parts;
  for (const sources::CatalogTable& table : chosen) {
    for (const auto& [id, part] : ShapeOf(table).parts) {
      if (part.CanBePublished()) {
        parts[id] = part.sql_name;
      }
    }
  }
  return parts;
}

}  // namespace orrery::cli
