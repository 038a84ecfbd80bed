#include "engine/scan/rows/frame.h"

#include <algorithm>
#include <array>
#include <functional>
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
      has_bits_(source.has_bits_),
      rows_(source.rows_.size()) {
  if (has_bits_) {
    std::copy_n(source.bits_.data(), MaskWords(piece_.row_count), bits_.data());
  }
  CopyIfInUse(source.selection_, size_, selection_);
  for (std::size_t table = 0; table < rows_.size(); ++table) {
    CopyIfInUse(source.rows_[table], size_, rows_[table]);
  }
  if (!tags.empty()) {
    std::ranges::copy(tags, tags_.data());
  }
}

Rows Frame::selection() const {
  if (has_bits_ && !selection_.in_use()) {
    Compact(nullptr, piece_.row_count, bits_.data(), selection_.data());
  }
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
  compact(selection_);
  if (is_whole_block()) {
    std::copy_n(mask.words(), mask.word_count(), bits_.data());
    has_bits_ = true;
  } else if (selection_.in_use() && count * kRowsPerBit < piece_.row_count) {
    has_bits_ = false;
  } else if (has_bits_) {
    KeepAmong(mask.words(), MaskWords(piece_.row_count), bits_.data());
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
  const ExpressionPtr& condition = star_.table(table).condition;
  if (!condition) {
    return;
  }
  const auto drop_failing = [&](Frame& frame, Rows places) {
    const Column met = frame.Evaluate(FrameExpression(condition));
    const std::int64_t* values = met.values<std::int64_t>().data();
    for (std::size_t index = 0; index < places.size(); ++index) {
      std::uint32_t& row = rows[places[index]];
      row = met.IsNull(index) || values[index] == 0 ? 0 : row;
    }
  };
  if (star_.Decides(table, *condition)) {
    Frame joined(star_, table, rows);
    drop_failing(joined, FirstRows(size_));
    return;
  }
  const Scratch<std::uint8_t> present;
  star_.rows(table).table().dimension().ReadPresence(rows, present.first(size_));
  RowMask mask(size_);
  KeepFlagged(present.data(), size_, mask.words());
  if (const std::size_t count = mask.Count(); count > 0) {
    Frame pairs(*this, FirstRows(size_));
    pairs.Keep(mask, count);
    drop_failing(pairs, pairs.tags());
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
  } else if (const ColumnBlock block = piece_.Read(place.column); !block.is_translated()) {
    const IntegerStream& stream = block.integers();
    ReadOffsets(stream, stream.step(), stream.base(), codes.data());
  } else if (is_whole_block()) {
    block.DecodeCodes(codes);
  } else {
    block.GatherCodes(selection(), codes);
  }
}

void Frame::ReadIntegers(const IntegerStream& stream, std::int64_t* values) const {
  if (is_whole_block()) {
    stream.Decode(values);
  } else if (const Scratch<std::uint32_t> offsets; stream.is_narrow()) {
    ReadOffsets(stream, 1, 0, offsets.data());
    Widen(offsets.data(), size_, stream.base(), stream.step(), values);
  } else {
    stream.Gather(selection(), values);
  }
}

void Frame::ReadOffsets(const IntegerStream& stream, std::uint32_t scale, std::uint32_t shift,
                        std::uint32_t* out) const {
  const std::uint32_t* packed = stream.width() > 0 ? stream.packed_offsets() : nullptr;
  if (is_whole_block()) {
    stream.DecodeOffsets(scale, shift, out);
  } else if (packed != nullptr && is_dense()) {
    UnpackMarked(packed, stream.width(), piece_.row_count, bits_.data(), size_, scale, shift, out);
  } else {
    stream.GatherOffsets(selection(), scale, shift, out);
  }
}

bool Frame::KeepMarked(const std::uint64_t* bits, RowMask& mask) const {
  if (is_whole_block()) {
    std::transform(bits, bits + mask.word_count(), mask.words(), mask.words(), std::bit_and());
  } else if (is_dense()) {
    KeepMarkedAmong(bits, bits_.data(), MaskWords(piece_.row_count), mask.words());
  } else {
    KeepInSet(selection().data(), size_, bits, piece_.row_count, mask.words());
  }
  return mask.Count() > 0;
}

}  // namespace orrery::scan
