#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/mutex.h"
#include "storage/rollups/piece.h"
#include "storage/rollups/rollup.h"

namespace orrery::rollup_storage {

/// What the rollups of one store share.
struct SharedByRollups {
  PieceCopies copies;
  KeyDigests key_digests;
  /// Set when there may be work for the background that no commit has caused.
  std::atomic<bool> needs_attention = true;
  std::function<void(const std::string&)> warn;
  std::function<RollupTime()> clock;
};

/// By the id of their segment, then by their first block, and then the longest first.
using PieceLists = std::map<std::uint64_t, std::vector<PiecePtr>>;

/// Thread safety: safe.
class StoredRollup final : public Rollup {
 public:
  /// `shared` must outlive it.
  StoredRollup(std::uint64_t id, RollupDefinition definition, std::uint64_t types_digest,
               SharedByRollups& shared);

  [[nodiscard]] std::uint64_t id() const override { return id_; }
  [[nodiscard]] const RollupDefinition& definition() const override { return definition_; }
  [[nodiscard]] RollupStatus status() const override;
  [[nodiscard]] Coverage Cover(std::span<const Table* const> tables, std::int64_t now,
                               const TaskContext& context) override;
  void NoteUse() override;

  [[nodiscard]] std::uint64_t types_digest() const { return types_digest_; }
  /// None if what it reads is gone, or has other types.
  [[nodiscard]] std::optional<Sources> SourcesIn(const Snapshot& snapshot, std::int64_t now) const;
  /// Like `Cover`, but only for counting rows: it neither reads nor verifies a piece.
  [[nodiscard]] Coverage Survey(Sources& sources, const TaskContext& context);

  /// How many queries have found blocks uncovered since `NoteComplete`.
  [[nodiscard]] std::uint64_t miss_count() const { return miss_count_; }
  void NoteComplete() { miss_count_ = 0; }

  [[nodiscard]] bool is_declared() const;
  void SetViews(std::vector<std::uint64_t> views);

  [[nodiscard]] std::shared_ptr<const PieceLists> pieces() const;
  enum class Origin : std::uint8_t { kFound, kBuilt };
  void Add(const PiecePtr& piece, Origin origin);
  void RemoveStale(Sources& sources, const TaskContext& context);
  /// Removes it if it is not.
  [[nodiscard]] bool CheckIntact(const PiecePtr& piece, const TaskContext& context);

  /// The file of its definition. Empty until it has been written.
  [[nodiscard]] FilePrefix record() const;
  void Keep(FilePrefix record);
  /// Gives up its files, and any that are added later.
  void Discard();
  [[nodiscard]] bool is_discarded() const;

 private:
  /// Gives what to read for a valid piece that has rows, or null to pass over it.
  using RowsOf = std::function<SegmentFilePtr(const PiecePtr&)>;

  /// Covers nothing if memory is short or a table is damaged.
  [[nodiscard]] Coverage TryPieces(Sources& sources, const RowsOf& rows_of,
                                   const TaskContext& context);
  [[nodiscard]] Coverage ChoosePieces(Sources& sources, const RowsOf& rows_of,
                                      const TaskContext& context);
  /// Null, and the piece is removed, if it is damaged.
  [[nodiscard]] SegmentFilePtr VerifiedRows(const PiecePtr& piece, const TaskContext& context);
  void DropDamaged(const PiecePtr& piece);
  void Remove(const std::vector<PiecePtr>& pieces);

  const std::uint64_t id_;
  const RollupDefinition definition_;
  const std::uint64_t types_digest_;
  SharedByRollups& shared_;
  std::atomic<std::uint64_t> use_count_ = 0;
  std::atomic<std::uint64_t> miss_count_ = 0;
  std::atomic<RollupTime> last_used_ = shared_.clock();

  mutable Mutex mutex_;
  std::shared_ptr<const PieceLists> pieces_ ABSL_GUARDED_BY(mutex_) =
      std::make_shared<PieceLists>();
  std::vector<std::uint64_t> views_ ABSL_GUARDED_BY(mutex_);
  FilePrefix record_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t piece_count_ ABSL_GUARDED_BY(mutex_) = 0;
  std::uint64_t piece_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::uint64_t pieces_built_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_discarded_ ABSL_GUARDED_BY(mutex_) = false;
};

using StoredRollupPtr = std::shared_ptr<StoredRollup>;

}  // namespace orrery::rollup_storage
