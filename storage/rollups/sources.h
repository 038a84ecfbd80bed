#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "storage/rollups/rollup_definition.h"
#include "storage/state/stored_table.h"
#include "storage/table/snapshot.h"

namespace orrery::rollup_storage {

/// How a piece depends on one of the tables.
enum class Reading : std::uint8_t {
  kBlocks,   ///< On some blocks: the facts, and their parent.
  kAllRows,  ///< On all of a table on disk.
  kKeys,     ///< On the rows of some keys of a dimension.
  kCurrent,  ///< On their versions that are in effect now.
  kHistory,  ///< On their versions up to some time.
};

struct SourceColumn {
  std::size_t table = 0;
  std::size_t column = 0;
};

/// One of a rollup's tables in one snapshot. Columns are positions.
struct Source {
  const StoredTable* table = nullptr;
  Reading reading = Reading::kBlocks;
  std::vector<std::size_t> columns;
  std::size_t parent = 0;
  std::vector<std::size_t> key;
  std::optional<SourceColumn> time;
  /// For `kCurrent`, as the time key holds it.
  std::int64_t now = 0;

  [[nodiscard]] bool is_resident() const { return reading >= Reading::kKeys; }
};

/// A rollup's tables in one snapshot, which must outlive this.
///
/// Thread safety: one thread at a time.
struct Sources {
  std::vector<Source> tables;
  /// Those of all that is read, each once.
  std::vector<std::shared_ptr<KeyStore>> key_stores;
  /// Of the types and keys. A rollup does not outlast a change of it.
  std::uint64_t types_digest = 0;
  /// Also of how the columns are stored. A piece does not outlast a change of it.
  std::uint64_t layout_digest = 0;
  /// The keys whose rows differ from those of an earlier state, by table, once they are known.
  std::map<std::pair<std::size_t, std::shared_ptr<const DimensionRows>>, std::vector<Code>> changes;

  /// None if a table or a column is missing. `now` is as in `Rollup::Cover`.
  [[nodiscard]] static std::optional<Sources> Find(const RollupDefinition& definition,
                                                   std::span<const Table* const> tables,
                                                   std::int64_t now);
  [[nodiscard]] static std::optional<Sources> Find(const RollupDefinition& definition,
                                                   const Snapshot& snapshot, std::int64_t now);

  [[nodiscard]] const StoredTable& facts() const { return *tables.front().table; }
  /// That of the rollup's rows.
  [[nodiscard]] TableLayout LayoutOfRows(const RollupDefinition& definition) const;
};

/// The last moment, as the dimension's time key holds it, that is not after `time`.
[[nodiscard]] std::int64_t AsTimeKey(std::int64_t time, Type type, const TableLayout& dimension);

}  // namespace orrery::rollup_storage
