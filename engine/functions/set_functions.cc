// generate_series, and the functions that list an array.

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/expression/coercion.h"
#include "engine/expression/evaluator.h"
#include "engine/expression/folding.h"
#include "engine/functions/registry.h"
#include "proto/types/array.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"

namespace orrery {
namespace {

constexpr std::string_view kSeriesName = "generate_series";

Int128 UnitsAt(const Operand& operand, std::size_t row) {
  const std::size_t position = operand.PositionOf(row);
  if (operand.type().physical() == Physical::kInt64) {
    return operand.column.values<std::int64_t>()[position];
  }
  const Int128 value = operand.column.values<Int128>()[position];
  return operand.type().id == TypeId::kInterval ? IntervalLength(value) : value;
}

/// Takes exact numbers of one scale, or two timestamps and an interval.
class SeriesCursor final : public SetCursor {
 public:
  explicit SeriesCursor(const Call& call) : call_(call) {}

  void Start(std::size_t row) override {
    next_ = UnitsAt(call_.arguments[0], row);
    last_ = UnitsAt(call_.arguments[1], row);
    step_ = UnitsAt(call_.arguments[2], row);
    rows_left_ = CountOfEvenSteps();
    calendar_step_.reset();
    if (call_.type.is_time()) {
      const Operand& step = call_.arguments[2];
      const Interval parts = Interval::Unpack(step.column.values<Int128>()[step.PositionOf(row)]);
      if (parts.months != 0 || (parts.days != 0 && call_.type.id == TypeId::kTimestampTz &&
                                call_.zone != absl::UTCTimeZone())) {
        calendar_step_ = step.column.Slice(step.PositionOf(row), 1);
      }
    }
  }

  std::size_t Append(std::size_t most, std::span<Column> columns) override {
    if (calendar_step_) {
      return StepThroughCalendar(most, columns[0]);
    }
    const std::size_t count = std::min(most, rows_left_);
    call_.type.physical() == Physical::kInt128 ? StepEvenly<Int128>(count, columns[0])
                                               : StepEvenly<std::int64_t>(count, columns[0]);
    Skip(count);
    return count;
  }

  [[nodiscard]] std::optional<SetLength> Length() const override {
    return SetLength{rows_left_, !calendar_step_};
  }

  // Unsigned, since a product may wrap on the way to a value that fits.
  void Skip(std::uint64_t rows) override {
    next_ = static_cast<Int128>(static_cast<UInt128>(next_) + static_cast<UInt128>(step_) * rows);
    rows_left_ -= rows;
  }

 private:
  [[nodiscard]] std::uint64_t CountOfEvenSteps() const {
    if (step_ == 0) {
      Fail(ErrorCode::kBadValue, "The step of generate_series cannot be zero.");
    }
    const Int128 low = step_ > 0 ? next_ : last_;
    const Int128 high = step_ > 0 ? last_ : next_;
    if (call_.type.is_time() && !(IsFiniteTime(low) && IsFiniteTime(high))) {
      Fail(ErrorCode::kBadValue, "The bounds of generate_series must be finite.");
    }
    if (low > high) {
      return 0;
    }
    const UInt128 steps = (static_cast<UInt128>(high) - low) / (step_ > 0 ? step_ : -step_);
    return std::min<UInt128>(steps, std::numeric_limits<std::int64_t>::max()) + 1;
  }

  template <typename T>
  void StepEvenly(std::size_t count, Column& column) const {
    const UInt128 step = step_;
    UInt128 next = next_;
    const auto take_next = [&] { return static_cast<T>(std::exchange(next, next + step)); };
    if (column.empty()) {
      column = Column::Uninitialized(column.type(), count);
      std::ranges::generate(column.mutable_values<T>(), take_next);
      return;
    }
    for (std::size_t row = 0; row < count; ++row) {
      column.Append(take_next());
    }
  }

  // Each value comes from the one before, so January 31 leads to February 28 and to March 28.
  std::size_t StepThroughCalendar(std::size_t most, Column& column) {
    if (!advance_) {
      advance_.emplace(MakeOperator("+", MakeColumn(ColumnId{0}, call_.type),
                                    MakeColumn(ColumnId{1}, kIntervalType), {.zone = call_.zone}),
                       FirstColumns(2));
    }
    std::size_t count = 0;
    for (; count < most && (step_ > 0 ? next_ <= last_ : next_ >= last_); ++count) {
      column.Append(static_cast<std::int64_t>(next_));
      const Batch current{1, {column.Slice(column.size() - 1, 1), *calendar_step_}};
      next_ = advance_->Evaluate(current).values<std::int64_t>()[0];
    }
    return count;
  }

