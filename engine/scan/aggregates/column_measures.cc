#include "engine/scan/aggregates/column_measures.h"

#include <algorithm>
#include <limits>

#include "engine/scan/groups/key_numbers.h"
#include "engine/scan/kernels.h"
#include "engine/scan/rows/axis.h"
#include "runtime/mutex.h"

namespace orrery::scan {
namespace {

/// Null if a value does not fit 64 bits. A NULL's place holds 0.
std::shared_ptr<MeasureValues> ValuesOf(const Column& column) {
  auto result = std::make_shared<MeasureValues>(Bounds{}, false);
  auto* values = result->data<std::int64_t>();
  if (column.type().physical() == Physical::kInt64) {
    std::ranges::copy(column.values<std::int64_t>(), values);
  } else {
    bool fits = true;
    for (std::int64_t* next = values; const Int128 value : column.values<Int128>()) {
      *next = static_cast<std::int64_t>(value);
      fits &= *next++ == value;
    }
    if (!fits) {
      return nullptr;
    }
  }
  if (column.may_have_nulls()) {
    const Scratch<std::uint8_t> flags;
    std::ranges::copy(column.nulls(), flags.data());
    KeepFlagged(flags.data(), column.size(), result->nulls.emplace(column.size()).words());
    SetMarked(result->nulls->words(), column.size(), 0, result->lanes());
  }
  FindBounds(values, column.size(), result->bounds.min, result->bounds.max);
  return result;
}

class EvaluatedMeasure final : public Measure {
 public:
  explicit EvaluatedMeasure(const ExpressionPtr& expression) : expression_(expression) {}

  [[nodiscard]] MeasureValuesPtr Compute(MeasureReader& reader) const override {
    return ValuesOf(reader.frame().Evaluate(expression_));
  }
  [[nodiscard]] bool is_plain() const override { return false; }

 private:
  FrameExpression expression_;
};

/// A wide numeric is read from its low halves, in the blocks where those are its values.
class StoredMeasure final : public Measure {
 public:
  StoredMeasure(std::size_t column, Type type)
      : column_(column), is_wide_(type.physical() == Physical::kInt128) {}

  [[nodiscard]] MeasureValuesPtr Compute(MeasureReader& reader) const override {
    const Frame& frame = reader.frame();
    const BlockStatistics& statistics = frame.piece().statistics(column_);
    auto values = std::make_shared<MeasureValues>(Bounds{}, true);
    if (statistics.all_null()) {
      std::fill_n(values->data<std::int32_t>(), frame.size(), 0);
      values->nulls.emplace(frame.size());
      return values;
    }
    if (is_wide_ && !statistics.fits_64_bits()) {
      return nullptr;
    }
    const ColumnBlock block = frame.piece().Read(column_);
    const IntegerStream& stream = block.integers();
    values->bounds = {statistics.min_integer(), statistics.max_integer()};
    values->is_narrow = stream.is_narrow() && values->bounds.fits_32_bits();
    if (values->is_narrow) {
      frame.ReadOffsets(stream, stream.step(), stream.base(), values->data<std::uint32_t>());
    } else {
      frame.ReadIntegers(stream, values->data<std::int64_t>());
    }
    if (block.null_bits() != nullptr &&
        !frame.KeepMarked(block.null_bits(), values->nulls.emplace(frame.size()))) {
      values->nulls.reset();
    }
    return values;
  }

 private:
  std::size_t column_;
  bool is_wide_;
};

/// A value of 32 bits or fewer for each position of an axis.
class FoldedMeasure final : public Measure {
 public:
  FoldedMeasure(const Axis& axis, const Extent& extent, const ExpressionPtr& expression)
      : axis_(axis),
        cells_(axis.size(), std::uint64_t{1} << 32, extent.star().context().memory,
               kGroupingPurpose) {
    const FrameExpression plain(expression);
    if (axis.joined_table()) {
      axis.JoinedExtent(extent).VisitAll([&](Frame& frame, RowMask& mask) {
        frame.Keep(mask, mask.Count());
        Note(frame.RowsOf(frame.root()), frame.Evaluate(plain));
      });
    } else {
      axis.ForEachPart([&](Rows positions) {
        Note(positions, plain.evaluator.Evaluate(axis.Read(plain.layout, positions)));
      });
    }
    if (fits_ && bounds_.min >= 0 && bounds_.max + 1 < kMaxNarrowedRadix &&
        axis.size() > kCachedCells) {
      Narrow(extent.star().context().memory);
    }
  }

  [[nodiscard]] bool fits() const { return fits_; }

  [[nodiscard]] MeasureValuesPtr Compute(MeasureReader& reader) const override {
    Frame& frame = reader.frame();
    auto values = std::make_shared<MeasureValues>(bounds_, true);
    axis_.LookUp(frame, cells_, values->data<std::uint32_t>());
    if (MayBeNull(frame.piece())) {
      RowMask& nulls = values->nulls.emplace(frame.size());
      KeepBetween(values->data<std::uint32_t>(), frame.size(), null_cell_, null_cell_,
                  nulls.words());
      if (nulls.Count() == 0) {
        values->nulls.reset();
      }
    }
    return values;
  }

