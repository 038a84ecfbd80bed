#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace orrery {

struct LoadTarget {
  std::string table;
  /// The table's columns that each batch brings, in the batch's order. Empty means all of them.
  std::vector<std::string> columns;
  /// A SQL predicate, or empty. The stored rows that match it are deleted in the same commit.
  std::string replace_where;
};

/// One load: rows for any number of tables, committed together or not at all.
struct LoadRequest {
  /// A table may appear more than once, with different columns.
  std::vector<LoadTarget> targets;
  /// CREATE TABLE statements to run first, in the same commit. One statement in each.
  std::vector<std::string> statements;
  /// Refuses the load if a foreign key names a row that its table lacks.
  bool strict = false;
  /// If not empty, a later load of the same tables with the same id changes nothing.
  std::string batch_id;
  /// When a snapshot of a versioned dimension takes effect, as a SQL timestamp. Empty means now.
  std::string as_of;
  /// For `as_of`, predicates, and casts to timestamptz. Empty means UTC.
  std::string time_zone;
  /// Rounds values that are finer than their columns. Otherwise they are errors.
  bool round = false;
  /// As in INSERT, a key that exists is an error. Otherwise its row is replaced.
  bool only_inserts = false;
};

/// Rows whose foreign key names a row that the referenced table lacks.
struct UnknownKeyReport {
  std::string columns;  ///< Such as `ProductID`, or `Region, Store`.
  std::string referenced_table;
  std::uint64_t row_count = 0;
  std::string example;  ///< One such key, as text.
};

struct TableLoadReport {
  std::string table;
  std::uint64_t received = 0;
  std::uint64_t inserted = 0;
  std::uint64_t updated = 0;
  std::uint64_t unchanged = 0;
  std::uint64_t kept = 0;      ///< Dimension rows that the load did not mention.
  std::uint64_t versions = 0;  ///< Versions added to a versioned dimension.
  std::uint64_t deleted = 0;   ///< By `replace_where`, or with their parents.
  std::vector<UnknownKeyReport> unknown_keys;
};

struct LoadReport {
  /// The batch id had been committed before, so nothing changed and `tables` is empty.
  bool already_loaded = false;
  /// Those of the targets, and then the attached tables that lost rows with their parents.
  std::vector<TableLoadReport> tables;
};

}  // namespace orrery