  const Call& call_;
  Int128 next_ = 0;
  Int128 last_ = 0;
  Int128 step_ = 0;
  std::uint64_t rows_left_ = 0;
  /// Set for a step in months, or in a zone's days.
  std::optional<Column> calendar_step_;
  std::optional<Evaluator> advance_;
};

bool IsTimeSeries(const ExpressionList& bounds) {
  return std::ranges::any_of(bounds, [](const ExpressionPtr& bound) {
    return bound->type.is_time() || bound->type == kIntervalType;
  });
}

Type SeriesType(const ExpressionList& bounds) {
  if (IsTimeSeries(bounds)) {
    if (bounds.size() == 2) {
      Fail(ErrorCode::kInvalidArgument,
           "A series of times needs a step, such as INTERVAL '1 day'.");
    }
    // As in PostgreSQL, dates become the preferred type.
    const Type ends = CommonType(std::span(bounds).first(2), kSeriesName);
    return ends == kTimestampType ? kTimestampType : kTimestampTzType;
  }
  if (std::ranges::all_of(bounds, &Expression::untyped)) {
    return kBigIntType;
  }
  const Type type = CommonType(bounds, kSeriesName);
  if (type.is_floating_decimal()) {
    // Even steps need one scale.
    return Type::Numeric(kMaxNumericDigits, kMaxInt64Digits);
  }
  if (!type.is_exact_number()) {
    Fail(ErrorCode::kInvalidArgument, "generate_series takes integers, numerics or times, not {}.",
         type.ToString());
  }
  return type;
}

void BindSeries(SetCall& call, const ExpressionContext& context) {
  ExpressionList& bounds = call.arguments;
  if (bounds.size() < 2 || bounds.size() > 3) {
    Fail(ErrorCode::kInvalidArgument,
         "generate_series takes a first value, a last value and perhaps a step.");
  }
  if (bounds.size() == 2 && !IsTimeSeries(bounds)) {
    bounds.push_back(MakeNumberLiteral("1"));
  }
  const Type type = SeriesType(bounds);
  for (ExpressionPtr& bound : bounds) {
    const Type wanted = &bound == &bounds[2] && type.is_time() ? kIntervalType : type;
    bound = MakeAssignmentCast(std::move(bound), wanted, context);
  }
  call.columns = {{"", type}};
  call.kernel = [](const Call& rows) { return std::make_unique<SeriesCursor>(rows); };
}

class ElementCursor final : public SetCursor {
 public:
  explicit ElementCursor(const Call& call) : arrays_(call.arguments[0]) {}

  void Start(std::size_t row) override { rest_ = arrays_[row]; }
  std::size_t Append(std::size_t most, std::span<Column> columns) override {
    return TakeElements(rest_, most, columns[0]);
  }
  [[nodiscard]] std::optional<SetLength> Length() const override {
    return SetLength{CountElements(rest_)};
  }

 private:
  ArgumentReader<std::string_view> arrays_;
  std::string_view rest_;
};

auto StartSubscripts(const Call& call, std::size_t row) {
  const bool is_reversed = ArgumentReader<std::int64_t>(call.arguments[2])[row] != 0;
  const auto count = static_cast<std::int64_t>(
      ArgumentReader<std::int64_t>(call.arguments[1])[row] == 1
          ? CountElements(ArgumentReader<std::string_view>(call.arguments[0])[row])
          : 0);
  const std::int64_t first = call.arguments[0].type().first_subscript();
  return [=, given = std::int64_t{0}](std::span<Column> columns) mutable {
    if (given == count) {
      return false;
    }
    columns[0].Append(first + (is_reversed ? count - 1 - given : given));
    ++given;
    return true;
  };
}

auto StartNumberedElements(const Call& call, std::size_t row) {
  return [rest = ArgumentReader<std::string_view>(call.arguments[0])[row],
          number = std::int64_t{0}](std::span<Column> columns) mutable {
    if (TakeElements(rest, 1, columns[0]) == 0) {
      return false;
    }
    columns[1].Append(++number);
    return true;
  };
}

auto StartOneRow(const Call& call, std::size_t row) {
  return [&value = call.arguments[0], row, is_given = false](std::span<Column> columns) mutable {
    if (!is_given) {
      columns[0].AppendValue(value.column.ValueAt(value.PositionOf(row)));
    }
    return !std::exchange(is_given, true);
  };
}

}  // namespace

SetCall SetOfOne(std::string name, ExpressionPtr value) {
  value = SettleType(std::move(value));
  return {.name = std::move(name),
          .arguments = {value},
          .columns = {{"", value->type}},
          .kernel = RowByRow(StartOneRow),
          .strict = false};
}

SetCall SetOfElements(ExpressionPtr array) {
  const Type element = array->type.element();
  return {.name = "unnest",
          .arguments = {std::move(array)},
          .columns = {{"", element}},
          .kernel = [](const Call& call) { return std::make_unique<ElementCursor>(call); }};
}

void AddSetFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddBoundSet(kSeriesName, {kAny}, BindSeries).variadic = true;
  registry.AddBoundSet("unnest", {kAnyArray}, [](SetCall& call, const ExpressionContext&) {
    call = SetOfElements(call.arguments[0]);
  });
  registry.AddBoundSet("_pg_expandarray", {kAnyArray}, [](SetCall& call, const ExpressionContext&) {
    call.columns = {{"x", call.arguments[0]->type.element()}, {"n", kIntegerType}};
    call.kernel = RowByRow(StartNumberedElements);
  });
  registry
      .AddSet("generate_subscripts", {kAnyArray, kInteger, kBoolean}, {{"", kIntegerType}},
              RowByRow(StartSubscripts))
      .defaults = {Value::Boolean(false)};
}

}  // namespace orrery
