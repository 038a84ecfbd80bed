#include "engine/bind/plan_steps.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <set>

#include "engine/bind/plan_walk.h"

namespace orrery::binder {

PlanPtr MakeOneRow() { return MakePlan(ValuesNode{Batch{.row_count = 1}}); }

PlanPtr MakeScan(Binding& binding, const Table& table, std::string alias) {
  PlanPtr plan = MakePlan(ScanNode{&table, std::move(alias)});
  const std::size_t column_count = table.definition().visible_column_count();
  for (std::size_t column = 0; column < column_count; ++column) {
    ScannedColumn(binding, std::get<ScanNode>(plan->node), column);
  }
  if (const std::optional<std::size_t> time_key = table.definition().time_key) {
    std::get<ScanNode>(plan->node).current_time =
        binding.NowAs(table.definition().columns[*time_key].type)->constant.As<std::int64_t>();
  }
  binding.term_count += column_count;
  binding.dependencies.tables.insert(table.definition().id);
  return plan;
}

ColumnId ScannedColumn(Binding& binding, ScanNode& scan, std::size_t column) {
  const auto found = std::ranges::find(scan.columns, column, &ScanColumn::column);
  if (found != scan.columns.end()) {
    return found->id;
  }
  const TableDefinition& table = scan.table->definition();
  Field field{"row_id", kBigIntType};
  if (column == ScanColumn::kValidTo) {
    field = {"valid_to", table.columns[*table.time_key].type};
  } else if (column != ScanColumn::kRowId) {
    field = {table.columns[column].name, table.columns[column].type};
  }
  const ColumnId id = binding.columns.Add(scan.alias + "." + field.name, field.type);
  scan.columns.push_back({column, id});
  binding.origins[id] = {&scan, column};
  return id;
}

ScanNode* FirstScan(Plan& plan) {
  return plan.inputs.empty() ? std::get_if<ScanNode>(&plan.node) : FirstScan(*plan.inputs[0]);
}

std::vector<NamedValue> WholeRow(const Binding& binding, const ScanNode& scan) {
  const TableDefinition& table = scan.table->definition();
  std::vector<NamedValue> row;
  for (std::size_t column = 0, count = table.visible_column_count(); column < count; ++column) {
    row.push_back({table.columns[column].name, binding.Read(scan.columns[column].id)});
  }
  return row;
}

void AddFilter(PlanPtr& plan, ExpressionList conditions) {
  if (!conditions.empty()) {
    plan = MakePlan(FilterNode{MakeAnd(std::move(conditions))}, std::move(plan));
  }
}

void AddJoin(PlanPtr& plan, JoinKind kind, PlanPtr right, ExpressionList conditions) {
  JoinNode join{kind, conditions.empty() ? nullptr : MakeAnd(std::move(conditions))};
  plan = MakePlan(std::move(join), std::move(plan), std::move(right));
}

Layout AddProjection(Binding& binding, PlanPtr& plan, std::span<const NamedValue> values) {
  std::set<ColumnId> unused = OutputSet(*plan);
  ProjectNode projection;
  Layout ids;
  for (const auto& [name, value] : values) {
    if (value->kind == ExpressionKind::kColumn && unused.erase(value->column) > 0) {
      ids.push_back(value->column);
    } else {
      ids.push_back(binding.columns.Add(name, value->type));
      binding.NoteCopy(ids.back(), value);
    }
    projection.columns.push_back({ids.back(), value});
  }
  plan = MakePlan(std::move(projection), std::move(plan));
  return ids;
}

Layout AddColumns(Binding& binding, PlanPtr& plan, std::span<const ExpressionPtr> values) {
  const std::set<ColumnId> present = OutputSet(*plan);
  ProjectNode projection;
  Layout ids;
  for (const ExpressionPtr& value : values) {
    if (value->kind == ExpressionKind::kColumn && present.contains(value->column)) {
      ids.push_back(value->column);
    } else {
      ids.push_back(binding.AddColumnFor(*value));
      binding.sources.emplace(ids.back(), value);
      projection.columns.push_back({ids.back(), value});
    }
  }
  if (!projection.columns.empty()) {
    for (const ColumnId id : present) {
      projection.columns.push_back({id, binding.Read(id)});
    }
    binding.term_count += present.size();
    plan = MakePlan(std::move(projection), std::move(plan));
  }
  return ids;
}

void PassThrough(const Binding& binding, ProjectNode& projection, ColumnId id) {
  if (std::ranges::count(projection.columns, id, &NamedExpression::id) == 0) {
    projection.columns.push_back({id, binding.Read(id)});
  }
}

Layout AddDistinct(Binding& binding, PlanPtr& plan, const Layout& ids) {
  AggregateNode distinct;
  Layout new_ids;
  for (const ColumnId id : ids) {
    new_ids.push_back(binding.AddColumnFor(*binding.Read(id)));
    distinct.groups.push_back({new_ids.back(), binding.Read(id)});
    binding.NoteCopy(new_ids.back(), binding.Read(id));
  }
  plan = MakePlan(std::move(distinct), std::move(plan));
  return new_ids;
}

ColumnId AddNumbering(Binding& binding, PlanPtr& plan, Layout partition, std::vector<SortKey> order,
                      const char* numbering) {
  const ColumnId number = binding.columns.Add(numbering, kBigIntType);
  WindowCall call{number, Aggregate{.name = numbering, .type = kBigIntType}};
  plan = MakePlan(WindowNode{std::move(partition), std::move(order), {std::move(call)}},
                  std::move(plan));
  return number;
}

void AddLimitPerPartition(Binding& binding, PlanPtr& plan, Layout partition,
                          std::vector<SortKey> order, LimitNode limit, const char* numbering) {
  const ColumnId number =
      AddNumbering(binding, plan, std::move(partition), std::move(order), numbering);
  const auto compare = [&](CompareOp op, std::uint64_t bound) {
    bound = std::min<std::uint64_t>(bound, std::numeric_limits<std::int64_t>::max());
    return MakeCompare(op, binding.Read(number),
                       MakeConstant(Value::BigInt(static_cast<std::int64_t>(bound))),
                       binding.expressions);
  };
  ExpressionList conditions;
  if (limit.offset > 0) {
    conditions.push_back(compare(CompareOp::kGreater, limit.offset));
  }
  if (limit.count) {
    conditions.push_back(compare(CompareOp::kLessEqual, limit.offset + *limit.count));
  }
  AddFilter(plan, std::move(conditions));
}

}  // namespace orrery::binder
