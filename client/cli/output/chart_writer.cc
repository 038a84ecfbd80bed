#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>
#include <vector>

#include "client/cli/output/grid.h"
#include "client/cli/output/result_writer.h"
#include "client/cli/terminal/display_text.h"
#include "proto/types/error.h"

namespace orrery::cli {
namespace {

constexpr std::size_t kMaxBars = 10'000;
constexpr std::size_t kMinBarCells = 10;
constexpr std::size_t kGap = 2;
constexpr std::array<std::string_view, 9> kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};

/// Draws the last column of numbers as bars from zero, beside all the columns.
class ChartWriter : public ResultWriter {
 public:
  explicit ChartWriter(const ResultStyle& style) : zone_(style.zone), grid_(style.schema) {
    Grid::Row header;
    for (const Field& field : style.schema) {
      measure_ = field.type.is_number() ? header.size() : measure_;
      header.push_back(Printable(field.name));
    }
    if (measure_ >= header.size()) {
      Fail(ErrorCode::kInvalidArgument,
           "A chart needs a column of numbers, and the result has none.");
    }
    Hold(std::move(header), 0);
  }

  void Add(const Batch& rows, std::string& /*text*/) override {
    if (bars_.size() + rows.row_count > kMaxBars + 1) {
      Fail(ErrorCode::kInvalidArgument,
           "A chart has at most {} bars. Group the rows, or add LIMIT.", kMaxBars);
    }
    for (std::size_t row = 0; row < rows.row_count; ++row) {
      Grid::Row cells;
      for (const Column& column : rows.columns) {
        cells.push_back(CellText(column, row, zone_));
      }
      const double value = std::strtod(cells[measure_].c_str(), nullptr);
      Hold(std::move(cells), std::isfinite(value) ? value : 0);
    }
  }

  void Finish(std::string& text) override {
    const std::size_t column_count = bars_.front().cells.size();
    std::size_t label_cells = 1;
    for (std::size_t column = 0; column < column_count; ++column) {
      label_cells += grid_.width(column) + kGap;
    }
    const std::size_t bar_cells =
        std::max(SizeOfTerminal(STDOUT_FILENO).columns, label_cells + kMinBarCells) - label_cells;
    const auto eighths = [&](double value) -> std::size_t {
      const long double range = static_cast<long double>(high_) - low_;
      return value == 0 ? 0 : std::max(1L, std::lround(std::abs(value) / range * bar_cells * 8));
    };
    const std::size_t zero_cell = (eighths(low_) + 7) / 8;
    for (const Bar& bar : bars_) {
      for (std::size_t column = 0; column < column_count; ++column) {
        grid_.AppendCell(bar.cells, column, text);
        text.append(kGap, ' ');
      }
      // Partial blocks exist only for bars that grow to the right.
      const std::size_t length =
          bar.value < 0 ? (eighths(bar.value) + 7) / 8 * 8 : eighths(bar.value);
      text.append(bar.value < 0 ? zero_cell - length / 8 : zero_cell, ' ');
      for (std::size_t cell = 0; cell < length / 8; ++cell) {
        text += kEighths.back();
      }
      text += kEighths[length % 8];
      text.erase(text.find_last_not_of(' ') + 1);
      text += '\n';
    }
  }

 private:
  struct Bar {
    Grid::Row cells;
    double value;
  };

  void Hold(Grid::Row cells, double value) {
    grid_.Fit(cells);
    low_ = std::min(low_, value);
    high_ = std::max(high_, value);
    bars_.push_back({std::move(cells), value});
  }

  absl::TimeZone zone_;
  Grid grid_;
  std::size_t measure_ = std::string::npos;
  std::vector<Bar> bars_;
  double low_ = 0;
  double high_ = 0;
};

}  // namespace

std::unique_ptr<ResultWriter> MakeChartWriter(const ResultStyle& style) {
  return std::make_unique<ChartWriter>(style);
}

}  // namespace orrery::cli
