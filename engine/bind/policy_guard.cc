#include "engine/bind/policy_guard.h"

#include <algorithm>

#include "engine/bind/plan_steps.h"
#include "engine/bind/row_policies.h"
#include "proto/types/sql_states.h"

namespace orrery {

PolicyGuard::PolicyGuard(const BindContext& before) {
  for (const Table* table : before.snapshot->tables()) {
    for (const Policy& policy : table->definition().policies) {
      for (const auto* condition : {&policy.visible_rows, &policy.new_rows}) {
        if (*condition) {
          readings_.push_back({table->definition().id, policy.name, **condition});
          Read(before, readings_.back());
        }
      }
    }
  }
}

void PolicyGuard::Read(const BindContext& context, Reading& reading) {
  binder::Binding binding(context);
  PlanPtr rows = binder::MakeScan(binding, context.snapshot->table(reading.table), "");
  try {
    static_cast<void>(
        binder::BindPolicy(binding, rows, std::get<ScanNode>(rows->node), reading.condition));
    reading.binds = true;
  } catch (const Error& error) {
    // One that is broken already shows no rows, and must not stop other changes.
    if (error.code() == ErrorCode::kInternal) {
      throw;
    }
  }
  for (const auto& [id, column] : binding.dependencies.columns) {
    if (const auto& columns = context.snapshot->table(id).definition().columns;
        column < columns.size()) {
      reading.columns.emplace(id, columns[column].id);
    }
  }
}

void PolicyGuard::Check(const BindContext& after) const {
  const auto is_gone = [&](const std::pair<TableId, std::uint32_t>& column) {
    const Table* table = after.snapshot->TableWithId(column.first);
    return table == nullptr || !table->definition().FindColumnById(column.second);
  };
  for (const Reading& before : readings_) {
    const Table* table = after.snapshot->TableWithId(before.table);
    if (table == nullptr) {
      continue;
    }
    Reading now{before.table, before.policy, before.condition};
    Read(after, now);
    if ((before.binds && !now.binds) || std::ranges::any_of(before.columns, is_gone)) {
      Fail(sqlstate::kDependentObjects,
           R"(The change would break policy "{}" of table "{}". Alter or drop the policy first.)",
           before.policy, table->definition().qualified_name().Label());
    }
  }
}

}  // namespace orrery
