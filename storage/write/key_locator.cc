#include "storage/write/key_locator.h"

#include <algorithm>

#include "storage/rows/row_comparison.h"
#include "storage/table/row_id.h"

namespace orrery {
namespace {

/// A block, and the keys from `first` to `end` that it may hold.
struct CandidateBlock {
  RowPlace place;
  std::size_t first = 0;
  std::size_t end = 0;
};

/// Rows `2 * block` and `2 * block + 1` are the bounds of a block.
Column BoundsOfBlocks(const StoredSegment& segment, std::size_t column) {
  const Type type = segment.layout()->type(column);
  Column bounds(type);
  bounds.Reserve(2 * segment.block_count());
  for (std::size_t block = 0; block < segment.block_count(); ++block) {
    const BlockStatistics& statistics = segment.statistics(block, column);
    bounds.AppendValue(statistics.Min(type));
    bounds.AppendValue(statistics.Max(type));
  }
  return bounds;
}

void AddCandidates(const StoredSegment& segment, std::size_t segment_number,
                   std::span<const std::size_t> columns, std::span<const Column> keys,
                   std::vector<CandidateBlock>& candidates) {
  std::vector<Column> bounds(columns.size());
  std::vector<RowComparison> parts;
  for (std::size_t part = 0; part < columns.size(); ++part) {
    bounds[part] = BoundsOfBlocks(segment, columns[part]);
    parts.emplace_back(keys.subspan(part, 1), std::span(bounds).subspan(part, 1));
  }
  for (std::size_t block = 0; block < segment.block_count(); ++block) {
    std::size_t first = 0;
    std::size_t end = keys.front().size();
    // While the bounds pin a column to one value, the keys left are sorted by the next.
    for (std::size_t part = 0; part < parts.size() && first < end; ++part) {
      first = parts[part].LowerBound(first, end, 2 * block);
      end = parts[part].UpperBound(first, end, 2 * block + 1);
      const auto own = std::span(bounds).subspan(part, 1);
      if (RowComparison(own, own)(2 * block, 2 * block + 1) != 0) {
        break;
      }
    }
    const auto is_admitted = [&](const RowComparison& part) {
      return part(first, 2 * block) >= 0 && part(first, 2 * block + 1) <= 0;
    };
    while (first < end && !std::ranges::all_of(parts, is_admitted)) {
      ++first;
    }
    if (first < end) {
      candidates.push_back({{segment_number, block}, first, end});
    }
  }
}

/// `compare(key, row)` orders a key and a row of the block.
template <typename Comparison>
void MatchSortedBlock(const StoredSegment& segment, const CandidateBlock& candidate,
                      Comparison compare, std::int64_t* found) {
  RowPlace place = candidate.place;
  const std::size_t row_count = segment.row_count(place.block);
  const std::size_t end = candidate.end;
  for (std::size_t key = candidate.first; place.row < row_count && key < end; ++place.row) {
    const bool is_live = !segment.IsDeleted(place.block, place.row);
    for (int order = 0; key < end && (order = compare(key, place.row)) <= 0; ++key) {
      if (order == 0 && is_live) {
        found[key] = place.id();
      }
    }
  }
}

void MatchBlock(const StoredSegment& segment, const CandidateBlock& candidate,
                std::span<const std::size_t> columns, std::span<const Column> keys,
                std::span<std::int64_t> found) {
  RowPlace place = candidate.place;
  const std::vector<Column> stored = segment.ReadKey(place.block, columns);
  const RowComparison compare(keys, stored);
  if (segment.layout()->IsStoredInKeyOrder()) {
    if (keys.size() > 1 || !IsPlainIntegers(keys[0]) || !IsPlainIntegers(stored[0])) {
      return MatchSortedBlock(segment, candidate, compare, found.data());
    }
    const auto compare_integers = [sought = keys[0].values<std::int64_t>().data(),
                                   held = stored[0].values<std::int64_t>().data()](
                                      std::size_t key, std::size_t row) {
      return sought[key] == held[row] ? 0 : (sought[key] < held[row] ? -1 : 1);
    };
    return MatchSortedBlock(segment, candidate, compare_integers, found.data());
  }
  for (const std::size_t row_count = segment.row_count(place.block); place.row < row_count;
       ++place.row) {
    std::size_t key = compare.LowerBound(candidate.first, candidate.end, place.row);
    for (int order = 0; key < candidate.end && (order = compare(key, place.row)) <= 0; ++key) {
      if (order == 0 && !segment.IsDeleted(place.block, place.row)) {
        found[key] = place.id();
      }
    }
  }
}

}  // namespace

std::vector<std::int64_t> LocateKeys(std::span<const SegmentPtr> segments,
                                     std::span<const Column> keys, const TaskContext& context) {
  std::vector<std::int64_t> found(keys.front().size(), kNoSuchRow);
  if (segments.empty()) {
    return found;
  }
  const std::vector<std::size_t> columns = segments.front()->layout()->KeyOrder();
  std::vector<CandidateBlock> candidates;
  for (std::size_t number = 0; number < segments.size(); ++number) {
    AddCandidates(*segments[number], number, columns, keys, candidates);
  }
  // A key has one live row at most, so no two morsels write the same result.
  context.ParallelFor(candidates.size(), [&](std::size_t index, std::size_t) {
    MatchBlock(*segments[candidates[index].place.segment], candidates[index], columns, keys, found);
  });
  return found;
}

}  // namespace orrery
