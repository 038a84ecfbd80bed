#include "engine/scan/aggregates/measure.h"

#include <algorithm>
#include <limits>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/scan/aggregates/chosen_measure.h"
#include "engine/scan/aggregates/column_measures.h"
#include "engine/scan/kernels.h"
#include "proto/types/decimal.h"

namespace orrery::scan {
namespace {

constexpr ExactRange kInt64Range{std::numeric_limits<std::int64_t>::min(),
                                 std::numeric_limits<std::int64_t>::max()};
/// Each takes a block's worth of scratch.
constexpr std::size_t kMaxKeptValues = 8;

/// Room for results from `min` to `max`, or null if they may overflow `range`.
std::shared_ptr<MeasureValues> RoomFor(Int128 min, Int128 max, const ExactRange& range,
                                       bool has_narrow_inputs) {
  if (min < std::max(range.min, kInt64Range.min) || max > std::min(range.max, kInt64Range.max)) {
    return nullptr;
  }
  const Bounds bounds{static_cast<std::int64_t>(min), static_cast<std::int64_t>(max)};
  return std::make_shared<MeasureValues>(bounds, has_narrow_inputs && bounds.fits_32_bits());
}

class ConstantMeasure final : public Measure {
 public:
  explicit ConstantMeasure(std::int64_t value) : bounds_{value, value} {}

  [[nodiscard]] MeasureValuesPtr Compute(MeasureReader& reader) const override {
    auto values = std::make_shared<MeasureValues>(bounds_, bounds_.fits_32_bits());
    values->Visit([&](auto* data) { std::fill_n(data, reader.frame().size(), bounds_.min); });
    return values;
  }

 private:
  Bounds bounds_;
};

/// `input * factor + addend`.
class ScaledMeasure final : public Measure {
 public:
  ScaledMeasure(Type type, const Measure& input, std::int64_t factor, Int128 addend)
      : range_(RangeOf(type)), input_(input), factor_(factor), addend_(addend) {}

  [[nodiscard]] MeasureValuesPtr Compute(MeasureReader& reader) const override {
    const MeasureValuesPtr input = reader.Read(input_);
    if (!input) {
      return nullptr;
    }
    const auto [min, max] = std::minmax({Int128{input->bounds.min} * factor_ + addend_,
                                         Int128{input->bounds.max} * factor_ + addend_});
    const auto values = RoomFor(min, max, range_, input->is_narrow);
    if (values) {
      Scale(input->lanes(), reader.frame().size(), factor_, static_cast<std::int64_t>(addend_),
            values->lanes());
      values->nulls = input->nulls;
    }
    return values;
  }
  [[nodiscard]] bool is_plain() const override { return input_.is_plain(); }

 private:
  ExactRange range_;
  const Measure& input_;
  std::int64_t factor_;
  Int128 addend_;
};

class CombinedMeasure final : public Measure {
 public:
  CombinedMeasure(ArithmeticOp op, Type type, const Measure& left, const Measure& right)
      : op_(op),
        range_(RangeOf(type)),
        left_(left),
        right_(right),
        is_plain_(left.is_plain() && right.is_plain()) {}

  [[nodiscard]] MeasureValuesPtr Compute(MeasureReader& reader) const override {
    const MeasureValuesPtr left = reader.Read(left_);
    const MeasureValuesPtr right = left ? reader.Read(right_) : nullptr;
    if (!right) {
      return nullptr;
    }
    const auto [min, max] = std::minmax(
        {Apply(left->bounds.min, right->bounds.min), Apply(left->bounds.min, right->bounds.max),
         Apply(left->bounds.max, right->bounds.min), Apply(left->bounds.max, right->bounds.max)});
    const auto values = RoomFor(min, max, range_, left->is_narrow && right->is_narrow);
    if (!values) {
      return nullptr;
    }
    Combine(op_, left->lanes(), right->lanes(), reader.frame().size(), values->lanes());
    values->nulls = left->nulls ? left->nulls : right->nulls;
    if (left->nulls && right->nulls) {
      OrWords(right->nulls->words(), right->nulls->word_count(), values->nulls->words());
    }
    return values;
  }
  [[nodiscard]] bool is_plain() const override { return is_plain_; }

 private:
  [[nodiscard]] Int128 Apply(Int128 left, Int128 right) const {
    if (op_ == ArithmeticOp::kMultiply) {
      return left * right;
    }
    return op_ == ArithmeticOp::kAdd ? left + right : left - right;
  }

