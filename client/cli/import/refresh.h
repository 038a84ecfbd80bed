#pragma once

#include <string>
#include <vector>

#include "client/cli/connection.h"
#include "client/cli/import/imported_table.h"

namespace orrery::cli {

/// How one table is brought up to date.
struct Refresh {
  /// For the source.
  std::string query;
  /// For Orrery: the stored rows that the query brings again, if no key identifies them.
  std::string replace_where;
  std::vector<std::string> notes;
};

/// Throws: Error, if the table's watermark could miss or repeat rows.
void CheckWatermark(const ImportedTable& table, const ImportCommand& command);

/// A sentence that says what each later import does.
[[nodiscard]] std::string DescribeRefresh(const ImportedTable& table);

[[nodiscard]] Refresh PlanRefresh(const Connection& connection,
                                  const sources::SourceDatabase& database,
                                  const ImportedTable& table, const ImportCommand& command);

}  // namespace orrery::cli
