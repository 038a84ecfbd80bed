#include "engine/scan/rows/axis.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "engine/scan/joins/as_of_resolver.h"
#include "engine/scan/joins/attached_resolver.h"
#include "engine/scan/rows/common_step.h"
#include "proto/types/error.h"
#include "runtime/mutex.h"

namespace orrery::scan {
namespace {

constexpr std::uint64_t kMaxPositions = std::numeric_limits<std::uint32_t>::max() - 1;
/// So few positions cost less to fold than to think about.
constexpr double kAlwaysFolded = 512;
/// How many positions can be folded in the time that one row takes without the fold.
constexpr double kColumnFoldGain = 0.5;
constexpr double kDimensionFoldGain = 12;
constexpr double kDiskFoldGain = 64;
constexpr double kGainOverOneRead = 3;
/// How many rows are folded in the time that finding a block's reach takes.
constexpr std::size_t kFoldedRowsPerLook = 8;
/// A smaller range is not worth a look at the blocks for gaps in it.
constexpr std::uint64_t kSmallRange = 32;

struct IntegerRange {
  std::int64_t min = std::numeric_limits<std::int64_t>::max();
  std::int64_t max = std::numeric_limits<std::int64_t>::min();

  void Cover(std::int64_t low, std::int64_t high) {
    min = std::min(min, low);
    max = std::max(max, high);
  }
};

IntegerRange RangeIn(const Extent& extent, ColumnPlace place) {
  IntegerRange range;
  if (!extent.star().rows(place.table).is_resident()) {
    for (const Piece& piece : extent.pieces()) {
      if (piece.is_block() && !piece.statistics(place.column).all_null()) {
        const BlockStatistics& statistics = piece.statistics(place.column);
        range.Cover(statistics.min_integer(), statistics.max_integer());
      }
    }
    return range;
  }
  Mutex mutex;
  extent.VisitAll([&](Frame& frame, RowMask& mask) {
    frame.Keep(mask, mask.Count());
    const Column column = frame.Read(place);
    const auto values = column.values<std::int64_t>();
    IntegerRange found;
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (!column.IsNull(row)) {
        found.Cover(values[row], values[row]);
      }
    }
    const MutexLock lock(mutex);
    range.Cover(found.min, found.max);
  });
  return range;
}

std::int64_t CommonResolution(std::span<const ExpressionPtr> expressions) {
  std::int64_t resolution = 0;
  for (const ExpressionPtr& expression : expressions) {
    for (const ColumnId column : ColumnsOf(*expression)) {
      resolution = std::gcd(resolution, Resolution(*expression, column));
    }
  }
  return resolution;
}

}  // namespace

Axis::Axis(const Extent& extent, Kind kind, ColumnPlace place)
    : star_(&extent.star()),
      kind_(kind),
      place_(place),
      is_direct_(kind != Kind::kNumbering &&
                 (kind == Kind::kTable ? star_->table(place.table).parent : place.table) ==
                     extent.root()) {}

Axis Axis::OfTable(const Extent& extent, std::size_t table) {
  Axis axis(extent, Kind::kTable, {table});
  axis.size_ = extent.star().rows(table).limit();
  const Reach all{1, static_cast<std::uint32_t>(axis.size_ - 1)};
  std::size_t pieces_left = extent.pieces().size();
  for (const Piece& piece : extent.pieces()) {
    axis.reach_.Cover(axis.ReachOf(piece).value_or(all));
    // Leaving out the last few rows would save less than a look at the other pieces costs.
    if (axis.reach_.count() + --pieces_left * kFoldedRowsPerLook >= all.count()) {
      axis.reach_.Cover(all);
      break;
    }
  }
  return axis;
}

std::optional<Axis> Axis::OfColumn(const Extent& extent, std::size_t column,
                                   std::span<const ExpressionPtr> expressions) {
  const TableRows& table = extent.star().rows(extent.root());
  if (const KeySpace* keys = table.KeySpaceOf(column)) {
    Axis axis(extent, Kind::kCodes, {extent.root(), column});
    axis.size_ = keys->size();
    return axis;
  }
  if (table.TypeOf(column).physical() != Physical::kInt64 || column == ScanColumn::kRowId) {
    return std::nullopt;
  }
  Axis axis(extent, Kind::kRange, {extent.root(), column});
  const IntegerRange range = RangeIn(extent, axis.place_);
  if (range.min > range.max) {
    return axis;
  }
  axis.width_ = CommonResolution(expressions);
  const Int128 origin = Int128{range.min} - (range.min % axis.width_ + axis.width_) % axis.width_;
  if (const Int128 span = Int128{range.max} - range.min;
      axis.width_ == 1 && !table.is_resident() && span > kSmallRange && span < kTimeInfinity) {
    axis.width_ = CommonStep(extent.pieces(), column, range.min);
  }
  const Int128 positions = (range.max - origin) / axis.width_ + 2;
  if (positions > kMaxPositions || origin <= kTimeMinusInfinity || range.max == kTimeInfinity) {
    return std::nullopt;
  }
  axis.origin_ = static_cast<std::int64_t>(origin);
  axis.size_ = static_cast<std::size_t>(positions);
  return axis;
}

