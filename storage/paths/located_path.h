#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/paths/stored_path.h"
#include "storage/state/stored_table.h"

namespace orrery {

/// Takes a path from a column of documents, as text or as the documents' own type.
using PathExtractor = std::function<Column(const Column& documents, Type type)>;

/// Where each block of a table has its values at one path.
struct LocatedPath {
  enum class Place : std::uint8_t { kNowhere, kStored, kInDocuments };

  struct Block {
    Place place = Place::kInDocuments;
    const PathBlock* stored = nullptr;
  };

  struct InSegment {
    const StoredSegment* segment = nullptr;
    std::optional<StoredPath> path;
    std::vector<Block> blocks;
  };

  /// None if too little of the table is stored to gain anything. The table must outlive it.
  [[nodiscard]] static std::optional<LocatedPath> Of(const StoredTable& table, std::size_t column,
                                                     std::span<const std::string> keys,
                                                     PathExtractor extract);

  [[nodiscard]] Column Extract(std::size_t segment, std::size_t block, Type type) const {
    return extract(segments[segment].segment->ReadValues(block, column), type);
  }

  std::size_t column = 0;
  PathExtractor extract;
  std::vector<InSegment> segments;
  /// So few rows have it only in their documents that it pays to extract them beforehand, which
  /// gives every block codes and true bounds.
  bool is_nearly_whole = false;
};

/// Whether it is known that each document of the column is an object or NULL.
[[nodiscard]] bool HoldsOnlyObjects(const StoredTable& table, std::size_t column);

}  // namespace orrery
