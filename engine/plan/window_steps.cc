#include "engine/plan/window_steps.h"

#include <algorithm>
#include <utility>

#include "engine/operators/window.h"

namespace orrery::planning {
namespace {

std::optional<RankLimit> UpperBoundOf(const Expression& condition) {
  if (condition.kind != ExpressionKind::kCompare) {
    return std::nullopt;
  }
  const Expression& left = *condition.arguments[0];
  const Expression& right = *condition.arguments[1];
  const bool is_strict = condition.compare == CompareOp::kLess;
  if (left.kind != ExpressionKind::kColumn || right.kind != ExpressionKind::kConstant ||
      !right.type.is_integer() || right.constant.is_null() ||
      right.constant.As<std::int64_t>() < 1 ||
      !(is_strict || condition.compare == CompareOp::kLessEqual ||
        condition.compare == CompareOp::kEqual)) {
    return std::nullopt;
  }
  return RankLimit{left.column, static_cast<std::uint64_t>(right.constant.As<std::int64_t>()) -
                                    (is_strict ? 1 : 0)};
}

bool ReadsCallsOf(std::span<WindowNode> windows, const WindowNode& lower) {
  ColumnSet read;
  for (WindowNode& window : windows) {
    AddReadByWindow(window, read);
  }
  return std::ranges::any_of(lower.calls,
                             [&](const WindowCall& call) { return read.Has(call.id); });
}

}  // namespace

std::optional<RankLimit> RankLimitOf(const Conditions& conditions, const WindowNode& window) {
  std::optional<RankLimit> lowest;
  for (const ExpressionPtr& condition : conditions) {
    const std::optional<RankLimit> limit = UpperBoundOf(*condition);
    if (limit && std::ranges::count(window.calls, limit->call, &WindowCall::id) > 0 &&
        (!lowest || limit->count < lowest->count)) {
      lowest = limit;
    }
  }
  return lowest;
}

std::vector<WindowNode> WindowsOfOneSort(WindowNode top, PlanPtr& input) {
  std::vector<WindowNode> windows{std::move(top)};
  while (const auto* next = NodeOf<WindowNode>(*input)) {
    if (ReadsCallsOf(windows, *next)) {
      break;
    }
    windows.push_back(*next);
    if (!SharedSortKeys(windows)) {
      windows.pop_back();
      break;
    }
    input = std::move(input->inputs[0]);
  }
  return windows;
}

}  // namespace orrery::planning
