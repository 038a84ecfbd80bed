#include "engine/bind/scan_route.h"

#include "engine/bind/plan_steps.h"
#include "engine/bind/plan_walk.h"

namespace orrery::binder {

std::optional<ScanRoute> ScanRoute::Find(Plan& plan, const ScanNode& scan) {
  ScanRoute route;
  return route.Descend(plan, scan) ? std::optional(std::move(route)) : std::nullopt;
}

ExpressionPtr ScanRoute::Expose(Binding& binding, std::size_t column) const {
  const ColumnId id = ScannedColumn(binding, *scan_, column);
  for (ProjectNode* projection : projections_) {
    PassThrough(binding, *projection, id);
  }
  return binding.Read(id);
}

bool ScanRoute::Descend(Plan& step, const ScanNode& scan) {
  if (auto* found = std::get_if<ScanNode>(&step.node)) {
    scan_ = found;
    return found == &scan;
  }
  if (const auto* join = std::get_if<JoinNode>(&step.node)) {
    return Descend(*step.inputs[0], scan) ||
           (IsWrittenJoin(*join) && Descend(*step.inputs[1], scan));
  }
  auto* projection = std::get_if<ProjectNode>(&step.node);
  const bool passes = projection != nullptr || std::holds_alternative<FilterNode>(step.node) ||
                      std::holds_alternative<SortNode>(step.node) ||
                      std::holds_alternative<ExpandNode>(step.node);
  if (!passes || !Descend(*step.inputs[0], scan)) {
    return false;
  }
  if (projection != nullptr) {
    projections_.push_back(projection);
  }
  return true;
}

}  // namespace orrery::binder
