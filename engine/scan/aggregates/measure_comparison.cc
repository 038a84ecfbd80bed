#include "engine/scan/aggregates/measure_comparison.h"

#include <algorithm>
#include <limits>

namespace orrery::scan {
namespace {

constexpr std::int64_t kGreatestInteger = std::numeric_limits<std::int64_t>::max();

bool HaveSameUnits(Type left, Type right) {
  if (left.is_exact_number() && right.is_exact_number()) {
    return left.scale == right.scale;
  }
  return left == right && left.physical() == Physical::kInt64 && !left.has_synonyms();
}

/// Requires: `wanted` lies within the values' bounds, or is empty.
void KeepWithin(const MeasureValues& values, Bounds wanted, RowMask& mask) {
  if (wanted.min > wanted.max) {
    mask.ClearAll();
  } else if (values.is_narrow) {
    KeepBetween(values.data<std::uint32_t>(), mask.size(), wanted.min, wanted.max, mask.words());
  } else {
    KeepValuesBetween(values.data<std::int64_t>(), nullptr, mask.size(), wanted.min, wanted.max,
                      mask.words());
  }
}

}  // namespace

std::optional<MeasureComparison> MeasureComparison::Of(const Expression& condition,
                                                       MeasureSet& measures) {
  const ExpressionList& sides = condition.arguments;
  if (condition.kind != ExpressionKind::kCompare ||
      !HaveSameUnits(sides[0]->type, sides[1]->type)) {
    return std::nullopt;
  }
  MeasureComparison comparison(condition.compare, measures.Add(sides[0]));
  if (!comparison.left_->is_plain()) {
    return std::nullopt;
  }
  if (const std::optional<std::int64_t> constant = SmallConstant(*sides[1]);
      constant && *constant > -kGreatestInteger && *constant < kGreatestInteger) {
    comparison.constant_ = *constant;
    return comparison;
  }
  comparison.right_ = &measures.Add(sides[1]);
  return comparison.right_->is_plain() ? std::optional(comparison) : std::nullopt;
}

bool MeasureComparison::TryKeep(MeasureReader& reader, RowMask& mask) const {
  const MeasureValuesPtr left = reader.Read(*left_);
  if (!left) {
    return false;
  }
  if (right_ == nullptr) {
    KeepCompared(*left, constant_, mask);
  } else {
    const MeasureValuesPtr right = reader.Read(*right_);
    const Int128 most = right ? left->bounds.magnitude() + right->bounds.magnitude() : 0;
    if (!right || most > kGreatestInteger) {
      return false;
    }
    const Bounds bounds{-static_cast<std::int64_t>(most), static_cast<std::int64_t>(most)};
    const MeasureValues difference(bounds,
                                   left->is_narrow && right->is_narrow && bounds.fits_32_bits());
    Combine(ArithmeticOp::kSubtract, left->lanes(), right->lanes(), mask.size(),
            difference.lanes());
    KeepCompared(difference, 0, mask);
    mask.Subtract(right->nulls ? right->nulls->words() : nullptr);
  }
  mask.Subtract(left->nulls ? left->nulls->words() : nullptr);
  return true;
}

void MeasureComparison::KeepCompared(const MeasureValues& values, std::int64_t constant,
                                     RowMask& mask) const {
  using enum CompareOp;
  Bounds wanted = values.bounds;
  if (op_ != kLess && op_ != kLessEqual) {
    wanted.min = std::max(wanted.min, constant + (op_ == kGreater ? 1 : 0));
  }
  if (op_ != kGreater && op_ != kGreaterEqual) {
    wanted.max = std::min(wanted.max, constant - (op_ == kLess ? 1 : 0));
  }
  if (op_ == kNotEqual) {
    RowMask equal(mask.size());
    KeepWithin(values, wanted, equal);
    mask.Subtract(equal.words());
  } else {
    KeepWithin(values, wanted, mask);
  }
}

}  // namespace orrery::scan
