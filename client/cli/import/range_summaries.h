#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "client/cli/import/imported_table.h"

namespace orrery::cli {

/// A condition on rows, as the source and as Orrery write it.
struct Region {
  std::string in_source;
  std::string in_orrery;
};

struct Survey {
  /// For the next run. Nothing if no row has a watermark.
  std::optional<RangeSummaries> summaries;
  /// Holds every row that is new, changed or gone. Nothing if any row may be.
  std::optional<Region> region;
  std::size_t changed_ranges = 0;
  std::uint64_t source_rows = 0;
};

/// Has the source count and hash the rows of each range of keys, and compares that with `previous`,
/// if there is any. Only the summaries travel. Requires: the table has a valid watermark.
[[nodiscard]] Survey SurveySource(const std::shared_ptr<sources::SourceDatabase>& database,
                                  const ImportedTable& table,
                                  const std::optional<RangeSummaries>& previous);

}  // namespace orrery::cli
