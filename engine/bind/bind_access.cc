#include "engine/bind/bind_access.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "engine/bind/catalog_names.h"
#include "engine/parse/names.h"
#include "proto/types/error.h"

namespace orrery::binder {
namespace {

Statement BindRowSecurity(const BindContext& context, const ast::SetRowSecurity& syntax) {
  if (syntax.if_exists && FindStoredTable(context, syntax.table) == nullptr) {
    return SkippedStatement{"ALTER TABLE",
                            fmt::format("There is no table \"{}\".", AsWritten(syntax.table))};
  }
  SetAccess change = AccessOf(StoredTable(context, syntax.table).definition());
  change.row_security = syntax.is_enabled ? RowSecurity::kEnabled : RowSecurity::kDisabled;
  return SchemaStatement{"ALTER TABLE", std::vector{std::move(change)}};
}

}  // namespace

Statement BindAccessChange(const BindContext& context, const ast::AccessChange& change) {
  if (!context.rights.may_grant()) {
    Fail(ErrorCode::kPermissionDenied, "Changing grants or policies needs the admin role.");
  }
  if (const auto* grant = std::get_if<ast::Grant>(&change)) {
    return BindGrant(context, *grant);
  }
  if (const auto* policy = std::get_if<ast::PolicyChange>(&change)) {
    return BindPolicyChange(context, *policy);
  }
  return BindRowSecurity(context, std::get<ast::SetRowSecurity>(change));
}

SetAccess AccessOf(const TableDefinition& table) {
  SetAccess access{table.qualified_name(), table.grants, {}, table.policies, table.row_security};
  for (std::size_t column = 0, count = table.visible_column_count(); column < count; ++column) {
    access.column_grants.push_back(table.columns[column].grants);
  }
  return access;
}

std::vector<std::string> GranteesOf(const BindContext& context, const ast::Names& names) {
  std::vector<std::string> grantees;
  for (const ast::Name& name : names) {
    std::string grantee = LowerCase(name.text.empty() ? context.user : name.text);
    if (std::ranges::count(grantees, grantee) > 0) {
      continue;
    }
    if (grantee != kEveryone && context.is_limited_token && !context.is_limited_token(grantee)) {
      context.Notify(fmt::format(
          "No limited token is called \"{}\" yet. Grants and policies do not apply to other roles.",
          grantee));
    }
    grantees.push_back(std::move(grantee));
  }
  return grantees;
}

}  // namespace orrery::binder
