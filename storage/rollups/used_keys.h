#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "runtime/task_context.h"
#include "storage/dimension/ordinal_set.h"
#include "storage/rollups/sources.h"
#include "storage/segment/segment_part.h"

namespace orrery::rollup_storage {

/// The keys of one dimension that a piece's facts can reach, whether or not those have rows. It
/// may hold more.
struct UsedKeys {
  static constexpr Code kNoMore = std::numeric_limits<Code>::max();

  OrdinalSet ordinals;
  /// Also all from this one on, where a fact's key has no ordinal yet.
  Code all_from = kNoMore;
  /// No later version is read.
  std::int64_t until = kTimeInfinity;

  [[nodiscard]] bool Contains(Code ordinal) const {
    return ordinal >= all_from || ordinals.Contains(ordinal);
  }
};

// These give one for each of the tables, and keep the sets within `lasting`.

/// `durable_sizes` has for each table how many of its ordinals a restart would find.
[[nodiscard]] std::vector<UsedKeys> FindUsedKeys(const Sources& sources,
                                                 const StoredSegment& segment, BlockRange blocks,
                                                 std::span<const Code> durable_sizes,
                                                 MemoryBudget& lasting, const TaskContext& context);
[[nodiscard]] std::vector<UsedKeys> UniteUsedKeys(std::span<const std::span<const UsedKeys>> parts,
                                                  MemoryBudget& lasting,
                                                  const TaskContext& context);

// These give a digest of what a join reads for some keys. That of a set is the sum of its parts'. A
// key without a row adds nothing, and neither does a version that repeats the one before it.

/// `moment` is the time of the versions that count, or of the last of them.
[[nodiscard]] std::uint64_t DigestOfKeys(const Source& source, const DimensionRows& rows,
                                         std::span<const Code> ordinals, std::int64_t moment,
                                         const TaskContext& context);
[[nodiscard]] std::uint64_t DigestOfKeys(const Source& source, const UsedKeys& used,
                                         const TaskContext& context);

[[nodiscard]] inline std::int64_t MomentOf(const Source& source, const UsedKeys& used) {
  return source.reading == Reading::kCurrent ? source.now : used.until;
}

}  // namespace orrery::rollup_storage
