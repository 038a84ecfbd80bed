#include "engine/bind/row_policies.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <utility>

#include "engine/bind/bind_expression.h"
#include "engine/bind/paths.h"
#include "engine/bind/subqueries.h"
#include "engine/bind/written_rows.h"
#include "engine/expression/folding.h"
#include "proto/types/error.h"

namespace orrery::binder {
namespace {

/// The conditions of one command's policies.
struct PolicyTest {
  std::vector<const ViewDefinition*> any_of;
  std::vector<const ViewDefinition*> all_of;

  friend bool operator==(const PolicyTest&, const PolicyTest&) = default;
};

PolicyTest TestOfCommand(const Rights::PolicySet& policies, Privilege command, RowAge age) {
  PolicyTest test;
  for (const Policy* policy : policies) {
    const bool checks = age == RowAge::kNew && command != Privilege::kSelect && policy->new_rows;
    if (const auto& condition = checks ? policy->new_rows : policy->visible_rows) {
      (policy->is_restrictive ? test.all_of : test.any_of).push_back(&*condition);
    }
  }
  return test;
}

ExpressionPtr BindAllowed(Binding& binding, PlanPtr& rows, ScanNode& scan, RowAge age,
                          const Commands& commands) {
  const TableDefinition& table = scan.table->definition();
  std::vector<PolicyTest> tests;
  for (const Privilege command : commands) {
    for (const Rights::PolicySet& policies : binding.context.rights.PoliciesFor(command, table)) {
      if (PolicyTest test = TestOfCommand(policies, command, age);
          std::ranges::count(tests, test) == 0) {
        tests.push_back(std::move(test));
      }
    }
  }
  ExpressionList terms;
  try {
    for (const PolicyTest& test : tests) {
      ExpressionList choices;
      for (const ViewDefinition* condition : test.any_of) {
        choices.push_back(BindPolicy(binding, rows, scan, *condition));
      }
      terms.push_back(MakeOr(std::move(choices)));
      for (const ViewDefinition* condition : test.all_of) {
        terms.push_back(BindPolicy(binding, rows, scan, *condition));
      }
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) {
      throw;
    }
    // The message would name what is hidden.
    Fail(ErrorCode::kConflict,
         "A policy needs something that this statement cannot find. If it was made after the "
         "transaction began, run the transaction again.");
  }
  return MakeAnd(std::move(terms));
}

/// Those of a policy's subqueries hold too, as in PostgreSQL, except where they would never end.
bool PoliciesHold(const Binding& binding, const TableDefinition& table) {
  const auto& open = binding.policies;
  return binding.applies_policies && binding.context.rights.IsBoundByPolicies(table) &&
         (binding.view == nullptr || (!open.empty() && binding.view == open.back().second)) &&
         std::ranges::none_of(open, [&](const auto& one) { return one.first == table.id; });
}

/// True, or an error.
ExpressionPtr Insisting(ExpressionPtr condition, const std::string& message) {
  const auto insist = [message](const Call& call) {
    Column verdicts = call.arguments[0].Expanded(call.rows);
    if (std::ranges::count(verdicts.values<std::int64_t>(), 0) > 0) {
      Fail(ErrorCode::kPermissionDenied, "{}", message);
    }
    return verdicts;
  };
  // Volatile, so that it is computed for exactly the rows that reach its step.
  return FoldCall({.name = "policy", .kernel = insist, .is_volatile = true},
                  {MakeIsTruth(std::move(condition), true)}, kBooleanType);
}

}  // namespace

void AddFence(PlanPtr& plan) { plan = MakePlan(FilterNode{MakeAnd({}), true}, std::move(plan)); }

void HideRows(Binding& binding, PlanPtr& rows, const Commands& commands) {
  auto& scan = std::get<ScanNode>(rows->node);
  if (PoliciesHold(binding, scan.table->definition())) {
    const ExpressionPtr allowed = BindAllowed(binding, rows, scan, RowAge::kStored, commands);
    ApplyCondition(binding, rows, allowed);
    AddFence(rows);
    binding.policed_scans.insert(&scan);
  }
}

void CheckRows(Binding& binding, PlanPtr& plan, const Table& table, ExpressionList& row, RowAge age,
               const Commands& commands, const ExpressionPtr& when) {
  const TableDefinition& definition = table.definition();
  if (!PoliciesHold(binding, definition)) {
    return;
  }
  ComputeOnce(binding, plan, row);
  auto& scan = std::get<ScanNode>(
      binding.unused_plans.emplace_back(MakeScan(binding, table, definition.name))->node);
  ExpressionList none;
  ComputeOnce(binding, plan, none);
  for (std::size_t column = 0; column < row.size(); ++column) {
    std::get<ProjectNode>(plan->node).columns.push_back({scan.columns[column].id, row[column]});
  }
  binding.scan_stand_ins[plan.get()] = &scan;
  ExpressionPtr allowed = BindAllowed(binding, plan, scan, age, commands);
  allowed = AttachSubqueries(binding, plan, allowed);
  if (when) {
    allowed = MakeCase({{when, allowed}}, MakeAnd({}), binding.expressions);
  }
  const char* what = age == RowAge::kNew ? "A new row breaks the row-level security policies"
                                         : "A row may not be changed under the policies";
  AddFilter(plan, {Insisting(allowed, fmt::format("{} of table \"{}\".", what,
                                                  definition.qualified_name().Label()))});
}

ExpressionPtr BindRowCondition(Binding& binding, PlanPtr& rows, ScanNode& scan,
                               const QualifiedName& called, const ast::Expr& syntax) {
  const std::vector<NamedValue> columns = RangeOfScan(binding, scan).columns;
  const VisibleNames names{{{called.name, columns, {called.schema}}}, columns};
  const Scope scope{&names, {&rows}};
  return BindCondition({binding, scope, "a policy"}, syntax);
}

ExpressionPtr BindPolicy(Binding& binding, PlanPtr& rows, ScanNode& scan,
                         const ViewDefinition& condition) {
  const TableDefinition& table = scan.table->definition();
  const ViewDefinition* outer = std::exchange(binding.view, &condition);
  binding.policies.emplace_back(table.id, &condition);
  // What a policy names or compares must not change which versions the statement means.
  auto mentions = std::exchange(binding.mentions, {});
  auto matches = std::exchange(binding.matches, {});
  const absl::Cleanup leave = [&] {
    binding.view = outer;
    binding.policies.pop_back();
    binding.mentions = std::move(mentions);
    binding.matches = std::move(matches);
  };
  try {
    return BindRowCondition(binding, rows, scan, condition.qualified_name(),
                            *ParseExpression(condition.query));
  } catch (const Error& error) {
    throw Error(error.kind(), error.what());
  }
}

}  // namespace orrery::binder
