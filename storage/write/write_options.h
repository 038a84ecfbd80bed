#pragma once

#include <absl/time/time.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "proto/types/column.h"
#include "proto/types/qualified_name.h"

namespace orrery {

/// What happens to a row whose primary key (in a versioned dimension, key and time) exists.
enum class WriteMode : std::uint8_t {
  kInsert,     ///< An error.
  kUpsert,     ///< It replaces the columns that the write brings; the others keep their values.
  kDoNothing,  ///< It is skipped, as is a row that repeats a key of the same write.
};

/// Gives a column's default for so many rows.
struct ComputedDefault {
  std::size_t column = 0;
  std::function<Column(std::size_t row_count)> compute;
};

struct WriteOptions {
  /// The position in the table of each column of the batches. The others get their defaults.
  /// A versioned dimension takes rows without its time key as a snapshot of their keys.
  std::vector<std::size_t> columns;
  WriteMode mode = WriteMode::kUpsert;
  /// Refuses foreign keys that their tables lack.
  bool strict = false;
  /// When such a snapshot takes effect, in the time key's type. Without it a change takes effect
  /// at the commit, and a new key holds from -infinity.
  std::optional<Value> as_of;
  /// Whose wall clock gives the time of the commit, for a time key that is no timestamptz.
  absl::TimeZone zone = absl::UTCTimeZone();
  /// The rows stand for versions that the transaction deletes with `kUpdate`. Each holds until the
  /// next version, whatever snapshots saw meanwhile.
  bool corrects_versions = false;
  /// For the columns that the batches lack and whose defaults are expressions.
  std::vector<ComputedDefault> computed_defaults;
};

enum class DeleteCause : std::uint8_t {
  kDelete,
  /// In a versioned dimension, this and `kUpdate` remove one version, and the others its whole key.
  kDeleteVersion,
  /// The same transaction inserts the rows again, changed, so they keep their attached rows.
  kUpdate,
  /// Rows whose keys the same transaction brings back keep their attached rows, unless it loads the
  /// attached table too.
  kReplace,
};

struct RowCounts {
  /// In a versioned dimension, new keys.
  std::uint64_t inserted = 0;
  std::uint64_t updated = 0;
  /// Rows that were skipped, or were the same as those of a dimension.
  std::uint64_t unchanged = 0;
  /// Rows (in a versioned dimension, keys) that the table had and the write did not bring.
  std::uint64_t kept = 0;
  /// Versions added. One that is replaced counts as updated.
  std::uint64_t versions = 0;
  std::uint64_t deleted = 0;
};

struct UnknownKeys {
  /// The foreign key's columns, as in `Country, OfficeNo`.
  std::string columns;
  std::string target_name;
  std::uint64_t row_count = 0;
  /// One of the keys, as text.
  std::string example;
};

struct TableReport {
  QualifiedName table_name;
  RowCounts rows;
  /// Only for foreign keys that had some.
  std::vector<UnknownKeys> unknown_keys;
  /// The table is attached, and only lost rows with their parents.
  bool follows_parent = false;
};

struct CommitReport {
  /// The batch id had been committed before, so nothing was done.
  bool repeated_batch = false;
  /// In the order of first use, and then those that follow their parents.
  std::vector<TableReport> tables;
};

}  // namespace orrery
