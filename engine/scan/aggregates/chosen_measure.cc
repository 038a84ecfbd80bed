#include "engine/scan/aggregates/chosen_measure.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/scan/aggregates/measure_comparison.h"
#include "engine/scan/filters/filter_chain.h"

namespace orrery::scan {
namespace {

/// The terms of a condition. Those that compare several columns use the measures of all the sums,
/// since sums by bands compare one expression many times.
struct ChoiceTerms {
  ChoiceTerms(const Extent& extent, const ExpressionPtr& condition, MeasureSet& shared) {
    const Star& star = extent.star();
    for (const Condition& term : ConditionsOf(condition)) {
      const Expression& test = *term.expression;
      const bool has_axis =
          star.OnlyColumn(test, extent.root()) || star.Branch(extent.root(), test);
      if (const auto comparison = has_axis ? std::nullopt : MeasureComparison::Of(test, shared)) {
        comparisons.push_back(*comparison);
      } else {
        others.push_back(term);
      }
    }
  }

  std::vector<MeasureComparison> comparisons;
  std::vector<Condition> others;
};

class ChosenMeasure final : public Measure {
 public:
  ChosenMeasure(Extent whole, ChoiceTerms terms, const ExpressionPtr& value, std::int64_t otherwise)
      : extent_(std::move(whole)),
        comparisons_(std::move(terms.comparisons)),
        chain_(extent_, std::move(terms.others)),
        measures_(extent_),
        value_(measures_.Add(value)),
        constant_(SmallConstant(*value)),
        otherwise_(otherwise) {}

  [[nodiscard]] MeasureValuesPtr Compute(MeasureReader& reader) const override {
    const Frame& frame = reader.frame();
    RowMask mask(frame.size());
    for (const MeasureComparison& comparison : comparisons_) {
      if (!frame.piece().is_block() || !comparison.TryKeep(reader, mask)) {
        return nullptr;
      }
    }
    const bool has_piece = extent_.Has(frame.piece());
    if (has_piece && constant_ && chain_.empty()) {
      return OneOfTwo(*constant_, mask);
    }
    Frame chosen(frame, FirstRows(frame.size()));
    const std::size_t count = has_piece ? chain_.Mark(chosen, mask) : 0;
    if (count == 0) {
      return AllOtherwise({otherwise_, otherwise_}, true, frame.size());
    }
    if (constant_ && chosen.size() == frame.size()) {
      return OneOfTwo(*constant_, mask);
    }
    chosen.Keep(mask, count);
    const MeasureValuesPtr found = MeasureReader(chosen).Read(value_);
    return found ? Spread(*found, chosen.tags(), frame.size()) : nullptr;
  }
  [[nodiscard]] bool is_plain() const override { return false; }

 private:
  /// With room for other values within `bounds`.
  [[nodiscard]] std::shared_ptr<MeasureValues> AllOtherwise(Bounds bounds, bool may_be_narrow,
                                                            std::size_t size) const {
    bounds = {std::min(bounds.min, otherwise_), std::max(bounds.max, otherwise_)};
    auto values = std::make_shared<MeasureValues>(bounds, may_be_narrow && bounds.fits_32_bits());
    values->Visit([&](auto* out) { std::fill_n(out, size, otherwise_); });
    return values;
  }

  [[nodiscard]] MeasureValuesPtr OneOfTwo(std::int64_t value, const RowMask& chosen) const {
    const auto values = AllOtherwise({value, value}, true, chosen.size());
    SetMarked(chosen.words(), chosen.size(), value, values->lanes());
    return values;
  }

  [[nodiscard]] MeasureValuesPtr Spread(const MeasureValues& found, Rows places,
                                        std::size_t size) const {
    const auto values = AllOtherwise(found.bounds, found.is_narrow, size);
    values->Visit([&](auto* out) {
      found.Visit([&](const auto* next) {
        for (const std::uint32_t place : places) {
          out[place] = *next++;
        }
      });
    });
    if (found.nulls) {
      const Scratch<std::uint32_t> null_places;
      Compact(places.data(), places.size(), found.nulls->words(), null_places.data());
      values->nulls.emplace(size).ClearAll();
      for (const std::uint32_t place : null_places.first(found.nulls->Count())) {
        values->nulls->Set(place);
      }
    }
    return values;
  }

  Extent extent_;
  std::vector<MeasureComparison> comparisons_;
  mutable FilterChain chain_;
  MeasureSet measures_;
  const Measure& value_;
  std::optional<std::int64_t> constant_;
  std::int64_t otherwise_;
};

}  // namespace

std::unique_ptr<Measure> MakeChosenMeasure(const Extent& extent, const ExpressionList& parts,
                                           std::int64_t otherwise, MeasureSet& shared) {
  return std::make_unique<ChosenMeasure>(extent, ChoiceTerms(extent, parts[0], shared), parts[1],
                                         otherwise);
}

}  // namespace orrery::scan
