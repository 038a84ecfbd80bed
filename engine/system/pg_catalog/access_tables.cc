#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "engine/parse/names.h"
#include "engine/system/pg_catalog/tables.h"

// Users, grants and policies, in both schemas.

namespace orrery::pg_catalog {
namespace {

/// Indexed by `Privilege`.
constexpr std::string_view kPrivilegeLetters = "rawdDU";
/// The order in which PostgreSQL writes them.
constexpr std::string_view kLetterOrder = "arwdDU";
/// The first four are also for columns.
constexpr std::array kOwnersPrivileges = {"SELECT", "INSERT",   "UPDATE", "REFERENCES",
                                          "DELETE", "TRUNCATE", "TRIGGER"};
constexpr std::size_t kOwnersColumnPrivilegeCount = 4;

struct ListedUser : User {
  /// Only the caller's is known here, so the others count as limited.
  Role role = Role::kLimited;

  [[nodiscard]] bool is_admin() const { return role == Role::kAdmin; }
  [[nodiscard]] bool bypasses_policies() const { return role != Role::kLimited; }
};

std::vector<ListedUser> AllUsers(const SystemState& state) {
  const Caller& caller = state.reader.caller();
  std::vector<ListedUser> users;
  for (const User& user : state.picture().users()) {
    const Role others = user.oid == kOwnerOid ? Role::kAdmin : Role::kLimited;
    users.push_back({user, SameName(user.name, caller.name) ? caller.role : others});
  }
  return users;
}

VirtualTableDefinition PgRoles() {
  return TableOfRows<ListedUser>(
      "pg_roles", kView,
      "rolname name, rolsuper bool, rolinherit bool=t, rolcreaterole bool=f, rolcreatedb bool=f, "
      "rolcanlogin bool=t, rolreplication bool=f, rolconnlimit int4=-1, rolpassword text=********, "
      "rolvaliduntil timestamptz, rolbypassrls bool, rolconfig _text, oid oid",
      AllUsers,
      {{"rolname", &User::name},
       {"rolsuper", &ListedUser::is_admin},
       {"rolbypassrls", &ListedUser::bypasses_policies},
       {"oid", &User::oid}});
}

VirtualTableDefinition PgUser() {
  return TableOfRows<ListedUser>(
      "pg_user", kView,
      "usename name, usesysid oid, usecreatedb bool=f, usesuper bool, userepl bool=f, "
      "usebypassrls bool, passwd text=********, valuntil timestamptz, useconfig _text",
      AllUsers,
      {{"usename", &User::name},
       {"usesysid", &User::oid},
       {"usesuper", &ListedUser::is_admin},
       {"usebypassrls", &ListedUser::bypasses_policies}});
}

template <std::optional<ViewDefinition> Policy::* kCondition>
Cell ConditionOfPolicy(const RowPolicy* policy) {
  const std::optional<ViewDefinition>& condition = policy->stored->*kCondition;
  if (!condition) {
    return std::nullopt;
  }
  const Relation& table = *policy->table;
  return "(" + PolicyText(table.table->definition(), *condition, table.picture->context()) + ")";
}

std::vector<std::int64_t> UsersOfPolicy(const RowPolicy* policy) {
  std::vector<std::int64_t> oids;
  for (const std::string& grantee : policy->stored->grantees) {
    oids.push_back(grantee == kEveryone ? 0 : policy->table->picture->FindUser(grantee)->oid);
  }
  return oids;
}

VirtualTableDefinition PgPolicy() {
  return TableOfRows<const RowPolicy*>(
      "pg_policy", kPgPolicyOid,
      "oid oid, polname name, polrelid oid, polcmd char, polpermissive bool, polroles _oid, "
      "polqual text, polwithcheck text",
      All<&Picture::policies>,
      {{"oid", &RowPolicy::oid},
       {"polname", [](auto p) { return p->stored->name; }},
       {"polrelid", [](auto p) { return p->table->oid; }},
       {"polcmd",
        [](auto p) {
          const std::optional<Privilege> command = p->stored->command;
          return command ? kPrivilegeLetters[static_cast<int>(*command)] : '*';
        }},
       {"polpermissive", [](auto p) { return !p->stored->is_restrictive; }},
       {"polroles", UsersOfPolicy},
       {"polqual", ConditionOfPolicy<&Policy::visible_rows>},
       {"polwithcheck", ConditionOfPolicy<&Policy::new_rows>}});
}

VirtualTableDefinition PgPolicies() {
  return TableOfRows<const RowPolicy*>(
      "pg_policies", kView,
      "schemaname name, tablename name, policyname name, permissive text, roles _name, cmd text, "
      "qual text, with_check text",
      All<&Picture::policies>,
      {{"schemaname", [](auto p) { return p->table->schema->name; }},
       {"tablename", [](auto p) { return p->table->name; }},
       {"policyname", [](auto p) { return p->stored->name; }},
       {"permissive",
        [](auto p) { return p->stored->is_restrictive ? "RESTRICTIVE" : "PERMISSIVE"; }},
       {"roles", [](auto p) { return p->stored->grantees; }},
       {"cmd",
        [](auto p) { return p->stored->command ? PrivilegeName(*p->stored->command) : "ALL"; }},
       {"qual", ConditionOfPolicy<&Policy::visible_rows>},
       {"with_check", ConditionOfPolicy<&Policy::new_rows>}});
}

struct ListedGrant {
  const Relation* relation = nullptr;
  std::string_view column;
  std::string_view grantor;
  std::string_view grantee;
  std::string_view privilege;
};

/// A grant on a table is also one on each of its columns.
template <bool kOfColumns, bool kWithEveryones>
std::vector<ListedGrant> AllGrants(const SystemState& state) {
  const Picture& picture = state.picture();
  const Caller& caller = state.reader.caller();
  // Tools look for the grants that they can revoke by their grantor.
  const std::string_view grantor = caller.role == Role::kAdmin ? caller.name : kOwnerName;
  std::vector<ListedGrant> listed;
  const auto add = [&](const Relation& relation, std::string_view column, const Grants& grants) {
    if (!state.context.rights.is_limited()) {
      for (const char* privilege :
           std::span(kOwnersPrivileges)
               .first(kOfColumns ? kOwnersColumnPrivilegeCount : kOwnersPrivileges.size())) {
        listed.push_back({&relation, column, kOwnerName, kOwnerName, privilege});
      }
    }
    for (const Grant* grant : picture.Visible(grants)) {
      const User* user = picture.FindUser(grant->grantee);
      if ((user != nullptr || kWithEveryones) &&
          (!kOfColumns || grant->privilege <= Privilege::kUpdate)) {
        listed.push_back({&relation, column, grantor,
                          user != nullptr ? std::string_view(user->name) : "PUBLIC",
                          PrivilegeName(grant->privilege)});
      }
    }
  };
  for (const Relation& relation : picture.relations()) {
    const Grants* on_whole = GrantsOn(relation);
    if (on_whole != nullptr && !kOfColumns) {
      add(relation, "", *on_whole);
    } else if (on_whole != nullptr) {
      for (const Attribute& column : picture.ColumnsOf(relation)) {
        Grants grants = column.grants != nullptr ? *column.grants : Grants();
        grants.insert(on_whole->begin(), on_whole->end());
        add(relation, column.name, grants);
      }
    }
  }
  return listed;
}

template <bool kOfColumns, bool kWithEveryones>
VirtualTableDefinition GrantsView(std::string_view name) {
  std::vector<CellReader<ListedGrant>> readers = {
      {"grantor", &ListedGrant::grantor},
      {"grantee", &ListedGrant::grantee},
      {"table_schema", [](auto& g) { return g.relation->schema->name; }},
      {"table_name", [](auto& g) { return g.relation->name; }},
      {"privilege_type", &ListedGrant::privilege},
      {"is_grantable", [](auto& g) { return YesOrNo(g.grantee == kOwnerName); }}};
  if (kOfColumns) {
    readers.push_back({"column_name", &ListedGrant::column});
  } else {
    readers.push_back({"with_hierarchy", [](auto& g) { return YesOrNo(g.privilege == "SELECT"); }});
  }
  return TableOfRows<ListedGrant>(
      name, kView,
      fmt::format("grantor name, grantee name, table_catalog name=orrery, table_schema name, "
                  "table_name name, {}privilege_type varchar, is_grantable varchar{}",
                  kOfColumns ? "column_name name, " : "",
                  kOfColumns ? "" : ", with_hierarchy varchar"),
      AllGrants<kOfColumns, kWithEveryones>, readers);
}

}  // namespace

const Grants* GrantsOn(const Relation& relation) {
  if (relation.table != nullptr) {
    return &relation.table->definition().grants;
  }
  return relation.view != nullptr ? &relation.view->grants : nullptr;
}

Cell AccessList(const Picture& picture, const Grants* grants, std::string_view owners) {
  if (grants == nullptr || grants->empty()) {
    return std::nullopt;
  }
  std::map<std::string, std::string> letters_by_grantee;
  for (const Grant* grant : picture.Visible(*grants)) {
    const std::string& name = grant->grantee;
    const bool is_plain =
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
    letters_by_grantee[name == kEveryone ? "" : (is_plain ? name : QuoteIdentifier(name))] +=
        kPrivilegeLetters[static_cast<int>(grant->privilege)];
  }
  std::vector<std::string> items;
  if (!owners.empty()) {
    items.push_back(fmt::format("{0}={1}/{0}", kOwnerName, owners));
  }
  for (auto& [grantee, letters] : letters_by_grantee) {
    std::ranges::sort(letters, {}, [](char letter) { return kLetterOrder.find(letter); });
    items.push_back(fmt::format("{}={}/{}", grantee, letters, kOwnerName));
  }
  return items;
}

void AddAccessTables(VirtualTableDefinitions& tables) {
  tables.insert(tables.end(), {PgRoles(), PgUser(), PgPolicy(), PgPolicies()});
}

void AddStandardAccessViews(VirtualTableDefinitions& tables) {
  tables.insert(
      tables.end(),
      {GrantsView<false, true>("table_privileges"), GrantsView<false, false>("role_table_grants"),
       GrantsView<true, true>("column_privileges"), GrantsView<true, false>("role_column_grants"),
       FilledTable(
           "enabled_roles", {{"role_name", kNameType}},
           [](const SystemState& state, Batch& rows) { AddRow(rows, {state.context.user}); })});
}

}  // namespace orrery::pg_catalog
