#pragma once

#include <cstdint>
#include <map>
#include "storage/state/committer.h"

namespace orrery {

/// How things stood when a table's keys and texts were last counted.
struct CensusMark {
  std::uint64_t key_bytes = 0;
  std::uint64_t own_rows = 0;
  std::uint64_t user_rows = 0;
  std::uint64_t next_file_id = 0;
  /// See `CountPlainRows`.
  std::map<std::uint32_t, std::uint64_t> plain_rows;

  [[nodiscard]] static CensusMark Of(const DatabaseState& state, TableId table,
                                     const DataFolder& folder);
  /// Whether so much has been written or removed since, that another count costs little beside it.
  [[nodiscard]] bool IsOutOfDate(const DatabaseState& state, TableId table,
                                 const DataFolder& folder) const;
};

enum class Thoroughness : std::uint8_t {
  /// Only where much memory is to be gained.
  kWorthwhile,
  /// Until nothing that was deleted is left on disk.
  kComplete,
};

/// Replaces those of the table's own key spaces that hold unused keys or texts, and the
/// dictionaries that lack texts which have turned out to repeat. A dimension's new ordinals follow
/// its hierarchy, and a complete run also renumbers it for that alone. That gives new codes to
/// every table that uses them, in one commit. The work on disk is done beside other commits, and
/// loads in progress follow when they end. Returns whether it has committed.
///
/// Throws: kConflict if an open transaction holds one of the tables.
bool FreeUnusedKeys(Committer& committer, TableId table, Thoroughness thoroughness,
                    const WriteContext& context);

}  // namespace orrery