  ArithmeticOp op_;
  ExactRange range_;
  const Measure& left_;
  const Measure& right_;
  bool is_plain_;
};

bool HasExactArguments(const Expression& expression) {
  return expression.type.is_exact_number() &&
         std::ranges::all_of(expression.arguments, [](const ExpressionPtr& argument) {
           return argument->type.is_exact_number();
         });
}

/// Whether it is a cast that can neither fail nor change the units.
bool IsWidening(const Expression& expression) {
  if (expression.kind != ExpressionKind::kCast || !HasExactArguments(expression)) {
    return false;
  }
  const Type from = expression.arguments[0]->type;
  return expression.type.scale == from.scale &&
         RangeOf(expression.type).Contains(RangeOf(from).min) &&
         RangeOf(expression.type).Contains(RangeOf(from).max);
}

}  // namespace

std::optional<std::int64_t> SmallConstant(const Expression& expression) {
  const Value& value = expression.constant;
  if (expression.kind != ExpressionKind::kConstant || value.is_null()) {
    return std::nullopt;
  }
  const Int128 units =
      value.type().physical() == Physical::kInt64 ? value.As<std::int64_t>() : value.As<Int128>();
  return kInt64Range.Contains(units) ? std::optional<std::int64_t>(units) : std::nullopt;
}

MeasureValuesPtr MeasureReader::Read(const Measure& measure) {
  if (auto* kept = std::ranges::find(kept_, &measure, &Kept::measure); kept != kept_.end()) {
    MeasureValuesPtr values = kept->values;
    if (--kept->reads_left == 0) {
      kept_.erase(kept);
    }
    return values;
  }
  MeasureValuesPtr values = measure.Compute(*this);
  if (measure.user_count > 1 && kept_.size() < kMaxKeptValues) {
    kept_.push_back({&measure, values, measure.user_count - 1});
  }
  return values;
}

const Measure& MeasureSet::Add(const ExpressionPtr& expression) {
  if (IsWidening(*expression)) {
    return Add(expression->arguments[0]);
  }
  const auto known = std::ranges::find_if(measures_, [&](const auto& entry) {
    return SameExpression(*entry.first, *expression) && !IsVolatile(*expression);
  });
  Measure* measure = known != measures_.end() ? known->second.get() : nullptr;
  if (measure == nullptr) {
    std::unique_ptr<Measure> made = Make(expression);
    measure = measures_.emplace_back(expression, std::move(made)).second.get();
  }
  ++measure->user_count;
  return *measure;
}

std::unique_ptr<Measure> MeasureSet::Make(const ExpressionPtr& expression) {
  if (const std::optional<std::int64_t> constant = SmallConstant(*expression)) {
    return std::make_unique<ConstantMeasure>(*constant);
  }
  std::unique_ptr<Measure> measure = TryFoldedMeasure(extent_, expression);
  if (!measure && !extent_.star().Branch(extent_.root(), *expression)) {
    const ExpressionList& parts = expression->arguments;
    if (expression->kind == ExpressionKind::kColumn) {
      measure = TryStoredMeasure(extent_, *expression);
    } else if (expression->kind != ExpressionKind::kCase) {
      measure = TryCombined(*expression);
    } else if (const auto otherwise = parts.size() == 3 ? SmallConstant(*parts[2]) : std::nullopt) {
      measure = MakeChosenMeasure(extent_, parts, *otherwise, *this);
    }
  }
  return measure ? std::move(measure) : MakeEvaluatedMeasure(expression);
}

std::unique_ptr<Measure> MeasureSet::TryCombined(const Expression& expression) {
  using enum ArithmeticOp;
  if (!HasExactArguments(expression)) {
    return nullptr;
  }
  const ExpressionList& arguments = expression.arguments;
  const Type type = expression.type;
  if (expression.kind == ExpressionKind::kCast) {
    const int places = type.scale - arguments[0]->type.scale;
    return places < 0 || places > kMaxInt64Digits
               ? nullptr
               : std::make_unique<ScaledMeasure>(type, Add(arguments[0]), kPowersOfTen[places], 0);
  }
  const ArithmeticOp op = expression.arithmetic;
  if (expression.kind != ExpressionKind::kArithmetic || op == kDivide || op == kModulo) {
    return nullptr;
  }
  for (const std::size_t side : {0, 1}) {
    if (const std::optional<std::int64_t> constant = SmallConstant(*arguments[side])) {
      const Measure& input = Add(arguments[1 - side]);
      if (op == kMultiply) {
        return std::make_unique<ScaledMeasure>(type, input, *constant, 0);
      }
      return std::make_unique<ScaledMeasure>(
          type, input, op == kSubtract && side == 0 ? -1 : 1,
          op == kSubtract && side == 1 ? -Int128{*constant} : Int128{*constant});
    }
  }
  const Measure& left = Add(arguments[0]);
  return std::make_unique<CombinedMeasure>(op, type, left, Add(arguments[1]));
}

}  // namespace orrery::scan