 private:
  static constexpr std::uint32_t kNull = 1U << 31;
  static constexpr std::int64_t kMaxNarrowedRadix = 1 << 16;
  static constexpr std::size_t kCachedCells = 1 << 13;

  [[nodiscard]] bool MayBeNull(const Piece& piece) const {
    if (has_other_nulls_ || !is_null_at_zero_) {
      return has_other_nulls_;
    }
    const std::optional<Reach> reach = axis_.ReachOf(piece);
    return !reach || reach->zero;
  }

  void Note(Rows positions, const Column& column) {
    const MeasureValuesPtr values = ValuesOf(column);
    if (values) {
      const Scratch<std::uint32_t> cells;
      std::copy_n(values->data<std::int64_t>(), positions.size(), cells.data());
      for (std::size_t row = 0; values->nulls && row < positions.size(); ++row) {
        cells.data()[row] = column.IsNull(row) ? kNull : cells.data()[row];
      }
      cells_.Set(positions, cells.data());
    }
    const MutexLock lock(mutex_);
    fits_ = fits_ && values && values->bounds.fits_32_bits();
    if (fits_) {
      bounds_ = {std::min(bounds_.min, values->bounds.min),
                 std::max(bounds_.max, values->bounds.max)};
      const bool is_null_at_zero = !positions.empty() && positions[0] == 0 && column.IsNull(0);
      is_null_at_zero_ = is_null_at_zero_ || is_null_at_zero;
      has_other_nulls_ = has_other_nulls_ ||
                         (values->nulls && values->nulls->Count() > (is_null_at_zero ? 1U : 0U));
    }
  }

  void Narrow(MemoryBudget& memory) {
    const auto null_cell = static_cast<std::uint32_t>(bounds_.max + 1);
    PositionTable narrow(cells_.size(), null_cell + 1, memory, kGroupingPurpose);
    axis_.ForEachPart([&](Rows positions) {
      const Scratch<std::uint32_t> numbers;
      cells_.Get(positions, numbers.data());
      std::ranges::replace(numbers.first(positions.size()), kNull, null_cell);
      narrow.Set(positions, numbers.data());
    });
    cells_ = std::move(narrow);
    null_cell_ = null_cell;
  }

  Axis axis_;
  PositionTable cells_;
  std::uint32_t null_cell_ = kNull;
  /// For the rest, while they are folded.
  Mutex mutex_;
  Bounds bounds_;
  bool fits_ = true;
  bool is_null_at_zero_ = false;
  bool has_other_nulls_ = false;
};

std::optional<Axis> AxisToFold(const Extent& extent, const ExpressionPtr& expression) {
  const Star& star = extent.star();
  if (const auto table = star.Branch(extent.root(), *expression)) {
    const Axis axis = Axis::OfTable(extent, *table);
    return axis.IsWorthFolding(extent, RowCost::kOneRead) &&
                   star.table(*table).method != JoinMethod::kAttached
               ? std::optional(axis)
               : std::nullopt;
  }
  const std::optional<ColumnPlace> place = star.OnlyColumn(*expression, extent.root());
  const std::optional<Axis> axis = place ? Axis::OfCodes(extent, *place) : std::nullopt;
  return axis && axis->IsWorthFolding(extent) ? axis : std::nullopt;
}

}  // namespace

std::unique_ptr<Measure> MakeEvaluatedMeasure(const ExpressionPtr& expression) {
  return std::make_unique<EvaluatedMeasure>(expression);
}

std::unique_ptr<Measure> TryStoredMeasure(const Extent& extent, const Expression& expression) {
  if (expression.kind != ExpressionKind::kColumn) {
    return nullptr;
  }
  const ColumnPlace place = extent.star().place(expression.column);
  const TableRows& table = extent.star().rows(place.table);
  const bool is_stored =
      place.table == extent.root() && !table.is_resident() && place.column != ScanColumn::kRowId &&
      table.KeySpaceOf(place.column) == nullptr &&
      (expression.type.physical() == Physical::kInt64 || expression.type.is_exact_number());
  return is_stored ? std::make_unique<StoredMeasure>(place.column, expression.type) : nullptr;
}

std::unique_ptr<Measure> TryFoldedMeasure(const Extent& extent, const ExpressionPtr& expression) {
  std::unique_ptr<FoldedMeasure> folded;
  if (const std::optional<Axis> axis = AxisToFold(extent, expression)) {
    TryFold([&] { folded = std::make_unique<FoldedMeasure>(*axis, extent, expression); });
  }
  return folded && folded->fits() ? std::move(folded) : nullptr;
}

}  // namespace orrery::scan
