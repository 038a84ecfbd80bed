#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/mutex.h"
#include "storage/rollups/digests.h"
#include "storage/rollups/piece_copies.h"
#include "storage/rollups/sources.h"
#include "storage/rollups/used_keys.h"

namespace orrery::rollup_storage {

/// The keys that a key space must start with, for codes to mean what they did.
struct KeyPrefix {
  Code size = 1;
  std::uint64_t digest = 0;
};

/// Names all that a piece's rows were computed from, by content.
struct PieceInputs {
  std::uint64_t segment_id = 0;
  BlockRange blocks;
  /// Those of the blocks that are not deleted.
  std::uint64_t fact_count = 0;
  std::uint64_t file_digest = 0;
  std::uint64_t deletions_digest = 0;
  std::uint64_t layout_digest = 0;
  /// For each of `Sources::key_stores`.
  std::vector<KeyPrefix> key_prefixes;
  /// These two have one for each table.
  std::vector<UsedKeys> used_keys;
  std::vector<std::uint64_t> table_digests;
};

/// A rollup's rows for some blocks of one segment.
///
/// It is valid in a snapshot whose inputs have the same digests. It remembers the state of each
/// input that it last saw, and that state's digest. So an unchanged input costs a comparison, and a
/// changed dimension only the keys that changed: if key 7 moves from Paris to Rome, the digest of a
/// piece that uses key 7 loses Paris's term and gains Rome's.
///
/// Thread safety: safe.
class Piece {
 public:
  /// `rows` is null if there are none.
  Piece(PieceInputs inputs, SegmentFilePtr rows);
  /// For one that has just been computed: finds the digests of the tables and of the deletions.
  Piece(PieceInputs inputs, SegmentFilePtr rows, Sources& sources, const StoredSegment& segment,
        const TaskContext& context);

  [[nodiscard]] const PieceInputs& inputs() const { return inputs_; }
  [[nodiscard]] const SegmentFilePtr& rows() const { return rows_; }
  [[nodiscard]] std::uint64_t row_count() const { return rows_ ? rows_->summary().row_count : 0; }
  [[nodiscard]] std::uint64_t disk_bytes() const;

  /// Its files stay from now on, until `Discard`. Requires: no other thread has it yet.
  void Keep(FilePrefix record);
  /// Its files go with the last query that reads it.
  void Discard();

  /// `segment` is that of the facts with its id.
  [[nodiscard]] bool IsValid(Sources& sources, const StoredSegment& segment, KeyDigests& keys,
                             const TaskContext& context);
  /// What a query may read. Requires: it has rows. Throws: as `PieceCopies::Get`.
  [[nodiscard]] SegmentFilePtr VerifiedRows(PieceCopies& copies, const TaskContext& context) const {
    return copies.Get(copy_, rows_, context);
  }

 private:
  struct SeenTable {
    std::uint64_t revision = 0;
    std::shared_ptr<const DimensionRows> rows;
    std::int64_t moment = 0;
    std::uint64_t digest = 0;
  };
  struct Seen {
    /// These start with the right keys.
    std::vector<std::weak_ptr<KeyStore>> key_stores;
    std::shared_ptr<const RowSet> deleted;
    std::uint64_t deletions_digest = 0;
    std::vector<SeenTable> tables;

    [[nodiscard]] bool HasKeysOf(const Sources& sources) const;
    [[nodiscard]] bool IsStateOf(const Sources& sources, const StoredSegment& segment) const;
  };

  [[nodiscard]] bool HasPrefixes(const Sources& sources, KeyDigests& keys,
                                 const TaskContext& context) const;
  /// `last` may be null.
  [[nodiscard]] std::shared_ptr<const Seen> See(const Seen* last, Sources& sources,
                                                const StoredSegment& segment,
                                                const TaskContext& context) const;
  [[nodiscard]] SeenTable SeeTable(const SeenTable* last, Sources& sources, std::size_t table,
                                   const TaskContext& context) const;

  PieceInputs inputs_;
  const SegmentFilePtr rows_;
  FilePrefix record_;
  const std::shared_ptr<PieceCopies::Slot> copy_ = std::make_shared<PieceCopies::Slot>();

  Mutex seeing_;
  std::shared_ptr<const Seen> seen_ ABSL_GUARDED_BY(seeing_);
};

using PiecePtr = std::shared_ptr<Piece>;

}  // namespace orrery::rollup_storage
