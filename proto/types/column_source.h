#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace orrery {

/// The stored column whose values a column of a result shows unchanged.
struct ColumnSource {
  /// The id of its table, or 0 if there is none.
  std::uint64_t table = 0;
  std::size_t position = 0;
};

/// One for each column of a result, or none at all.
using ColumnSources = std::vector<ColumnSource>;

}  // namespace orrery
