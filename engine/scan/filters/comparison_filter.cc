#include "engine/scan/filters/comparison_filter.h"

#include <optional>

#include "engine/scan/aggregates/measure_comparison.h"

namespace orrery::scan {
namespace {

class ComparisonFilter final : public Filter {
 public:
  ComparisonFilter(const Extent& extent, const ExpressionPtr& condition)
      : measures_(extent),
        comparison_(MeasureComparison::Of(*condition, measures_)),
        evaluated_(comparison_ ? MakeRowFilter(extent, {condition}, std::nullopt) : nullptr) {}

  [[nodiscard]] bool is_usable() const { return comparison_.has_value(); }

  [[nodiscard]] Verdict Judge(const Piece& piece) const override {
    return evaluated_->Judge(piece);
  }

  void Apply(Frame& frame, RowMask& mask) const override {
    if (MeasureReader reader(frame);
        !frame.piece().is_block() || !comparison_->TryKeep(reader, mask)) {
      frame.Keep(mask, mask.Count());
      mask.SetAll(frame.size());
      evaluated_->Apply(frame, mask);
    }
  }

  [[nodiscard]] double cost() const override { return 5; }
  [[nodiscard]] double compact_below() const override { return 0.25; }

 private:
  MeasureSet measures_;
  std::optional<MeasureComparison> comparison_;
  FilterPtr evaluated_;
};

}  // namespace

FilterPtr TryComparisonFilter(const Extent& extent, const ExpressionPtr& condition) {
  auto filter = std::make_unique<ComparisonFilter>(extent, condition);
  return filter->is_usable() ? std::move(filter) : nullptr;
}

}  // namespace orrery::scan
