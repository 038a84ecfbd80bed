#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "storage/rollups/stored_rollup.h"

namespace orrery::rollup_storage {

/// The files of all rollups. Nothing is synced: what a crash tears fails its checksum, and is built
/// again. docs/rollups.md gives the fields.
///
/// Thread safety: one thread at a time.
class RollupFolder {
 public:
  struct Found {
    StoredRollupPtr rollup;
    bool was_declared = false;
  };

  explicit RollupFolder(std::string path) : path_(std::move(path)) {}

  /// In order of their ids. It removes every file that it cannot use.
  [[nodiscard]] std::vector<Found> Load(const Snapshot& snapshot, SharedByRollups& shared,
                                        MemoryBudget& lasting);

  /// What may be written before the disk is nearly full, which is negative once it is. The rest is
  /// for commits. Thread safety: safe.
  [[nodiscard]] std::int64_t SpareBytes() const;
  /// Throws: kResourceExhausted if there are none.
  void CheckSpareBytes() const;

  /// Makes the folder if it is missing.
  [[nodiscard]] DataFolder& Open();
  /// Writes the definition, unless it is there.
  void Save(StoredRollup& rollup);
  void Save(const StoredRollup& rollup, Piece& piece);

 private:
  const std::string path_;
  std::unique_ptr<DataFolder> folder_;
};

}  // namespace orrery::rollup_storage
