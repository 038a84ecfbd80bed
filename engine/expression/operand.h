#pragma once

#include <cstddef>
#include <span>

#include "proto/types/column.h"

namespace orrery {

/// An input of a kernel: a value for each row, or one value that stands for every row.
struct Operand {
  Column column;
  bool constant = false;

  [[nodiscard]] Type type() const { return column.type(); }
  [[nodiscard]] std::size_t PositionOf(std::size_t row) const { return constant ? 0 : row; }
  [[nodiscard]] bool IsNull(std::size_t row) const { return column.IsNull(PositionOf(row)); }

  /// With a value for each of `rows` rows.
  [[nodiscard]] Column Expanded(std::size_t rows) const;
  /// An exact number held as Int128, at the same scale. Other operands stay as they are.
  [[nodiscard]] Operand Widened() const;
};

/// A column to be filled, in which the rows where any operand is NULL are NULL.
[[nodiscard]] Column StrictResult(Type type, std::size_t rows, std::span<const Operand> operands);

/// Stores Int128 values in the physical type of `type`. Requires: they fit, or are NULL.
[[nodiscard]] Column Narrowed(const Column& wide, Type type);

}  // namespace orrery
