#include "storage/paths/path_check.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "proto/types/error.h"
#include "storage/paths/block_paths.h"
#include "storage/paths/path_name.h"
#include "storage/paths/stored_path.h"

namespace orrery {
namespace {

template <typename T>
bool HaveSameRows(const Column& left, const Column& right) {
  if (left.size() != right.size()) {
    return false;
  }
  for (std::size_t row = 0; row < left.size(); ++row) {
    if (left.IsNull(row) != right.IsNull(row) ||
        (!left.IsNull(row) && left.values<T>()[row] != right.values<T>()[row])) {
      return false;
    }
  }
  return true;
}

class PathChecker {
 public:
  PathChecker(const StoredSegment& segment, std::size_t column, const TaskContext& context)
      : segment_(segment),
        column_(column),
        paths_(StoredPath::AllOf(segment, column)),
        dictionaries_(paths_.size(), Column(kByteaType)),
        by_block_(segment.block_count()),
        reservation_(context.memory, "Checking the paths of JSON") {
    for (std::size_t path = 0; path < paths_.size(); ++path) {
      context.cancellation.Check();
      for (const PathBlock* block : paths_[path].ByBlock()) {
        if (block == nullptr) {
          continue;
        }
        Expect(by_block_[block->block].try_emplace(paths_[path].name(), path, block).second,
               block->block);
        if (block->new_values != 0) {
          const Column added = paths_[path].Read(block->new_values).Decode(kByteaType);
          reservation_.Grow(added.ByteSize());
          dictionaries_[path].AppendColumn(added);
          static_cast<void>(TextsOfJsonb(added));
        }
      }
    }
  }

  void Check(std::size_t block) const {
    const auto& stored = by_block_[block];
    if (stored.empty()) {
      return;
    }
    std::optional<BlockPaths> found = FindPaths(segment_.ReadValues(block, column_));
    Expect(found && stored.contains(""), block);
    std::size_t matched = 1;
    for (const FoundPath& path : found->paths) {
      if (const auto place = stored.find(path.name); place != stored.end()) {
        Expect(Agrees(path, place->second.first, *place->second.second), block);
        ++matched;
      } else {
        found->left_out.push_back(HashOfPath(path.name));
      }
    }
    std::ranges::sort(found->left_out);
    Expect(matched == stored.size() &&
               std::ranges::equal(found->left_out, paths_[0].ReadLeftOut(*stored.at("").second)),
           block);
  }

 private:
  [[nodiscard]] bool Agrees(const FoundPath& found, std::size_t number,
                            const PathBlock& block) const {
    const StoredPath& path = paths_[number];
    const std::size_t row_count = segment_.row_count(block.block);
    PathSummary summary = PathSummary::Of(found, row_count);
    if (summary.numbers
            ? block.style != summary.numbers->style ||
                  path.statistics(block.numbers) != BlockStatistics::Of(summary.numbers->units) ||
                  !HasNumbers(path, block, summary.numbers->units)
            : block.numbers != 0) {
      return false;
    }
    if (block.values == 0) {
      return summary.NumbersSuffice(segment_.layout()->type(column_));
    }
    const ColumnBlock stored = path.Read(block.values);
    Column values;
    if (stored.is_coded()) {
      std::vector<Code> codes(stored.row_count());
      stored.DecodeCodes(codes);
      const BlockStatistics bounds = BlockStatistics::OfCodes(codes);
      if (bounds.max_code > dictionaries_[number].size()) {
        return false;
      }
      summary.statistics.min_code = bounds.min_code;
      summary.statistics.max_code = bounds.max_code;
      // Less one, code 0 is the row that yields NULL.
      std::ranges::for_each(codes, [](Code& code) { --code; });
      values = dictionaries_[number].Take(codes);
    } else {
      values = stored.Decode(kByteaType);
    }
    return path.statistics(block.values) == summary.statistics &&
           HaveSameRows<std::string_view>(values, found.Spread(found.values, row_count));
  }

  static bool HasNumbers(const StoredPath& path, const PathBlock& block, const Column& units) {
    return HaveSameRows<std::int64_t>(path.ReadNumbers(block).units, units);
  }

  void Expect(bool holds, std::size_t block) const {
    if (!holds) {
      const TableDefinition& table = segment_.layout()->definition;
      Fail(ErrorCode::kDataLoss,
           "Table \"{}\" is damaged: block {} in {} has paths that are not those of column \"{}\".",
           table.name, block, segment_.state().file->summary().file.file->path(),
           table.columns[column_].name);
    }
  }

  const StoredSegment& segment_;
  const std::size_t column_;
  const std::vector<StoredPath> paths_;
  std::vector<Column> dictionaries_;
  /// By name: the path's place in `paths_`, and what the block has of it.
  std::vector<absl::flat_hash_map<std::string_view, std::pair<std::size_t, const PathBlock*>>>
      by_block_;
  MemoryReservation reservation_;
};

}  // namespace

void CheckStoredPaths(const StoredSegment& segment, std::size_t column,
                      const TaskContext& context) {
  const PathChecker checker(segment, column, context);
  context.ParallelFor(segment.block_count(),
                      [&](std::size_t block, std::size_t) { checker.Check(block); });
}

}  // namespace orrery
