#pragma once

#include "engine/bind/bind.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

/// GRANT, REVOKE, and the statements about policies.
[[nodiscard]] Statement BindAccessChange(const BindContext& context,
                                         const ast::AccessChange& change);

// What bind_grant.cc and bind_policy.cc share.

[[nodiscard]] Statement BindGrant(const BindContext& context, const ast::Grant& syntax);
[[nodiscard]] Statement BindPolicyChange(const BindContext& context,
                                         const ast::PolicyChange& syntax);

/// What changes nothing.
[[nodiscard]] SetAccess AccessOf(const TableDefinition& table);

/// As `Grant` holds them, each once.
[[nodiscard]] std::vector<std::string> GranteesOf(const BindContext& context,
                                                  const ast::Names& names);

}  // namespace orrery::binder
