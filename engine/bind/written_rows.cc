#include "engine/bind/written_rows.h"

#include <utility>

#include "engine/bind/bind_expression.h"
#include "engine/bind/plan_walk.h"
#include "engine/bind/subqueries.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/sql_limits.h"

namespace orrery::binder {

void ComputeOnce(Binding& binding, PlanPtr& plan, std::span<ExpressionPtr> values) {
  for (ExpressionPtr& value : values) {
    value = AttachSubqueries(binding, plan, value);
  }
  ProjectNode projection;
  for (const ColumnId id : OutputSet(*plan)) {
    projection.columns.push_back({id, binding.Read(id)});
  }
  // The new columns have no origin: a copied value does not bring its foreign key along.
  for (ExpressionPtr& value : values) {
    projection.columns.push_back({binding.AddColumnFor(*value), value});
    value = binding.Read(projection.columns.back().id);
  }
  plan = MakePlan(std::move(projection), std::move(plan));
}

std::vector<NamedValue> BindReturning(Binding& binding, const Scope& scope,
                                      std::span<const ast::SelectItem> items) {
  std::vector<NamedValue> returned;
  for (const auto& [syntax, alias] : items) {
    if (syntax.kind == ast::ExprKind::kStar) {
      std::ranges::move(ExpandStar(binding, scope, syntax), std::back_inserter(returned));
    } else {
      returned.push_back(
          syntax.kind == ast::ExprKind::kColumn
              ? ResolveColumn(binding, scope, syntax.names)
              : NamedValue{DefaultLabel(syntax),
                           SettleType(BindExpression({binding, scope, "RETURNING"}, syntax))});
      returned.back().name = alias ? alias->text : returned.back().name;
    }
    if (returned.size() > kMaxColumns) {
      Reject(syntax.position, "RETURNING has more than {} columns.", kMaxColumns);
    }
  }
  return returned;
}

void RefuseToReturn(Binding& binding, std::span<const NamedValue> returned,
                    const NamedValue& column, std::size_t position, std::string_view reason) {
  for (const NamedValue& item : returned) {
    if (ReadsAnyOf(binding, *item.value, {column.value->column})) {
      FailAt(position, ErrorCode::kUnsupported,
             "RETURNING cannot give \"{}\" here: {}. List the other columns.", column.name, reason);
    }
  }
}

Query FinishWrittenRows(Binding& binding, WithClause& with, PlanPtr plan,
                        const ExpressionList& written, std::span<const NamedValue> returned) {
  std::vector<NamedValue> values;
  for (const ExpressionPtr& value : written) {
    values.push_back({"written", value});
  }
  values.insert(values.end(), returned.begin(), returned.end());
  BoundQuery query{std::move(plan)};
  for (NamedValue& column : values) {
    column.value = AttachSubqueries(binding, query.plan, column.value);
  }
  for (const ColumnId id : AddProjection(binding, query.plan, values)) {
    query.columns.push_back({values[query.columns.size()].name, id});
  }
  with.CheckUnused(binding);
  return Finish(binding, std::move(query));
}

}  // namespace orrery::binder
