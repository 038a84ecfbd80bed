#pragma once

#include <cstdint>
#include <vector>

#include "client/cli/import/import_session.h"

namespace orrery::cli {

/// The rows of a table that its source no longer has.
struct GoneRows {
  TableDescription table;
  /// A scratch table with the columns of the primary key, and each key once.
  TableDescription keys;

  std::uint64_t deleted = 0;
  std::uint64_t referenced = 0;
};

/// Deletes them, with all their versions, except those that a row which stays references. Counts
/// both sorts, and drops the scratch tables.
void DeleteGoneRows(const ImportSession& session, std::vector<GoneRows>& gone);

}  // namespace orrery::cli