std::optional<Axis> Axis::OfCodes(const Extent& extent, ColumnPlace place) {
  const TableRows& table = extent.star().rows(place.table);
  if (!table.IsCoded(place.column)) {
    return std::nullopt;
  }
  Axis axis(extent, Kind::kCodes, place);
  axis.size_ = table.KeySpaceOf(place.column)->size();
  return axis;
}

Axis Axis::OfNumbering(const Extent& extent, std::shared_ptr<const Numbering> numbering) {
  Axis axis(extent, Kind::kNumbering, {});
  axis.size_ = numbering->size();
  axis.numbering_ = std::move(numbering);
  return axis;
}

std::optional<std::size_t> Axis::joined_table() const {
  return kind_ == Kind::kTable ? std::optional(place_.table) : std::nullopt;
}

bool Axis::is_joined_by_runs() const {
  return kind_ == Kind::kTable && is_direct_ && IsJoinedByRuns(*star_, place_.table);
}

std::optional<std::size_t> Axis::coded_column() const {
  if (!is_direct_) {
    return std::nullopt;
  }
  if (kind_ == Kind::kTable && !star_->table(place_.table).condition) {
    return star_->resolver(place_.table).ordinal_column();
  }
  return kind_ == Kind::kCodes ? std::optional(place_.column) : std::nullopt;
}

std::optional<std::size_t> Axis::stored_column() const {
  return kind_ == Kind::kRange ? place_.column : coded_column();
}

std::optional<std::pair<std::int64_t, std::int64_t>> Axis::StoredValues(std::uint32_t first,
                                                                        std::uint32_t last) const {
  if (kind_ != Kind::kRange) {
    return std::pair(first, last);
  }
  if (last == 0) {
    return std::nullopt;
  }
  const Int128 low = origin_ + Int128{std::max(first, 1U) - 1} * width_;
  const Int128 high = origin_ + Int128{last} * width_ - 1;
  return std::pair<std::int64_t, std::int64_t>(
      low, std::min<Int128>(high, std::numeric_limits<std::int64_t>::max()));
}

bool Axis::Covers(const Piece& piece) const {
  if (kind_ != Kind::kCodes || !is_direct_ || !piece.is_block()) {
    return true;
  }
  const BlockStatistics& statistics = piece.statistics(place_.column);
  return statistics.max_code > 0 || statistics.all_null();
}

bool Axis::IsWorthFolding(const Extent& extent, RowCost cost) const {
  if (kind_ != Kind::kTable) {
    return static_cast<double>(size_) <= kAlwaysFolded + kColumnFoldGain * extent.estimated_rows();
  }
  const auto wanted = extent.joined_rows(place_.table);
  const std::size_t rows = std::min(reach_.count(), wanted ? wanted->count() : size_);
  double gain = star_->rows(place_.table).is_resident() ? kDimensionFoldGain : kDiskFoldGain;
  if (cost == RowCost::kOneRead) {
    gain = kGainOverOneRead;
  }
  return static_cast<double>(rows) <= kAlwaysFolded + gain * extent.estimated_rows();
}

std::uint32_t Axis::PositionOf(std::int64_t value) const {
  return 1 + (static_cast<std::uint64_t>(value) - origin_) / width_;
}

std::optional<Reach> Axis::ReachOf(const Piece& piece) const {
  if (!piece.is_block() || !is_direct_) {
    return std::nullopt;
  }
  if (kind_ == Kind::kTable) {
    std::optional<Reach> reach = star_->resolver(place_.table).ReachOf(piece);
    if (reach && star_->table(place_.table).condition) {
      reach->zero = true;
    }
    return reach;
  }
  const BlockStatistics& statistics = piece.statistics(place_.column);
  if (kind_ == Kind::kCodes || statistics.all_null()) {
    return Reach::OfCodes(statistics);
  }
  return Reach{PositionOf(statistics.min_integer()), PositionOf(statistics.max_integer()),
               statistics.null_count > 0};
}

