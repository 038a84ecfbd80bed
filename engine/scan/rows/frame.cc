#include "engine/scan/rows/frame.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "storage/table/block_values.h"

namespace orrery::scan {
namespace {

void CopyIfInUse(const Scratch<std::uint32_t>& from, std::size_t count,
                 const Scratch<std::uint32_t>& to) {
  if (from.in_use()) {
    std::copy_n(from.data(), count, to.data());
  }
}

}  // namespace

Rows FirstRows(std::size_t count) {
  static const auto all_rows = [] {
    std::array<std::uint32_t, kMaxBlockRows> rows{};
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }();
  return {all_rows.data(), count};
}

Frame::Frame(const Star& star, std::size_t root, const Piece& piece, std::size_t worker)
    : star_(star),
      root_(root),
      piece_(piece),
      worker_(worker),
      size_(piece.row_count),
      rows_(star.table_count()) {
  if (!piece.is_block()) {
    std::iota(rows_[root].data(), rows_[root].data() + size_,
              static_cast<std::uint32_t>(piece.first_row));
  }
}

Frame::Frame(const Star& star, std::size_t root, const Piece& block, std::size_t worker,
             Rows selection)
    : Frame(star, root, block, worker) {
  if (selection.size() < size_) {
    size_ = selection.size();
    std::ranges::copy(selection, selection_.data());
  }
}

Frame::Frame(const Star& star, std::size_t root, Rows rows)
    : star_(star), root_(root), size_(rows.size()), rows_(star.table_count()) {
  std::ranges::copy(rows, rows_[root].data());
}

Frame::Frame(const Frame& source, Rows tags)
    : star_(source.star_),
      root_(source.root_),
      piece_(source.piece_),
      worker_(source.worker_),
      size_(source.size_),
      rows_(source.rows_.size()) {
  CopyIfInUse(source.selection_, size_, selection_);
  for (std::size_t table = 0; table < rows_.size(); ++table) {
    CopyIfInUse(source.rows_[table], size_, rows_[table]);
  }
  if (!tags.empty()) {
    std::ranges::copy(tags, tags_.data());
  }
}

Rows Frame::selection() const {
  return selection_.in_use() ? selection_.first(size_) : FirstRows(size_);
}

void Frame::Keep(const RowMask& mask, std::size_t count) {
  if (count == size_) {
    return;
  }
  const auto compact = [&](const Scratch<std::uint32_t>& numbers) {
    if (numbers.in_use()) {
      Compact(numbers.data(), size_, mask.words(), numbers.data());
    }
  };
  if (is_whole_block()) {
    Compact(nullptr, size_, mask.words(), selection_.data());
  } else {
    compact(selection_);
  }
  compact(tags_);
  std::ranges::for_each(rows_, compact);
  size_ = count;
}

Rows Frame::RowsOf(std::size_t table) {
  const bool is_known = rows_[table].in_use();
  const std::span<std::uint32_t> rows = rows_[table].first(size_);
  if (is_known) {
    return rows;
  }
  if (table == root_) {
    const auto first = static_cast<std::uint32_t>(piece_.first_row);
    std::ranges::transform(selection(), rows.begin(),
                           [&](std::uint32_t row) { return first + row; });
  } else {
    star_.resolver(table).Resolve(*this, rows);
    ApplyJoinCondition(table, rows);
  }
  return rows;
}

void Frame::ApplyJoinCondition(std::size_t table, std::span<std::uint32_t> rows) const {
  if (!star_.table(table).condition) {
    return;
  }
  const Column met =
      Frame(star_, table, rows).Evaluate(FrameExpression(star_.table(table).condition));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    rows[row] = met.IsNull(row) || met.values<std::int64_t>()[row] == 0 ? 0 : rows[row];
  }
}

Column Frame::Read(ColumnPlace place) {
  const TableRows& table = star_.rows(place.table);
  if (place.table != root_ || !piece_.is_block()) {
    return table.Read(place.column, RowsOf(place.table));
  }
  return is_whole_block() && place.column != ScanColumn::kRowId
             ? ReadBlockValues(table.table(), *piece_.segment, piece_.block, place.column)
             : table.Gather(piece_, place.column, selection());
}

Batch Frame::Read(const Layout& layout) {
  Batch batch{.row_count = size_};
  batch.columns.reserve(layout.size());
  for (const ColumnId column : layout) {
    batch.columns.push_back(Read(star_.place(column)));
  }
  return batch;
}

void Frame::ReadCodes(ColumnPlace place, std::span<Code> codes) {
  if (place.table != root_ || !piece_.is_block()) {
    star_.rows(place.table).ReadCodes(place.column, RowsOf(place.table), codes);
  } else if (piece_.statistics(place.column).all_null()) {
    std::ranges::fill(codes, 0);
  } else if (is_whole_block()) {
    piece_.Read(place.column).DecodeCodes(codes);
  } else {
    piece_.Read(place.column).GatherCodes(selection(), codes);
  }
}

void Frame::ReadIntegers(const IntegerStream& stream, std::int64_t* values) const {
  if (is_whole_block()) {
    stream.Decode(values);
  } else {
    stream.Gather(selection(), values);
  }
}

void Frame::ReadOffsets(const IntegerStream& stream, std::uint32_t scale, std::uint32_t shift,
                        std::uint32_t* out) const {
  if (is_whole_block()) {
    stream.DecodeOffsets(scale, shift, out);
  } else {
    stream.GatherOffsets(selection(), scale, shift, out);
  }
}

bool Frame::ReadFlags(const std::uint64_t* bits, std::uint8_t* flags) const {
  if (is_whole_block()) {
    ExpandBits(bits, size_, flags);
    return true;
  }
  RowMask flagged(size_);
  KeepInSet(selection_.data(), size_, bits, piece_.row_count, flagged.words());
  if (flagged.Count() == 0) {
    return false;
  }
  ExpandBits(flagged.words(), size_, flags);
  return true;
}

}  // namespace orrery::scan
