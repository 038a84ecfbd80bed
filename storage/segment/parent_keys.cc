#include "storage/table/parent_keys.h"

#include <algorithm>
#include <array>
#include <vector>

#include "storage/encoding/block_encoder.h"
#include "storage/segment/stored_segment.h"

namespace orrery {
namespace {

// Most runs are no longer, so writing this many copies takes no branch that is hard to predict.
constexpr std::uint32_t kCopiesAtOnce = 8;

// A binary search takes as long as expanding this many runs.
constexpr std::size_t kRunsPerSearch = 6;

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

const ParentRuns& RunsOfBlock(const Segment& segment, std::size_t block) {
  thread_local ParentRuns runs;
  segment.ReadParentRuns(block, runs);
  return runs;
}

}  // namespace

bool IsParentKey(const Table& table, std::size_t column) {
  const TableDefinition& definition = table.definition();
  return definition.parent_key &&
         std::ranges::count(definition.foreign_keys[*definition.parent_key].columns, column) > 0;
}

void FindParentRows(const ParentRuns& runs, std::span<const std::uint32_t> rows,
                    std::uint32_t* parent_rows) {
  const std::uint32_t* ends = runs.ends.data();
  const auto count = static_cast<std::uint32_t>(runs.ends.size());
  if (rows.size() * kRunsPerSearch < count) {
    // All searches take each step together, so that none waits for its own last one.
    std::fill_n(parent_rows, rows.size(), 0);
    for (std::uint32_t left = count; left > 0; left /= 2) {
      const std::uint32_t step = (left + 1) / 2;
      for (std::size_t index = 0; index < rows.size(); ++index) {
        const bool is_later = ends[parent_rows[index] + step - 1] <= rows[index];
        parent_rows[index] += step & -static_cast<std::uint32_t>(is_later);
      }
    }
    std::transform(parent_rows, parent_rows + rows.size(), parent_rows,
                   [&](std::uint32_t run) { return runs.parent_rows[run]; });
    return;
  }
  std::array<std::uint32_t, kMaxBlockRows + kCopiesAtOnce> all;
  ExpandValues(runs, runs.parent_rows.data(), all.data());
  std::ranges::transform(rows, parent_rows, [&](std::uint32_t row) { return all[row]; });
}

Column ReadParentKeys(const Segment& segment, std::size_t block, std::size_t column,
                      std::span<const std::uint32_t> parent_rows) {
  const auto& stored = dynamic_cast<const StoredSegment&>(segment.stored());
  const StoredSegment& parent = *stored.parent();
  const std::span<const std::size_t> key = stored.layout()->parent_key();
  const std::size_t source =
      parent.layout()->definition.primary_key[std::ranges::find(key, column) - key.begin()];
  const std::size_t parent_block = stored.parent_block(block);
  const Type type = stored.layout()->type(column);
  if (type.holds_views() || parent.statistics(parent_block, source).max_code > 0) {
    return parent.ReadValues(parent_block, source).Take(parent_rows).WithType(type);
  }
  return parent.Read(parent_block, source).Gather(type, parent_rows);
}

Column GatherParentKeys(const Segment& segment, std::size_t block, std::size_t column,
                        std::span<const std::uint32_t> rows) {
  std::vector<std::uint32_t> parent_rows(rows.size());
  FindParentRows(RunsOfBlock(segment, block), rows, parent_rows.data());
  return ReadParentKeys(segment, block, column, parent_rows);
}

Column ExpandParentKeys(const Segment& segment, std::size_t block, std::size_t column) {
  const ParentRuns& runs = RunsOfBlock(segment, block);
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
