#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "proto/types/column.h"

namespace orrery {

/// The values that the documents of one block have at one path.
struct FoundPath {
  std::string name;
  /// The distinct ones, as the bytes of jsonb. They are typed bytea, so that 1.0 and 1.00 differ.
  Column values;
  /// The rows that have the path, and for each its place in `values`.
  std::vector<std::uint16_t> rows;
  std::vector<std::uint16_t> places;

  /// Few of the block's rows have it.
  [[nodiscard]] bool is_rare() const;
  /// Gives each of the block's rows its own of `by_place`, which lines up with `values`, or NULL.
  [[nodiscard]] Column Spread(const Column& by_place, std::size_t row_count) const;
};

struct BlockPaths {
  /// Those worth storing, the commonest first.
  std::vector<FoundPath> paths;
  /// The hashes of all others that occur, and that of the empty name if a document is no object.
  std::vector<std::uint32_t> left_out;
};

/// Takes one block of json or jsonb. Of json it keeps only what `->>` shows, so that numbers,
/// booleans and arrays become strings. None if `->>` would fail on one of the documents.
[[nodiscard]] std::optional<BlockPaths> FindPaths(const Column& documents);

}  // namespace orrery
