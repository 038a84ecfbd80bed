#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/task_context.h"
#include "storage/dimension/dimension_rows.h"
#include "storage/dimension/snapshot_replay.h"
#include "storage/write/table_load.h"

namespace orrery {

/// Applies the loads of one commit to one resident table.
///
/// In a versioned one, a row that states its time becomes a version there, but a snapshot only says
/// what it saw. Snapshots of price 10 in January and 10 in March leave one version, and a sighting
/// in March. If 8 then arrives for February, the replay of that sighting adds 10 from March.
class DimensionUpdate {
 public:
  /// `now` is in microseconds since 1970.
  DimensionUpdate(DimensionRows& rows, std::int64_t now, RowCounts& counts,
                  const TaskContext& context);

  /// Leaves in `load` the rows that it accepted, completed. Throws: kConstraint, naming the key.
  void Apply(TableLoad& load);

 private:
  enum class KeyMark : std::uint8_t { kUnseen, kExisted, kNew };

  /// What one load into a versioned dimension does besides writing its rows.
  struct Timeline {
    Timeline(DimensionRows& rows, std::int64_t time, const TaskContext& context);

    std::int64_t snapshot_time;
    SnapshotReplay replay;
    /// The keys that a snapshot sees.
    OrdinalBitmap seen_keys;
    /// Where a stated version takes the place of what a snapshot saw.
    BudgetedArray<KeyPeriod> overruled;
    std::int64_t added_versions = 0;
  };

  void ApplyPiece(const LoadRules& rules, Batch& piece);
  /// A column at a time. False, with nothing done, unless all keys are new and differ.
  /// Requires: no versions.
  bool TryInsertAll(const Batch& piece);
  [[nodiscard]] std::int64_t SnapshotTime(const LoadRules& rules) const;
  void NoteSighting(const LoadRules& rules, Code ordinal, std::int64_t time, bool has_version);
  /// `old_row` is the version in effect at the row's time. Returns the row that is in effect now.
  std::uint32_t WriteVersion(const LoadRules& rules, const Batch& piece, std::size_t index,
                             std::uint32_t old_row);
  void FinishTimeline(const LoadRules& rules);
  void SetSnapshotTimes(const LoadRules& rules, Batch& piece) const;
  [[nodiscard]] Batch Complete(const LoadRules& rules, const Batch& piece) const;
  /// False if the row is skipped.
  bool ApplyRow(const LoadRules& rules, const Batch& piece, std::size_t index);
  [[nodiscard]] std::uint32_t RowInEffect(const Batch& piece, std::size_t index,
                                          std::uint32_t hint) const;
  [[noreturn]] void FailDuplicate(const LoadRules& rules, const Batch& piece, std::size_t index,
                                  bool is_repeat) const;

  DimensionRows& rows_;
  const TableLayout& layout_;
  std::int64_t now_;
  RowCounts& counts_;
  const TaskContext& context_;
  PagedArray key_marks_;
  /// Flags the versions that the commit has brought.
  PagedArray seen_versions_;
  std::uint32_t last_row_ = 0;
  std::optional<Timeline> timeline_;
};

}  // namespace orrery
