#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/catalog/table_definition.h"

// Columns are named by `ColumnDefinition::id` here, so that a definition outlasts ALTER TABLE.

namespace orrery {

/// A column of one of a rollup's tables.
struct InputColumn {
  /// A position in `RollupDefinition::tables`.
  std::size_t table = 0;
  std::uint32_t column_id = 0;

  friend bool operator==(const InputColumn&, const InputColumn&) = default;
};

/// Files hold these numbers.
enum class RollupJoin : std::uint8_t {
  kOrdinal,   ///< To a dimension, or to the current versions of a versioned one.
  kAsOf,      ///< To the version in effect at a time.
  kAttached,  ///< To the parent of an attached row.
  kLookup,    ///< To any other table on disk. Every change of it makes every piece stale.
};

/// What a rollup reads of one table.
struct RollupTable {
  TableId id{};
  /// Every column that is read for any purpose, keys and times of later joins included.
  std::vector<std::uint32_t> column_ids;

  /// The rest is unused for the first table, and as in `StarTable`.
  std::size_t parent = 0;
  RollupJoin join = RollupJoin::kOrdinal;
  std::vector<std::uint32_t> key_ids;
  /// For `kAsOf`, if the time is one date or timestamp column. Without it, later versions count
  /// too.
  std::optional<InputColumn> time;

  friend bool operator==(const RollupTable&, const RollupTable&) = default;
};

/// A column of the rollup's rows: a group, or a part of an aggregate's state.
struct RollupColumn {
  /// For EXPLAIN.
  std::string name;
  Type type;
  /// Set if each value is NULL or one of that column's. Text and keys then keep their codes.
  std::optional<InputColumn> source;
};

struct RollupDefinition {
  /// The first holds the facts, and is on disk. None is temporary.
  std::vector<RollupTable> tables;
  std::vector<RollupColumn> columns;
  /// The planner's own record of what the rows mean. It and `tables` identify the rollup.
  std::string shape;
  /// The same for people.
  std::string description;

  [[nodiscard]] bool IsSameAs(const RollupDefinition& other) const {
    return shape == other.shape && tables == other.tables;
  }
};

}  // namespace orrery
