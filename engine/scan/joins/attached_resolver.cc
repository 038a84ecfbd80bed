#include "engine/scan/joins/attached_resolver.h"

#include <algorithm>

#include "engine/scan/joins/key_resolver.h"
#include "engine/scan/kernels.h"
#include "engine/scan/rows/frame.h"
#include "storage/encoding/bit_packing.h"
#include "storage/table/parent_keys.h"

namespace orrery::scan {
namespace {

// With fewer than one row in so many left, each is looked up.
constexpr std::size_t kRowsPerLookup = 3;

BlockRuns& RunsOf(const Frame& frame) {
  return BlockRuns::Of(*frame.piece().segment, frame.piece().block);
}

/// Writes `shift` plus the place of each row's parent in its block.
void ReadParents(const Frame& frame, std::uint32_t shift, std::uint32_t* parents) {
  if (frame.size() * kRowsPerLookup < frame.piece().row_count) {
    RunsOf(frame).FindParentRows(frame.selection(), parents);
    std::transform(parents, parents + frame.size(), parents,
                   [shift](std::uint32_t row) { return row + shift; });
    return;
  }
  const ParentRuns& runs = RunsOf(frame).runs();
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
      ReadParents(frame, ParentBlock(parent_, frame.piece()).first_row, rows.data());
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
  if (frame.is_whole_block()) {
    return RunsOf(frame).runs();
  }
  const Scratch<std::uint32_t> parents;
  const Scratch<std::uint32_t> ends;
  ReadParents(frame, 0, parents.data());
  const std::size_t count = CollapseRuns(parents.data(), frame.size(), ends.data());
  thread_local ParentRuns left;
  left.parent_rows.assign(parents.data(), parents.data() + count);
  left.ends.assign(ends.data(), ends.data() + count);
  return left;
}

bool IsJoinedByRuns(const Star& star, std::size_t table) {
  const StarTable& joined = star.table(table);
  return joined.method == JoinMethod::kAttached && joined.parent == 0 && !joined.condition;
}

void KeepByParents(const Frame& frame, std::size_t table, const PositionSet& parents,
                   RowMask& mask) {
  BlockRuns& block = RunsOf(frame);
  const ParentRuns& runs = block.runs();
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
  block.KeepRows(kept.words(), mask.words());
}

}  // namespace orrery::scan
