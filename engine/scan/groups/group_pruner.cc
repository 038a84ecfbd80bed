#include "engine/scan/groups/group_pruner.h"

#include <algorithm>
#include <queue>
#include <type_traits>

#include "proto/types/ordering.h"

namespace orrery::scan {
namespace {

/// The best `count` rows and their ties. NULLs stay too, wherever they sort.
template <typename T, bool kDescending>
std::vector<std::uint32_t> BestRows(const Column& column, std::size_t count) {
  const auto values = column.values<T>();
  const std::uint8_t* nulls = column.nulls().data();
  const auto is_better = [](const T& left, const T& right) {
    if constexpr (std::is_same_v<T, std::int64_t>) {
      return kDescending ? left > right : left < right;
    } else {
      return kDescending ? Compare(left, right) > 0 : Compare(left, right) < 0;
    }
  };
  std::priority_queue<T, std::vector<T>, decltype(is_better)> best(is_better);
  std::vector<std::uint32_t> rows;
  std::uint32_t next = 0;
  for (; next < values.size() && best.size() < count; ++next) {
    if (!column.IsNull(next)) {
      best.push(values[next]);
    }
    rows.push_back(std::uint32_t{next});
  }
  if (best.size() < count) {
    return rows;
  }
  for (T worst = best.top(); next < values.size(); ++next) {
    const bool is_null = nulls != nullptr && nulls[next] != 0;
    if (!is_null && is_better(worst, values[next])) [[likely]] {
      continue;
    }
    rows.push_back(std::uint32_t{next});
    if (!is_null && is_better(values[next], worst)) {
      best.pop();
      best.push(values[next]);
      worst = best.top();
    }
  }
  std::erase_if(rows, [&](std::uint32_t row) {
    return !column.IsNull(row) && is_better(best.top(), values[row]);
  });
  return rows;
}

}  // namespace

GroupPruner::GroupPruner(const GroupPruning& pruning, const Layout& aggregates)
    : top_(pruning.top) {
  if (pruning.having) {
    having_.emplace(pruning.having, aggregates);
  }
  if (top_) {
    top_column_ = std::ranges::find(aggregates, top_->key.id) - aggregates.begin();
  }
}

Batch GroupPruner::Prune(Batch groups) const {
  if (having_) {
    groups = groups.Take(having_->Select(groups));
  }
  if (!top_ || top_->count == 0 || groups.row_count <= top_->count) {
    return groups;
  }
  const Column& key = groups.columns[top_column_];
  return groups.Take(VisitPhysical(key.type(), [&]<typename T>() {
    return top_->key.order.descending ? BestRows<T, true>(key, top_->count)
                                      : BestRows<T, false>(key, top_->count);
  }));
}

}  // namespace orrery::scan
