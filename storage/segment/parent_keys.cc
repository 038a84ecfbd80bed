#include "storage/table/parent_keys.h"

#include <algorithm>
#include <vector>

#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_bytes.h"
#include "storage/encoding/stream_kernels.h"
#include "storage/segment/segment_part.h"

namespace orrery {
namespace {

// Most runs are no longer, so writing this many copies takes no branch that is hard to predict.
constexpr std::uint32_t kCopiesAtOnce = 8;

// A binary search takes as long as marking the starts of this many runs.
constexpr std::size_t kRunsPerSearch = 24;
constexpr std::size_t kNoBlock = ~std::size_t{0};

/// `out` has room for `kCopiesAtOnce` more than the rows.
template <typename T>
void ExpandValues(const ParentRuns& runs, const T* values, T* out) {
  std::uint32_t row = 0;
  for (const std::uint32_t end : runs.ends) {
    for (const T value = *values++; row < end; row += kCopiesAtOnce) {
      std::fill_n(out + row, kCopiesAtOnce, value);
    }
    row = end;
  }
}

}  // namespace

bool IsParentKey(const Table& table, std::size_t column) {
  const TableDefinition& definition = table.definition();
  return definition.parent_key &&
         std::ranges::count(definition.foreign_keys[*definition.parent_key].columns, column) > 0;
}

BlockRuns& BlockRuns::Of(const Segment& segment, std::size_t block) {
  thread_local BlockRuns last;
  const auto [stored, stored_block] = LocateBlock(segment, block);
  const SegmentFilePtr& file = stored.state().file;
  if (last.file_.owner_before(file) || file.owner_before(last.file_)) {
    last.file_ = file;
    last.block_ = kNoBlock;
  }
  if (last.block_ != stored_block) {
    // Should the reading fail, these are the runs of no block.
    last.block_ = kNoBlock;
    last.starts_.clear();
    segment.ReadParentRuns(block, last.runs_);
    CheckBlock(last.runs_.ends.size() == last.runs_.parent_rows.size() &&
               last.runs_.ends.back() == segment.row_count(block));
    last.block_ = stored_block;
  }
  return last;
}

const std::uint64_t* BlockRuns::Starts() {
  if (starts_.empty()) {
    const std::uint32_t last_row = runs_.ends.back() - 1;
    starts_.resize(MaskWords(last_row + 1));
    std::uint64_t* starts = starts_.data();
    // The word stays in a register, so that no run waits for the store of the one before.
    std::uint64_t word = starts[0] = 1;
    std::uint32_t previous = 0;
    for (const std::uint32_t end : std::span(runs_.ends).first(runs_.ends.size() - 1)) {
      const std::uint32_t start = std::min(end, last_row);
      word &= -static_cast<std::uint64_t>(start / 64 == previous);
      previous = start / 64;
      starts[previous] = word |= std::uint64_t{1} << start % 64;
    }
  }
  return starts_.data();
}

void BlockRuns::FindParentRows(std::span<const std::uint32_t> rows, std::uint32_t* parent_rows) {
  const std::uint32_t* ends = runs_.ends.data();
  const auto count = static_cast<std::uint32_t>(runs_.ends.size());
  if (starts_.empty() && rows.size() * kRunsPerSearch < count) {
    // All searches take each step together, so that none waits for its own last one.
    std::fill_n(parent_rows, rows.size(), 0);
    for (std::uint32_t left = count; left > 0; left /= 2) {
      const std::uint32_t step = (left + 1) / 2;
      for (std::size_t index = 0; index < rows.size(); ++index) {
        const bool is_later = ends[parent_rows[index] + step - 1] <= rows[index];
        parent_rows[index] += step & -static_cast<std::uint32_t>(is_later);
      }
    }
  } else {
    FindRuns(Starts(), rows, parent_rows);
  }
  std::transform(parent_rows, parent_rows + rows.size(), parent_rows,
                 [of_run = runs_.parent_rows.data()](std::uint32_t run) { return of_run[run]; });
}

void BlockRuns::KeepRows(const std::uint64_t* kept, std::uint64_t* mask) {
  KeepRowsOfRuns(kept, Starts(), runs_.ends.back(), mask);
}

Column ReadParentKeys(const Segment& segment, std::size_t block, std::size_t column,
                      std::span<const std::uint32_t> parent_rows) {
  const StoredSegment& stored = LocateBlock(segment, block).first;
  const StoredSegment& parent = *stored.parent();
  const std::span<const std::size_t> key = stored.layout()->parent_key();
  const std::size_t source =
      parent.layout()->definition.primary_key[std::ranges::find(key, column) - key.begin()];
  const std::size_t parent_block = segment.parent_block(block);
  const Type type = stored.layout()->type(column);
  if (type.holds_views() || parent.statistics(parent_block, source).max_code > 0) {
    return parent.ReadValues(parent_block, source).Take(parent_rows).WithType(type);
  }
  return parent.Read(parent_block, source).Gather(type, parent_rows);
}

Column GatherParentKeys(const Segment& segment, std::size_t block, std::size_t column,
                        std::span<const std::uint32_t> rows) {
  std::vector<std::uint32_t> parent_rows(rows.size());
  BlockRuns::Of(segment, block).FindParentRows(rows, parent_rows.data());
  return ReadParentKeys(segment, block, column, parent_rows);
}

Column ExpandParentKeys(const Segment& segment, std::size_t block, std::size_t column) {
  const ParentRuns& runs = BlockRuns::Of(segment, block).runs();
  const Column keys = ReadParentKeys(segment, block, column, runs.parent_rows);
  Column expanded = Column::Uninitialized(keys.type(), runs.ends.back() + kCopiesAtOnce);
  expanded.ShareTextOf(keys);
  VisitPhysical(keys.type(), [&]<typename T>() {
    ExpandValues(runs, keys.values<T>().data(), expanded.mutable_values<T>().data());
  });
  expanded.Truncate(runs.ends.back());
  return expanded;
}

}  // namespace orrery
