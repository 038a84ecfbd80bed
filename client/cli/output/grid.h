#pragma once

#include <absl/time/time.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "proto/types/batch.h"

namespace orrery::cli {

/// A value as people read it: printable, and `NULL` for NULL.
[[nodiscard]] std::string CellText(const Column& column, std::size_t row, absl::TimeZone zone);

/// Lines up cells in columns: numbers on the right, all else on the left.
class Grid {
 public:
  using Row = std::vector<std::string>;

  explicit Grid(const Schema& schema);

  /// Widens the columns to hold `row`, up to a limit.
  void Fit(const Row& row);
  void AppendCell(const Row& row, std::size_t column, std::string& text) const;

  [[nodiscard]] std::size_t width(std::size_t column) const { return widths_[column]; }
  [[nodiscard]] bool is_number(std::size_t column) const { return is_number_[column]; }

 private:
  std::vector<std::size_t> widths_;
  std::vector<bool> is_number_;
};

}  // namespace orrery::cli
