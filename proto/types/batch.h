#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "proto/types/column.h"

namespace orrery {

struct Field {
  std::string name;
  Type type;

  friend bool operator==(const Field&, const Field&) = default;
};

using Schema = std::vector<Field>;

/// Rows, by column. It has a row count of its own because it may have no columns.
struct Batch {
  std::size_t row_count = 0;
  std::vector<Column> columns;

  [[nodiscard]] Batch Take(std::span<const std::uint32_t> rows) const;
  [[nodiscard]] Batch Slice(std::size_t first, std::size_t count) const;
  /// Copies the rows of `source`. A batch without columns takes on those of `source`.
  void Append(const Batch& source);
  [[nodiscard]] std::size_t ByteSize() const;
};

}  // namespace orrery
