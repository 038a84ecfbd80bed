#include <algorithm>
#include <utility>

#include "engine/bind/bind_access.h"
#include "engine/bind/bind_query.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/row_policies.h"
#include "engine/bind/subqueries.h"
#include "engine/bind/view_sources.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::binder {
namespace {

ViewDefinition StoredCondition(const BindContext& context, const Table& table,
                               const ast::PolicyChange::Condition& syntax) {
  const TableDefinition& definition = table.definition();
  Binding binding(context);
  PlanPtr rows = MakeScan(binding, table, definition.name);
  const ExpressionPtr bound = BindRowCondition(binding, rows, std::get<ScanNode>(rows->node),
                                               definition.qualified_name(), syntax.value);
  ApplyCondition(binding, rows, bound);
  static_cast<void>(Finish(binding, {std::move(rows)}));
  const Dependencies& reads = binding.dependencies;
  if (std::ranges::any_of(reads.views, &ViewDefinition::is_temporary) ||
      std::ranges::any_of(reads.tables, [&](TableId id) {
        return binding.snapshot().table(id).definition().is_temporary();
      })) {
    Reject(syntax.value.position, "A policy cannot read a temporary table or view.");
  }
  ViewDefinition condition{
      .name = definition.name, .query = syntax.text, .schema = definition.schema};
  StoreSources(binding, condition);
  return condition;
}

void SetClauses(const BindContext& context, const Table& table, const ast::PolicyChange& syntax,
                Policy& policy) {
  if (!syntax.grantees.empty()) {
    policy.grantees = GranteesOf(context, syntax.grantees);
  }
  if (syntax.visible_rows) {
    if (policy.command == Privilege::kInsert) {
      Reject(syntax.visible_rows->value.position, "A policy for INSERT takes only WITH CHECK.");
    }
    policy.visible_rows = StoredCondition(context, table, *syntax.visible_rows);
  }
  if (syntax.new_rows) {
    if (policy.command == Privilege::kSelect || policy.command == Privilege::kDelete) {
      Reject(syntax.new_rows->value.position, "A policy for {} takes only USING.",
             PrivilegeName(*policy.command));
    }
    policy.new_rows = StoredCondition(context, table, *syntax.new_rows);
  }
}

std::optional<Privilege> CommandNamed(std::string_view name) {
  using enum Privilege;
  for (const Privilege command : {kSelect, kInsert, kUpdate, kDelete}) {
    if (SameName(name, PrivilegeName(command))) {
      return command;
    }
  }
  return std::nullopt;
}

}  // namespace

Statement BindPolicyChange(const BindContext& context, const ast::PolicyChange& syntax) {
  using Kind = ast::PolicyChange::Kind;
  const char* command = syntax.kind == Kind::kCreate
                            ? "CREATE POLICY"
                            : (syntax.kind == Kind::kAlter ? "ALTER POLICY" : "DROP POLICY");
  if (syntax.if_exists && FindStoredTable(context, syntax.table) == nullptr) {
    return SkippedStatement{command,
                            fmt::format("There is no table \"{}\".", AsWritten(syntax.table))};
  }
  const Table& table = StoredTable(context, syntax.table);
  SetAccess change = AccessOf(table.definition());
  std::vector<Policy>& policies = change.policies;
  const std::string label = change.owner.Label();
  const auto find = [&](const ast::Name& name) {
    return std::ranges::find_if(policies,
                                [&](const Policy& one) { return SameName(one.name, name.text); });
  };
  const auto check_is_free = [&](const ast::Name& name) {
    if (find(name) != policies.end()) {
      FailAt(name.position, ErrorCode::kAlreadyExists, R"(Table "{}" already has a policy "{}".)",
             label, name.text);
    }
  };
  const auto policy = find(syntax.name);
  if (syntax.kind == Kind::kCreate) {
    check_is_free(syntax.name);
    policies.push_back({syntax.name.text, CommandNamed(syntax.command), syntax.is_restrictive});
    SetClauses(context, table, syntax, policies.back());
    if (change.row_security == RowSecurity::kDisabled) {
      change.row_security = RowSecurity::kIfAnyPolicy;
    }
  } else if (policy == policies.end()) {
    const std::string reason =
        fmt::format(R"(Table "{}" has no policy "{}".)", label, syntax.name.text);
    if (syntax.if_exists) {
      return SkippedStatement{command, reason};
    }
    FailAt(syntax.name.position, ErrorCode::kNotFound, "{}", reason);
  } else if (syntax.kind == Kind::kDrop) {
    policies.erase(policy);
    if (policies.empty() && change.row_security == RowSecurity::kIfAnyPolicy) {
      context.Notify(fmt::format(
          "That was the last policy of \"{}\", so a grant on it now covers every row.", label));
    }
  } else if (syntax.new_name) {
    policy->name.clear();
    check_is_free(*syntax.new_name);
    policy->name = syntax.new_name->text;
  } else {
    SetClauses(context, table, syntax, *policy);
  }
  return SchemaStatement{command, std::vector{std::move(change)}};
}

}  // namespace orrery::binder
