#include "engine/scan/sequences/key_slices.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/row_order.h"

namespace orrery::scan {
namespace {

/// Two rows for each piece: none of its values comes before the first, or after the second.
Column BoundsOfPieces(const Extent& extent, std::size_t column) {
  const TableRows& table = extent.star().rows(0);
  const std::vector<Piece>& pieces = extent.pieces();
  Column bounds(table.TypeOf(column));
  if (bounds.type().physical() == Physical::kInt64 && table.KeySpaceOf(column) == nullptr) {
    for (const Piece& piece : pieces) {
      const BlockStatistics& statistics = piece.statistics(column);
      statistics.all_null() ? bounds.AppendNull() : bounds.Append(statistics.min_integer());
      statistics.null_count > 0 ? bounds.AppendNull() : bounds.Append(statistics.max_integer());
    }
    return bounds;
  }
  std::vector<Column> ends(pieces.size(), bounds);
  extent.star().context().ParallelFor(pieces.size(), [&](std::size_t index, std::size_t) {
    const std::array<std::uint32_t, 2> rows = {0, pieces[index].row_count - 1};
    ends[index].AppendColumn(table.Gather(pieces[index], column, rows));
  });
  for (const Column& both : ends) {
    bounds.AppendColumn(both);
  }
  return bounds;
}

/// The values at which slices start, but for the first.
Column ChooseCuts(const Extent& extent, const Column& bounds, std::size_t target_blocks) {
  const std::size_t target_rows =
      target_blocks * std::ranges::max(extent.pieces(), {}, &Piece::row_count).row_count;
  RowList starts = RowRange(0, extent.pieces().size());
  for (std::uint32_t& start : starts) {
    start *= 2;
  }
  const Column firsts = bounds.Take(starts);
  const std::array<SortColumn, 1> ascending{};
  RowList cuts;
  std::size_t rows = 0;
  for (const std::uint32_t piece :
       SortedRows({firsts.size(), {firsts}}, ascending, extent.star().context())) {
    if (rows >= target_rows && !firsts.IsNull(piece) &&
        (cuts.empty() || CompareValues(firsts, piece, firsts, cuts.back(), {}) > 0)) {
      cuts.push_back(piece);
      rows = 0;
    }
    rows += extent.pieces()[piece].row_count;
  }
  return firsts.Take(cuts);
}

}  // namespace

KeySlices::KeySlices(const Extent& extent, std::size_t target_blocks) {
  const std::vector<Piece>& pieces = extent.pieces();
  if (pieces.empty()) {
    return;
  }
  const Star& star = extent.star();
  const std::size_t column = star.rows(0).table().definition().sort_key.front();
  const Column bounds = BoundsOfPieces(extent, column);
  Column cuts = ChooseCuts(extent, bounds, target_blocks);
  has_nulls_ = std::ranges::count(bounds.nulls(), 1) > 0;
  if (has_nulls_) {
    cuts.AppendNull();
  }
  const auto slice_of = [&](std::size_t bound) {
    return FirstNot(0, cuts.size(), [&](std::size_t cut) {
      return CompareValues(cuts, cut, bounds, bound, {}) <= 0;
    });
  };
  // For each piece, where it ends each slice that it has rows in, but for the last.
  std::vector<RowList> ends(pieces.size());
  RowList divided = RowRange(0, pieces.size());
  std::erase_if(
      divided, [&](std::uint32_t index) { return slice_of(2 * index) == slice_of(2 * index + 1); });
  star.context().ParallelFor(divided.size(), [&](std::size_t morsel, std::size_t worker) {
    const std::size_t index = divided[morsel];
    const Column keys = Frame(star, 0, pieces[index], worker).Read(ColumnPlace{0, column});
    for (std::size_t cut = slice_of(2 * index), end = slice_of(2 * index + 1); cut < end; ++cut) {
      ends[index].push_back(FirstNot(0, keys.size(), [&](std::size_t row) {
        return CompareValues(keys, row, cuts, cut, {}) < 0;
      }));
    }
  });
  slices_.resize(cuts.size() + 1);
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    ends[index].push_back(pieces[index].row_count);
    std::uint32_t first = 0;
    for (std::size_t slice = slice_of(2 * index); const std::uint32_t end : ends[index]) {
      if (first < end) {
        slices_[slice].push_back({&pieces[index], std::exchange(first, end), end});
      }
      ++slice;
    }
  }
}

std::size_t KeySlices::MostRows() const {
  std::size_t most = 0;
  for (const std::vector<Part>& parts : slices_) {
    std::size_t rows = 0;
    for (const Part& part : parts) {
      rows += part.end - part.first;
    }
    most = std::max(most, rows);
  }
  return most;
}

}  // namespace orrery::scan
