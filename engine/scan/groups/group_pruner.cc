#include "engine/scan/groups/group_pruner.h"

#include <algorithm>
#include <queue>

#include "proto/types/ordering.h"

namespace orrery::scan {
namespace {

/// The best `count` rows and their ties. NULLs stay too, wherever they sort.
template <typename T>
std::vector<std::uint32_t> BestRows(const Column& column, std::size_t count, bool descending) {
  const auto values = column.values<T>();
  const auto is_better = [&](const T& left, const T& right) {
    return descending ? Compare(left, right) > 0 : Compare(left, right) < 0;
  };
  std::priority_queue<T, std::vector<T>, decltype(is_better)> best(is_better);
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < values.size(); ++row) {
    if (!column.IsNull(row)) {
      if (best.size() == count && is_better(best.top(), values[row])) {
        continue;
      }
      best.push(values[row]);
      if (best.size() > count) {
        best.pop();
      }
    }
    rows.push_back(row);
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
    return BestRows<T>(key, top_->count, top_->key.order.descending);
  }));
}

}  // namespace orrery::scan
