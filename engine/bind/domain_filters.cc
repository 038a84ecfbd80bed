#include "engine/bind/domain_filters.h"

#include <algorithm>
#include <utility>

#include "engine/bind/plan_steps.h"
#include "engine/expression/analysis.h"

namespace orrery::binder {
namespace {

ExpressionList ConditionsOnDomain(Binding& binding, const DomainHandle& domain,
                                  const ExpressionList& conditions, std::size_t position) {
  ExpressionList copies;
  for (const ExpressionPtr& condition : conditions) {
    const ExpressionPtr copy = Rewrite(condition, [&](const ExpressionPtr& part) -> ExpressionPtr {
      binding.CountTerms(1, position);
      const auto found = part->kind == ExpressionKind::kColumn ? domain.columns.find(part->column)
                                                               : domain.columns.end();
      return found == domain.columns.end() ? nullptr : found->second;
    });
    if (!IsVolatile(*condition) && std::ranges::all_of(ColumnsOf(*condition), [&](ColumnId id) {
          return domain.columns.contains(id);
        })) {
      copies.push_back(copy);
    }
  }
  return copies;
}

}  // namespace

bool CallsSetFunction(const Plan& plan) {
  return std::holds_alternative<ExpandNode>(plan.node) ||
         std::ranges::any_of(plan.inputs,
                             [](const PlanPtr& input) { return CallsSetFunction(*input); });
}

void FilterDomains(Binding& binding, Plan& plan, std::span<const DomainHandle> domains,
                   const ExpressionList& conditions, std::size_t position) {
  if (domains.empty() || conditions.empty()) {
    return;
  }
  for (const PlanPtr& input : plan.inputs) {
    FilterDomains(binding, *input, domains, conditions, position);
  }
  const auto* distinct = std::get_if<AggregateNode>(&plan.node);
  if (distinct == nullptr || distinct->groups.empty()) {
    return;
  }
  const auto domain = std::ranges::find(domains, distinct->groups[0].id, &DomainHandle::key);
  if (domain != domains.end()) {
    AddFilter(plan.inputs[0], ConditionsOnDomain(binding, *domain, conditions, position));
  }
}

}  // namespace orrery::binder
