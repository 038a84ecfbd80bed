#include "engine/scan/filters/filter_chain.h"

#include <algorithm>

namespace orrery::scan {
namespace {

constexpr std::size_t kFramesBetweenSorts = 8;
constexpr std::size_t kFramesBetweenCosts = 256;

/// Returns how many rows are left, of `count`.
std::size_t Run(const Filter& filter, Frame& frame, RowMask& mask, std::size_t count) {
  const Verdict verdict = count == 0 ? Verdict::kNone : filter.Judge(frame.piece());
  if (verdict != Verdict::kSome) {
    return verdict == Verdict::kAll ? count : 0;
  }
  if (static_cast<double>(count) < filter.compact_below() * static_cast<double>(frame.size())) {
    frame.Keep(mask, count);
    mask.SetAll(count);
  }
  filter.Apply(frame, mask);
  return mask.Count();
}

}  // namespace

double FilterChain::Step::CostPerRejection() const {
  return cost * (tested + 2) / (tested - passed + 1);
}

FilterChain::FilterChain(Extent& extent, std::vector<Condition> conditions)
    : conditions_(std::move(conditions)),
      filters_(BuildFilters(extent, conditions_)),
      orders_(extent.star().context().worker_count()) {
  for (Order& order : orders_) {
    for (const FilterPtr& filter : filters_.movable) {
      order.steps.push_back({filter.get()});
    }
  }
}

std::size_t FilterChain::Mark(Frame& frame, RowMask& mask) {
  Order& order = orders_[frame.worker()];
  if (order.steps.size() > 1 && order.frames % kFramesBetweenCosts == 0) {
    for (Step& step : order.steps) {
      step.cost = step.filter->Judge(frame.piece()) == Verdict::kSome
                      ? step.filter->CostIn(frame.piece())
                      : step.filter->cost();
    }
  }
  if (order.frames++ % kFramesBetweenSorts == 0) {
    std::ranges::sort(order.steps, {}, &Step::CostPerRejection);
  }
  std::size_t count = mask.Count();
  for (Step& step : order.steps) {
    step.tested += static_cast<double>(count);
    count = Run(*step.filter, frame, mask, count);
    step.passed += static_cast<double>(count);
  }
  for (const FilterPtr& filter : filters_.fixed) {
    count = Run(*filter, frame, mask, count);
  }
  return count;
}

bool FilterChain::Apply(Frame& frame, RowMask& mask) {
  const std::size_t count = Mark(frame, mask);
  if (count > 0) {
    frame.Keep(mask, count);
  }
  return count > 0;
}

}  // namespace orrery::scan
