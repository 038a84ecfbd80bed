#pragma once

#include <cstddef>
#include <vector>

#include "engine/scan/filters/filter_builder.h"

namespace orrery::scan {

/// Runs the filters for some conditions. Each worker learns which reject most for their cost, and
/// runs those first.
///
/// Thread safety: safe for different workers.
class FilterChain {
 public:
  /// Narrows `extent`. Its frames are the only ones that may be given to `Apply`.
  FilterChain(Extent& extent, std::vector<Condition> conditions);

  [[nodiscard]] bool empty() const { return filters_.movable.empty() && filters_.fixed.empty(); }

  /// Leaves in the frame the rows of `mask` that pass, and tells whether there are any.
  bool Apply(Frame& frame, RowMask& mask);
  /// The same, but it may leave other rows in the frame, without their bits in `mask`. Returns how
  /// many pass. If none does, `mask` is unspecified.
  [[nodiscard]] std::size_t Mark(Frame& frame, RowMask& mask);

 private:
  struct Step {
    const Filter* filter = nullptr;
    double cost = 0;
    double tested = 0;
    double passed = 0;

    [[nodiscard]] double CostPerRejection() const;
  };
  struct alignas(64) Order {
    std::vector<Step> steps;
    std::size_t frames = 0;
  };

  std::vector<Condition> conditions_;
  Filters filters_;
  std::vector<Order> orders_;
};

}  // namespace orrery::scan
