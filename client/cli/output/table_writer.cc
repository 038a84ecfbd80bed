#include <cstdint>
#include <utility>
#include <vector>

#include "client/cli/output/grid.h"
#include "client/cli/output/result_writer.h"
#include "client/cli/terminal/display_text.h"
#include "client/sources/counted.h"

namespace orrery::cli {
namespace {

/// Widths are chosen for this many rows at a time, and never shrink.
constexpr std::size_t kHeldRows = 10'000;

std::string EscapeMarkdown(std::string_view cell) {
  std::string escaped;
  for (const char c : cell) {
    if (std::string_view("\\|`*_[]<>&~$").find(c) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += c;
  }
  return escaped;
}

class TableWriter : public ResultWriter {
 public:
  explicit TableWriter(const ResultStyle& style)
      : markdown_(style.format == Format::kMarkdown), zone_(style.zone), grid_(style.schema) {
    Grid::Row header;
    for (const Field& field : style.schema) {
      header.push_back(Printable(field.name));
    }
    Hold(std::move(header));
  }

  void Add(const Batch& rows, std::string& text) override {
    for (std::size_t row = 0; row < rows.row_count; ++row) {
      Grid::Row cells;
      for (const Column& column : rows.columns) {
        cells.push_back(CellText(column, row, zone_));
      }
      Hold(std::move(cells));
    }
    row_count_ += rows.row_count;
    if (held_.size() > kHeldRows) {
      Release(text);
    }
  }

  void Finish(std::string& text) override {
    Release(text);
    if (!markdown_) {
      text += "(" + sources::Counted(row_count_, "row") + ")\n";
    }
  }

 private:
  void Hold(Grid::Row row) {
    for (std::size_t i = 0; markdown_ && i < row.size(); ++i) {
      row[i] = EscapeMarkdown(row[i]);
    }
    grid_.Fit(row);
    held_.push_back(std::move(row));
  }

  void Release(std::string& text) {
    for (const Grid::Row& row : held_) {
      for (std::size_t column = 0; column < row.size(); ++column) {
        text += column > 0 ? " | " : (markdown_ ? "| " : " ");
        if (markdown_ || column + 1 < row.size() || grid_.is_number(column)) {
          grid_.AppendCell(row, column, text);
        } else {
          text += row[column];
        }
      }
      text += markdown_ ? " |\n" : "\n";
      if (!std::exchange(has_rule_, true)) {
        AppendRule(row.size(), text);
      }
    }
    held_.clear();
  }

  void AppendRule(std::size_t column_count, std::string& text) const {
    for (std::size_t column = 0; column < column_count; ++column) {
      text += markdown_ ? "|" : (column > 0 ? "+" : "");
      text.append(grid_.width(column) + 1, '-');
      text += markdown_ && grid_.is_number(column) ? ':' : '-';
    }
    text += markdown_ ? "|\n" : "\n";
  }

  bool markdown_;
  absl::TimeZone zone_;
  Grid grid_;
  std::vector<Grid::Row> held_;
  std::uint64_t row_count_ = 0;
  bool has_rule_ = false;
};

}  // namespace

std::unique_ptr<ResultWriter> MakeTableWriter(const ResultStyle& style) {
  return std::make_unique<TableWriter>(style);
}

}  // namespace orrery::cli