Rows Axis::Positions(Frame& frame, const Scratch<std::uint32_t>& room) const {
  if (kind_ == Kind::kTable) {
    return frame.RowsOf(place_.table);
  }
  if (kind_ == Kind::kCodes) {
    frame.ReadCodes(place_, room.first(frame.size()));
  } else if (kind_ == Kind::kNumbering) {
    numbering_->Number(frame, room.data());
  } else {
    RangePositions(frame, room.data());
  }
  return room.first(frame.size());
}

void Axis::LookUp(Frame& frame, const PositionTable& table, std::uint32_t* numbers) const {
  if (kind_ == Kind::kTable && !frame.KnowsRowsOf(place_.table) &&
      TryLookUpVersions(frame, place_.table, table, numbers)) {
    return;
  }
  const Scratch<std::uint32_t> room;
  table.Get(Positions(frame, room), numbers);
}

void Axis::RangePositions(Frame& frame, std::uint32_t* positions) const {
  const std::size_t size = frame.size();
  if (const Piece& piece = frame.piece();
      piece.is_block() && piece.segment->IsInFile(piece.block, place_.column)) {
    const ColumnBlock block = piece.Read(place_.column);
    if (const IntegerStream& stream = block.integers();
        stream.is_narrow() && stream.step() % width_ == 0) {
      frame.ReadOffsets(stream, stream.step() / width_, PositionOf(stream.base()), positions);
      if (RowMask nulls(size);
          block.null_bits() != nullptr && frame.KeepMarked(block.null_bits(), nulls)) {
        SetMarked(nulls.words(), size, 0, {positions, true});
      }
      return;
    }
  }
  const Column column = frame.Read(place_);
  Bucket(column.values<std::int64_t>().data(), size, origin_, width_, positions);
  const std::uint8_t* nulls = column.nulls().data();
  for (std::size_t row = 0; nulls != nullptr && row < size; ++row) {
    positions[row] &= nulls[row] - 1U;
  }
}

Extent Axis::JoinedExtent(const Extent& extent) const {
  Extent joined(*star_, place_.table, extent.joined_rows(place_.table));
  joined.DropPieces([&](const Piece& piece) {
    return piece.first_row > 0 &&
           (piece.first_row > reach_.last || piece.first_row + piece.row_count <= reach_.first);
  });
  return joined;
}

Column Axis::Values(Rows positions) const {
  const TableRows& table = star_->rows(place_.table);
  const Type type = table.TypeOf(place_.column);
  if (kind_ == Kind::kCodes) {
    return table.KeySpaceOf(place_.column)->Decode(positions, 0).WithType(type);
  }
  Column column = Column::Uninitialized(type, positions.size());
  const auto values = column.mutable_values<std::int64_t>();
  for (std::size_t row = 0; row < positions.size(); ++row) {
    const std::uint64_t steps = std::max(positions[row], 1U) - 1;
    values[row] = static_cast<std::int64_t>(origin_ + steps * width_);
    if (positions[row] == 0) {
      column.mutable_nulls()[row] = 1;
    }
  }
  return column;
}

Batch Axis::Read(const Layout& layout, Rows positions) const {
  if (kind_ == Kind::kTable) {
    return Frame(*star_, place_.table, positions).Read(layout);
  }
  if (kind_ == Kind::kNumbering) {
    const std::vector<Column> values = numbering_->Values(positions);
    Batch batch{.row_count = positions.size()};
    for (const ColumnId place : layout) {
      batch.columns.push_back(values[NumberOf(place)]);
    }
    return batch;
  }
  return {positions.size(), std::vector<Column>(layout.size(), Values(positions))};
}

void Axis::ForEachPart(const std::function<void(Rows)>& visit) const {
  star_->context().ParallelFor(
      (size_ + kMaxBlockRows - 1) / kMaxBlockRows, [&](std::size_t part, std::size_t /*worker*/) {
        const Scratch<std::uint32_t> room;
        const auto positions = room.first(std::min(kMaxBlockRows, size_ - part * kMaxBlockRows));
        std::iota(positions.begin(), positions.end(),
                  static_cast<std::uint32_t>(part * kMaxBlockRows));
        visit(positions);
      });
}

bool TryFold(const std::function<void()>& fold) {
  try {
    fold();
    return true;
  } catch (const Error& error) {
    // All that a value can cause, since the value may be one that no row has, or a hidden one.
    constexpr std::array kOfValues = {ErrorCode::kBadValue, ErrorCode::kResourceExhausted,
                                      ErrorCode::kInvalidArgument, ErrorCode::kNotFound,
                                      ErrorCode::kUnsupported};
    if (std::ranges::count(kOfValues, error.code()) == 0) {
      throw;
    }
    return false;
  }
}

}  // namespace orrery::scan
