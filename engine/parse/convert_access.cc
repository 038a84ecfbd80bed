#include <algorithm>
#include <utility>

#include "engine/parse/converter.h"
#include "engine/parse/fail_at.h"

namespace orrery::parser {

std::optional<ast::AccessChange> Converter::AccessChange(const Node& node) {
  using Kind = ast::PolicyChange::Kind;
  const auto with_clauses = [&](ast::PolicyChange policy, const auto& statement) {
    policy.name = NameAfter("policy", statement.policy_name);
    policy.table = TableName(*statement.table);
    policy.grantees = Grantees({statement.roles, statement.n_roles});
    policy.visible_rows = PolicyCondition(statement.qual, "using");
    policy.new_rows = PolicyCondition(statement.with_check, "check");
    return policy;
  };
  switch (node.node_case) {
    case PG_QUERY__NODE__NODE_GRANT_STMT:
      return Grant(*node.grant_stmt);
    case PG_QUERY__NODE__NODE_CREATE_POLICY_STMT: {
      const PgQuery__CreatePolicyStmt& create = *node.create_policy_stmt;
      return with_clauses({.is_restrictive = create.permissive == 0, .command = create.cmd_name},
                          create);
    }
    case PG_QUERY__NODE__NODE_ALTER_POLICY_STMT:
      return with_clauses({.kind = Kind::kAlter}, *node.alter_policy_stmt);
    case PG_QUERY__NODE__NODE_RENAME_STMT: {
      const PgQuery__RenameStmt& rename = *node.rename_stmt;
      if (rename.rename_type != PG_QUERY__OBJECT_TYPE__OBJECT_POLICY) {
        return std::nullopt;
      }
      return ast::PolicyChange{.kind = Kind::kAlter,
                               .name = NameAfter("policy", rename.subname),
                               .table = TableName(*rename.relation),
                               .if_exists = rename.missing_ok != 0,
                               .new_name = NameAfter("to", rename.newname)};
    }
    case PG_QUERY__NODE__NODE_DROP_STMT: {
      const PgQuery__DropStmt& drop = *node.drop_stmt;
      if (drop.remove_type != PG_QUERY__OBJECT_TYPE__OBJECT_POLICY) {
        return std::nullopt;
      }
      const Nodes parts = ItemsOf(*drop.objects[0]);
      return ast::PolicyChange{
          .kind = Kind::kDrop,
          .name = NameAfter("policy", parts.back()->string->sval),
          .table = TableName(Names(parts.first(parts.size() - 1), furthest_ + 1)),
          .if_exists = drop.missing_ok != 0};
    }
    case PG_QUERY__NODE__NODE_ALTER_TABLE_STMT:
      return RowSecurity(*node.alter_table_stmt);
    case PG_QUERY__NODE__NODE_CREATE_ROLE_STMT:
    case PG_QUERY__NODE__NODE_GRANT_ROLE_STMT:
      Refuse(furthest_, "Managing roles in SQL",
             "A user is a token: run `orreryd add-token FILE NAME limited`, and GRANT to NAME.");
    default:
      return std::nullopt;
  }
}

ast::Grant Converter::Grant(const PgQuery__GrantStmt& grant) {
  using Objects = ast::Grant::Objects;
  ast::Grant result{.is_revoke = grant.is_grant == 0};
  for (const Node* node : Nodes(grant.privileges, grant.n_privileges)) {
    const PgQuery__AccessPriv& privilege = *node->access_priv;
    const ast::Name name = NextName(*privilege.priv_name != '\0' ? privilege.priv_name : "all");
    result.privileges.push_back({name, Names({privilege.cols, privilege.n_cols}, furthest_ + 1)});
  }
  if (result.privileges.empty()) {
    result.privileges.push_back({NextName("all")});
  }
  if (grant.objtype == PG_QUERY__OBJECT_TYPE__OBJECT_SCHEMA) {
    result.objects = Objects::kSchemas;
  } else if (grant.objtype != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE) {
    Refuse(furthest_, "A privilege on anything but a schema, table, view or column",
           "Every token may connect, and call every function.");
  } else if (grant.targtype == PG_QUERY__GRANT_TARGET_TYPE__ACL_TARGET_ALL_IN_SCHEMA) {
    result.objects = Objects::kAllInSchemas;
  }
  for (const Node* object : Nodes(grant.objects, grant.n_objects)) {
    result.names.push_back(result.objects == Objects::kTables
                               ? TableName(*object->range_var)
                               : ast::TableName{"", NextName(object->string->sval)});
  }
  result.grantees = Grantees({grant.grantees, grant.n_grantees});
  if (grant.grant_option != 0 || grant.grantor != nullptr) {
    Refuse(furthest_, grant.grantor != nullptr ? "GRANTED BY" : "GRANT OPTION",
           "Only an admin grants.");
  }
  return result;
}

ast::Names Converter::Grantees(Nodes roles) {
  ast::Names names;
  for (const Node* node : roles) {
    const PgQuery__RoleSpec& role = *node->role_spec;
    const std::size_t position = Position(role.location);
    if (role.roletype == PG_QUERY__ROLE_SPEC_TYPE__ROLESPEC_CSTRING) {
      names.push_back(Name(role.rolename, position));
    } else {
      names.push_back(
          {role.roletype == PG_QUERY__ROLE_SPEC_TYPE__ROLESPEC_PUBLIC ? "public" : "", position});
    }
  }
  return names;
}

std::optional<ast::PolicyChange::Condition> Converter::PolicyCondition(const Node* node,
                                                                       std::string_view keyword) {
  if (node == nullptr) {
    return std::nullopt;
  }
  const std::span<const Token> rest = text_.TokensFrom(furthest_ + 1);
  const auto start = std::ranges::find_if(rest, [&](const Token& one) { return one.Is(keyword); });
  const std::span<const Token> tokens = FirstGroup({start, rest.end()});
  if (text_.parameter_count() > 0) {
    Reject(start->position, "A policy cannot hold a parameter.");
  }
  furthest_ = start->position;
  ast::PolicyChange::Condition condition{Expr(*node),
                                         {tokens.front().text.begin(), tokens.back().text.end()}};
  furthest_ = tokens.back().position;
  return condition;
}

std::optional<ast::SetRowSecurity> Converter::RowSecurity(const PgQuery__AlterTableStmt& alter) {
  const auto count = [&](PgQuery__AlterTableType type) {
    return std::ranges::count(Nodes(alter.cmds, alter.n_cmds), type,
                              [](const Node* node) { return node->alter_table_cmd->subtype; });
  };
  if (count(PG_QUERY__ALTER_TABLE_TYPE__AT_ForceRowSecurity) > 0) {
    Refuse(furthest_, "FORCE ROW LEVEL SECURITY", "Policies bind limited tokens, and no others.");
  }
  const bool enables = count(PG_QUERY__ALTER_TABLE_TYPE__AT_EnableRowSecurity) > 0;
  if (!enables && count(PG_QUERY__ALTER_TABLE_TYPE__AT_DisableRowSecurity) == 0) {
    return std::nullopt;
  }
  if (alter.n_cmds > 1) {
    Refuse(furthest_, "ROW LEVEL SECURITY beside another change",
           "Give it a statement of its own.");
  }
  return ast::SetRowSecurity{TableName(*alter.relation), alter.missing_ok != 0, enables};
}

}  // namespace orrery::parser
