#include "engine/scan/filters/comparison_filter.h"

#include <limits>

#include "engine/scan/aggregates/measure.h"

namespace orrery::scan {
namespace {

class ComparisonFilter final : public Filter {
 public:
  ComparisonFilter(const Extent& extent, const ExpressionPtr& condition)
      : op_(condition->compare),
        measures_(extent),
        left_(measures_.Add(condition->arguments[0])),
        right_(measures_.Add(condition->arguments[1])),
        evaluated_(MakeRowFilter(extent, {condition}, std::nullopt)) {}

  [[nodiscard]] bool is_plain() const { return left_.is_plain() && right_.is_plain(); }

  [[nodiscard]] Verdict Judge(const Piece& piece) const override {
    return evaluated_->Judge(piece);
  }

  void Apply(Frame& frame, RowMask& mask) const override {
    if (!frame.piece().is_block() || !TryMeasures(frame, mask)) {
      frame.Keep(mask, mask.Count());
      mask.SetAll(frame.size());
      evaluated_->Apply(frame, mask);
    }
  }

  [[nodiscard]] double cost() const override { return 5; }
  [[nodiscard]] double compact_below() const override { return 0.25; }

 private:
  bool TryMeasures(Frame& frame, RowMask& mask) const {
    MeasureReader reader(frame);
    const MeasureValuesPtr left = reader.Read(left_);
    const MeasureValuesPtr right = left ? reader.Read(right_) : nullptr;
    if (!right) {
      return false;
    }
    const Int128 most = left->bounds.magnitude() + right->bounds.magnitude();
    if (most >= std::numeric_limits<std::int64_t>::max()) {
      return false;
    }
    const Bounds bounds{-static_cast<std::int64_t>(most) - 1, static_cast<std::int64_t>(most) + 1};
    const MeasureValues difference(bounds,
                                   left->is_narrow && right->is_narrow && bounds.fits_32_bits());
    Combine(ArithmeticOp::kSubtract, left->lanes(), right->lanes(), frame.size(),
            difference.lanes());
    if (op_ == CompareOp::kNotEqual) {
      RowMask equal(frame.size());
      KeepWithin(difference, {0, 0}, equal);
      mask.Subtract(equal.words());
    } else {
      KeepWithin(difference, Passing(bounds), mask);
    }
    mask.Subtract(left->nulls ? left->nulls->words() : nullptr);
    mask.Subtract(right->nulls ? right->nulls->words() : nullptr);
    return true;
  }

  [[nodiscard]] Bounds Passing(Bounds differences) const {
    switch (op_) {
      case CompareOp::kLess:
        return {differences.min, -1};
      case CompareOp::kLessEqual:
        return {differences.min, 0};
      case CompareOp::kGreater:
        return {1, differences.max};
      case CompareOp::kGreaterEqual:
        return {0, differences.max};
      default:
        return {0, 0};
    }
  }

  static void KeepWithin(const MeasureValues& values, Bounds bounds, RowMask& mask) {
    if (values.is_narrow) {
      KeepBetween(values.data<std::uint32_t>(), mask.size(), bounds.min, bounds.max, mask.words());
    } else {
      KeepValuesBetween(values.data<std::int64_t>(), nullptr, mask.size(), bounds.min, bounds.max,
                        mask.words());
    }
  }

  CompareOp op_;
  MeasureSet measures_;
  const Measure& left_;
  const Measure& right_;
  FilterPtr evaluated_;
};

bool HaveSameUnits(Type left, Type right) {
  if (left.is_exact_number() && right.is_exact_number()) {
    return left.scale == right.scale;
  }
  return left == right && left.physical() == Physical::kInt64 && !left.has_synonyms();
}

}  // namespace

FilterPtr TryComparisonFilter(const Extent& extent, const ExpressionPtr& condition) {
  if (condition->kind != ExpressionKind::kCompare ||
      !HaveSameUnits(condition->arguments[0]->type, condition->arguments[1]->type)) {
    return nullptr;
  }
  auto filter = std::make_unique<ComparisonFilter>(extent, condition);
  return filter->is_plain() ? std::move(filter) : nullptr;
}

}  // namespace orrery::scan
