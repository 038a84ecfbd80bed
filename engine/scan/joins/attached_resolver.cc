#include "engine/scan/joins/attached_resolver.h"

#include <algorithm>
#include <bit>

#include "engine/scan/joins/key_resolver.h"
#include "engine/scan/kernels.h"
#include "engine/scan/rows/frame.h"
#include "storage/encoding/bit_packing.h"
#include "storage/table/parent_keys.h"

namespace orrery::scan {
namespace {

// With fewer than one row in so many left, each is searched for.
constexpr std::size_t kRowsPerSearch = 24;

ParentRuns& ReadRuns(const Piece& block) {
  thread_local ParentRuns runs;
  block.segment->ReadParentRuns(block.block, runs);
  return runs;
}

/// Writes `shift` plus the place of each row's parent in its block.
void ReadParents(const Frame& frame, const ParentRuns& runs, std::uint32_t shift,
                 std::uint32_t* parents) {
  if (frame.size() * kRowsPerSearch < frame.piece().row_count) {
    FindParentRows(runs, frame.selection(), parents);
    std::transform(parents, parents + frame.size(), parents,
                   [shift](std::uint32_t row) { return row + shift; });
    return;
  }
  const Scratch<std::uint32_t> all;
  ExpandRuns(runs.parent_rows.data(), runs.ends.data(), runs.ends.size(), shift,
             frame.is_whole_block() ? parents : all.data());
  if (!frame.is_whole_block()) {
    Pick(all.data(), 0, frame.selection().data(), frame.size(), parents);
  }
}

class AttachedResolver final : public Resolver {
 public:
  AttachedResolver(const Star& star, std::size_t table)
      : parent_(star.rows(table)),
        detail_(star.table(table).parent),
        by_key_(MakeKeyResolver(star, table)) {}

  void Resolve(Frame& frame, std::span<std::uint32_t> rows) override {
    if (frame.root() == detail_ && frame.piece().is_block()) {
      ReadParents(frame, ReadRuns(frame.piece()), ParentBlock(parent_, frame.piece()).first_row,
                  rows.data());
    } else {
      by_key_->Resolve(frame, rows);
    }
  }

  [[nodiscard]] std::optional<Reach> ReachOf(const Piece& block) const override {
    const Piece& parents = ParentBlock(parent_, block);
    const auto first = static_cast<std::uint32_t>(parents.first_row);
    return Reach{first, first + parents.row_count - 1};
  }

 private:
  const TableRows& parent_;
  const std::size_t detail_;
  /// For detail rows that are read by number, not by block.
  const std::unique_ptr<Resolver> by_key_;
};

}  // namespace

std::unique_ptr<Resolver> MakeAttachedResolver(const Star& star, std::size_t table) {
  return std::make_unique<AttachedResolver>(star, table);
}

const Piece& ParentBlock(const TableRows& parent, const Piece& block) {
  return parent.BlocksOf(*block.segment->parent())[block.segment->parent_block(block.block)];
}

const ParentRuns& ParentRunsOf(const Frame& frame) {
  ParentRuns& runs = ReadRuns(frame.piece());
  if (frame.is_whole_block()) {
    return runs;
  }
  const Scratch<std::uint32_t> room;
  const std::uint32_t* parents = room.data();
  ReadParents(frame, runs, 0, room.data());
  std::size_t run = 0;
  std::uint32_t previous = parents[0];
  for (std::uint32_t row = 0; row < frame.size(); ++row) {
    run += parents[row] != previous ? 1 : 0;
    runs.parent_rows[run] = previous = parents[row];
    runs.ends[run] = row + 1;
  }
  runs.parent_rows.resize(run + 1);
  runs.ends.resize(run + 1);
  return runs;
}

void KeepRuns(const ParentRuns& runs, const RowMask& kept, RowMask& mask) {
  // First a bit for each row that fares otherwise than the row before it.
  RowMask changes(runs.ends.back());
  changes.ClearAll();
  std::uint64_t carry = 0;
  for (std::size_t word = 0; word < kept.word_count(); ++word) {
    const std::uint64_t bits = kept.words()[word];
    for (std::uint64_t left = bits ^ (bits << 1 | carry); left != 0; left &= left - 1) {
      const std::size_t run = word * 64 + std::countr_zero(left);
      if (run < runs.ends.size()) {
        changes.Set(run == 0 ? 0 : runs.ends[run - 1]);
      }
    }
    carry = bits >> 63;
  }
  std::uint64_t before = 0;
  for (std::size_t word = 0; word < mask.word_count(); ++word) {
    std::uint64_t bits = changes.words()[word];
    for (int distance = 1; distance < 64; distance *= 2) {
      bits ^= bits << distance;
    }
    bits ^= before;
    mask.words()[word] &= bits;
    before = -(bits >> 63);
  }
}

bool IsJoinedByRuns(const Star& star, std::size_t table) {
  const StarTable& joined = star.table(table);
  return joined.method == JoinMethod::kAttached && joined.parent == 0 && !joined.condition;
}

void KeepByParents(const Frame& frame, std::size_t table, const PositionSet& parents,
                   RowMask& mask) {
  const ParentRuns& runs = ReadRuns(frame.piece());
  const std::size_t first = ParentBlock(frame.star().rows(table), frame.piece()).first_row;
  const std::size_t count = runs.ends.size();
  RowMask kept(count);
  if (runs.parent_rows.back() - runs.parent_rows.front() + 1 == count) {
    parents.Intersect(first + runs.parent_rows.front(), kept);
  } else {
    const Scratch<std::uint32_t> positions;
    std::ranges::transform(runs.parent_rows, positions.data(),
                           [first](std::uint32_t row) { return first + row; });
    KeepInSet(positions.data(), count, parents.words(), parents.size(), kept.words());
  }
  KeepRuns(runs, kept, mask);
}

}  // namespace orrery::scan
