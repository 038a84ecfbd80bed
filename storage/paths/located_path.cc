#include "storage/paths/located_path.h"

#include <algorithm>
#include <utility>

#include "storage/encoding/block_encoder.h"
#include "storage/paths/path_name.h"

namespace orrery {
namespace {

/// One row in this many, or a block's worth, may be extracted before a query starts.
constexpr std::uint64_t kRowsPerExtractedRow = 128;

/// By block, the record of a search for its paths. Null where there was none.
std::vector<const PathBlock*> SearchesIn(const StoredSegment& segment,
                                         std::span<const StoredPath> paths) {
  return paths.empty() ? std::vector<const PathBlock*>(segment.block_count()) : paths[0].ByBlock();
}

bool HasAnyHash(std::span<const std::uint32_t> sorted, std::span<const std::uint32_t> hashes) {
  return std::ranges::any_of(
      hashes, [&](std::uint32_t hash) { return std::ranges::binary_search(sorted, hash); });
}

}  // namespace

std::optional<LocatedPath> LocatedPath::Of(const StoredTable& table, std::size_t column,
                                           std::span<const std::string> keys,
                                           PathExtractor extract) {
  if (keys.empty() || keys.size() > kMaxStoredPathKeys) {
    return std::nullopt;
  }
  std::string name;
  std::vector<std::uint32_t> hashes;
  for (const std::string& key : keys) {
    if (key.size() > kMaxStoredKeyBytes) {
      return std::nullopt;
    }
    hashes.push_back(HashOfPathsBelow(name));
    name = PathName(name, key);
  }
  hashes.push_back(HashOfPath(name));

  LocatedPath located{column, std::move(extract)};
  std::uint64_t rows = 0;
  std::uint64_t rows_to_extract = 0;
  for (const SegmentPtr& segment : table.stored_segments()) {
    const std::vector<StoredPath> paths = StoredPath::AllOf(*segment, column);
    const std::vector<const PathBlock*> searches = SearchesIn(*segment, paths);
    InSegment& own = located.segments.emplace_back(InSegment{segment.get()});
    std::vector<const PathBlock*> stored(searches.size());
    if (const auto found = std::ranges::find(paths, name, &StoredPath::name);
        found != paths.end()) {
      stored = own.path.emplace(*found).ByBlock();
    }
    own.blocks.resize(searches.size());
    for (std::size_t block = 0; block < searches.size(); ++block) {
      const PathBlock* search = searches[block];
      rows += segment->row_count(block);
      if (stored[block] != nullptr) {
        own.blocks[block] = {Place::kStored, stored[block]};
      } else if (search != nullptr ? !HasAnyHash(paths[0].ReadLeftOut(*search), hashes)
                                   : segment->statistics(block, column).all_null()) {
        own.blocks[block].place = Place::kNowhere;
      } else if (search == nullptr && table.layout()->type(column).id == TypeId::kJson) {
        return std::nullopt;  // Extracting may fail, even on a row that the query has no use for.
      } else {
        rows_to_extract += segment->row_count(block);
      }
    }
  }
  // Each path would read the documents once more.
  if (rows_to_extract > rows - rows / 8 || rows_to_extract == rows) {
    return std::nullopt;
  }
  located.is_nearly_whole =
      rows_to_extract <= std::max<std::uint64_t>(rows / kRowsPerExtractedRow,
                                                 std::min<std::uint64_t>(kMaxBlockRows, rows / 4));
  return located;
}

bool HoldsOnlyObjects(const StoredTable& table, std::size_t column) {
  const std::uint32_t hash = HashOfPath({});
  for (const SegmentPtr& segment : table.stored_segments()) {
    const std::vector<StoredPath> paths = StoredPath::AllOf(*segment, column);
    const std::vector<const PathBlock*> searches = SearchesIn(*segment, paths);
    for (std::size_t block = 0; block < searches.size(); ++block) {
      if (searches[block] != nullptr
              ? HasAnyHash(paths[0].ReadLeftOut(*searches[block]), {&hash, 1})
              : !segment->statistics(block, column).all_null()) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace orrery
