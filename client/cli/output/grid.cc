#include "client/cli/output/grid.h"

#include <algorithm>

#include "client/cli/terminal/display_text.h"
#include "proto/types/value_text.h"

namespace orrery::cli {
namespace {

/// One huge value sticks out, instead of padding every row to its size.
constexpr std::size_t kMaxWidth = 500;

}  // namespace

std::string CellText(const Column& column, std::size_t row, absl::TimeZone zone) {
  if (column.IsNull(row)) {
    return "NULL";
  }
  std::string text;
  AppendValueText(column, row, zone, text);
  return Printable(text);
}

Grid::Grid(const Schema& schema) : widths_(schema.size(), 1) {
  for (const Field& field : schema) {
    is_number_.push_back(field.type.is_number());
  }
}

void Grid::Fit(const Row& row) {
  for (std::size_t column = 0; column < row.size(); ++column) {
    widths_[column] = std::clamp(DisplayWidth(row[column]), widths_[column], kMaxWidth);
  }
}

void Grid::AppendCell(const Row& row, std::size_t column, std::string& text) const {
  const std::size_t padding =
      widths_[column] - std::min(DisplayWidth(row[column]), widths_[column]);
  text.append(is_number_[column] ? padding : 0, ' ');
  text += row[column];
  text.append(is_number_[column] ? 0 : padding, ' ');
}

}  // namespace orrery::cli
