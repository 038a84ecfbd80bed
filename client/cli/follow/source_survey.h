#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/cli/follow/follow_record.h"
#include "client/cli/options.h"
#include "client/sources/database/replication/catalog_shape.h"
#include "client/sources/database/replication/replication_slot.h"
#include "client/sources/database/source_database.h"

namespace orrery::cli {

/// One snapshot of the source. While it lives, nobody can alter or truncate the chosen tables.
struct SourceSurvey {
  std::shared_ptr<sources::SourceDatabase> database;
  std::vector<sources::CatalogTable> chosen;
  /// The row of `sources::kMomentQuery`.
  std::string moment;
  sources::CatalogScope scope;
  sources::CatalogShape shape;

  /// Throws: Error, also if the source cannot be followed at all.
  [[nodiscard]] static SourceSurvey Take(const ImportCommand& command, const std::string& slot);

  [[nodiscard]] const sources::TableShape& ShapeOf(const sources::CatalogTable& table) const;
  /// Takes out of `chosen` the tables that have appeared since `record`, and cannot be streamed
  /// yet. Returns a note for each.
  [[nodiscard]] std::vector<std::string> LeaveOutNewObstacles(const FollowRecord& record);
  /// Throws: Error, which names each chosen table that cannot be streamed, with the remedy.
  void RefuseObstacles() const;
  [[nodiscard]] sources::PublishedParts PartsToPublish() const;
};

}  // namespace orrery::cli
