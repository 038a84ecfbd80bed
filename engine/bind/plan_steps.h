#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/bind/binding.h"

// Each `Add` function puts a step on top of `plan`.

namespace orrery::binder {

template <typename Node, typename... Inputs>
PlanPtr MakePlan(Node node, Inputs... inputs) {
  auto plan = std::make_unique<Plan>();
  plan->node = std::move(node);
  (plan->inputs.push_back(std::move(inputs)), ...);
  return plan;
}

/// One row of no columns.
[[nodiscard]] PlanPtr MakeOneRow();

/// A scan of every visible column, in order.
[[nodiscard]] PlanPtr MakeScan(Binding& binding, const Table& table, std::string alias);
/// The id under which the scan gives a column. It gives it from now on if it did not.
ColumnId ScannedColumn(Binding& binding, ScanNode& scan, std::size_t column);

/// The scan that the first inputs lead down to, if any, as from the policies of a table.
[[nodiscard]] ScanNode* FirstScan(Plan& plan);

void AddFilter(PlanPtr& plan, ExpressionList conditions);
void AddJoin(PlanPtr& plan, JoinKind kind, PlanPtr right, ExpressionList conditions);

struct NamedValue {
  std::string name;
  ExpressionPtr value;
};

/// Every column of the table, whether or not the caller may name it.
[[nodiscard]] std::vector<NamedValue> WholeRow(const Binding& binding, const ScanNode& scan);

/// Gives only `values`, under distinct ids. An input column keeps its id, and so its origin.
Layout AddProjection(Binding& binding, PlanPtr& plan, std::span<const NamedValue> values);
/// Gives `values` as well as what the plan gave. Returns their ids.
Layout AddColumns(Binding& binding, PlanPtr& plan, std::span<const ExpressionPtr> values);
/// Makes a projection also pass on a column of its input.
void PassThrough(const Binding& binding, ProjectNode& projection, ColumnId id);

/// Drops repeats of `ids`, and gives only those columns. Returns their new ids.
Layout AddDistinct(Binding& binding, PlanPtr& plan, const Layout& ids);
/// Numbers the rows of each partition with `row_number` or `rank`. Returns the number's id.
ColumnId AddNumbering(Binding& binding, PlanPtr& plan, Layout partition, std::vector<SortKey> order,
                      const char* numbering = "row_number");
/// Applies `limit` to such a numbering.
void AddLimitPerPartition(Binding& binding, PlanPtr& plan, Layout partition,
                          std::vector<SortKey> order, LimitNode limit,
                          const char* numbering = "row_number");

}  // namespace orrery::binder
