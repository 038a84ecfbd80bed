#include "engine/scan/joins/attached_resolver.h"

#include <algorithm>

#include "engine/scan/joins/key_resolver.h"
#include "engine/scan/kernels.h"
#include "engine/scan/rows/frame.h"
#include "storage/encoding/bit_packing.h"

namespace orrery::scan {
namespace {

ParentRuns& ReadRuns(const Piece& block) {
  thread_local ParentRuns runs;
  block.segment->ReadParentRuns(block.block, runs);
  return runs;
}

/// Writes `shift` plus the place of each row's parent in its block.
void ReadParents(const Frame& frame, const ParentRuns& runs, std::uint32_t shift,
                 std::uint32_t* parents) {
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

}  // namespace orrery::scan
