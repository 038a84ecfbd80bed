#include <algorithm>
#include <set>
#include <utility>

#include "engine/bind/bind_access.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/search_path.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::binder {
namespace {

using Privileges = std::vector<Privilege>;

/// What privileges are granted on.
struct GrantObject {
  const char* noun;
  Privileges privileges;
  /// PostgreSQL has them, so a script may revoke them.
  std::vector<std::string> never_held;
  const char* remedy;
};

class GrantBinder {
 public:
  GrantBinder(const BindContext& context, const ast::Grant& syntax)
      : context_(context),
        snapshot_(*context.snapshot),
        syntax_(syntax),
        grantees_(GranteesOf(context, syntax.grantees)) {}

  Statement Bind() && {
    for (const ast::TableName& name : syntax_.names) {
      if (syntax_.objects == ast::Grant::Objects::kSchemas) {
        ChangeSchema(StoredSchema(context_, name.name));
      } else if (syntax_.objects == ast::Grant::Objects::kAllInSchemas) {
        ChangeMembers(StoredSchema(context_, name.name));
      } else if (const ViewDefinition* view = FindView(context_, name)) {
        ChangeView(*view);
      } else {
        ChangeTable(StoredTable(context_, name).definition());
      }
    }
    for (const std::string& notice : notices_) {
      context_.Notify(notice);
    }
    return SchemaStatement{syntax_.is_revoke ? "REVOKE" : "GRANT", std::move(changes_)};
  }

 private:
  void ChangeSchema(const SchemaDefinition& schema) {
    SetAccess& change = changes_.emplace_back(SetAccess{{schema.name, ""}, schema.grants});
    Change({"a schema",
            {Privilege::kUsage},
            {"create"},
            "A limited token creates nothing. Grant USAGE, and then privileges ON ALL TABLES IN "
            "SCHEMA."},
           {.name = schema.name}, change);
  }

  void ChangeMembers(const SchemaDefinition& schema) {
    for (const Table* table : snapshot_.tables()) {
      if (SameName(table->definition().schema, schema.name)) {
        ChangeTable(table->definition());
      }
    }
    for (const ViewDefinition* view : snapshot_.views()) {
      if (SameName(view->schema, schema.name)) {
        ChangeView(*view);
      }
    }
  }

  void ChangeTable(const TableDefinition& table) {
    using enum Privilege;
    Change({"a table",
            {kSelect, kInsert, kUpdate, kDelete, kTruncate},
            {"references", "trigger"},
            "There are SELECT, INSERT, UPDATE, DELETE and TRUNCATE."},
           table, changes_.emplace_back(AccessOf(table)));
    NoteMissingUsage(table.schema);
  }

  void ChangeView(const ViewDefinition& view) {
    SetAccess& change =
        changes_.emplace_back(SetAccess{view.qualified_name(), view.grants, view.column_grants});
    TableDefinition shape{.name = view.name};
    if (std::ranges::any_of(syntax_.privileges,
                            [](const auto& one) { return !one.columns.empty(); })) {
      for (const Field& field : ViewSchema(view, context_)) {
        shape.columns.push_back({field.name, field.type});
      }
      change.column_grants.resize(shape.columns.size());
    }
    Change({"a view",
            {Privilege::kSelect},
            {"insert", "update", "delete", "truncate", "references", "trigger"},
            "A view can only be read."},
           shape, change);
    NoteMissingUsage(view.schema);
  }

  [[nodiscard]] Privileges Meaning(const ast::Grant::Privilege& written,
                                   const GrantObject& object) const {
    const ast::Name& name = written.name;
    Privileges meant = object.privileges;
    std::erase_if(meant, [&](Privilege one) {
      return (!SameName(name.text, "all") && !SameName(name.text, PrivilegeName(one))) ||
             (!written.columns.empty() && one > Privilege::kUpdate);
    });
    // A view among a schema's tables takes what it can.
    const bool may_skip =
        syntax_.is_revoke ||
        (syntax_.objects == ast::Grant::Objects::kAllInSchemas && object.privileges.size() == 1);
    if (meant.empty() &&
        !(may_skip && std::ranges::count(object.never_held, LowerCase(name.text)) > 0)) {
      Reject(name.position, "{} is not a privilege on {}{}. {}", UpperCase(name.text),
             written.columns.empty() ? "" : "a column of ", object.noun, object.remedy);
    }
    return meant;
  }

  /// `shape` has the names of the columns.
  void Change(const GrantObject& object, const TableDefinition& shape, SetAccess& change) {
    for (const ast::Grant::Privilege& written : syntax_.privileges) {
      for (const Privilege privilege : Meaning(written, object)) {
        for (const std::string& grantee : grantees_) {
          if (written.columns.empty()) {
            ChangeWhole({grantee, privilege}, change);
          }
          for (const ast::Name& column : written.columns) {
            ChangeColumn({grantee, privilege}, shape, column, change);
          }
        }
      }
    }
  }

  void ChangeWhole(const Grant& grant, SetAccess& change) {
    if (!syntax_.is_revoke) {
      change.grants.insert(grant);
      return;
    }
    change.grants.erase(grant);
    NoteEveryoneHas(grant, change.grants, change.owner);
    for (Grants& of_column : change.column_grants) {
      of_column.erase(grant);
      NoteEveryoneHas(grant, of_column, change.owner);
    }
  }

  void ChangeColumn(const Grant& grant, const TableDefinition& shape, const ast::Name& column,
                    SetAccess& change) {
    Grants& grants = change.column_grants[ColumnNumber(shape, column)];
    if (!syntax_.is_revoke) {
      grants.insert(grant);
      return;
    }
    // PostgreSQL does nothing here, and leaves the column open.
    if (change.grants.contains(grant)) {
      Reject(column.position,
             "\"{0}\" has {1} on all of \"{2}\", so this would hide nothing. REVOKE {1} on the "
             "whole, and GRANT it on the other columns.",
             grant.grantee, PrivilegeName(grant.privilege), change.owner.Label());
    }
    grants.erase(grant);
    NoteEveryoneHas(grant, grants, change.owner);
    NoteEveryoneHas(grant, change.grants, change.owner);
  }

  void NoteEveryoneHas(const Grant& revoked, const Grants& left, const QualifiedName& owner) {
    if (left.contains({std::string(kEveryone), revoked.privilege}) &&
        std::ranges::count(grantees_, kEveryone) == 0) {
      notices_.insert(fmt::format(R"("{}" keeps the {} that PUBLIC has on "{}".)", revoked.grantee,
                                  PrivilegeName(revoked.privilege),
                                  owner.name.empty() ? owner.schema : owner.Label()));
    }
  }

  void NoteMissingUsage(const std::string& schema_name) {
    const SchemaDefinition* schema = snapshot_.FindSchema(schema_name);
    if (schema == nullptr || syntax_.is_revoke ||
        schema->grants.contains({std::string(kEveryone), Privilege::kUsage})) {
      return;
    }
    for (const std::string& grantee : grantees_) {
      if (!schema->grants.contains({grantee, Privilege::kUsage})) {
        notices_.insert(
            fmt::format(R"("{}" sees nothing in "{}" until you GRANT USAGE ON SCHEMA too.)",
                        grantee, schema->name));
      }
    }
  }

  const BindContext& context_;
  const Snapshot& snapshot_;
  const ast::Grant& syntax_;
  const std::vector<std::string> grantees_;
  std::vector<SetAccess> changes_;
  std::set<std::string> notices_;
};

}  // namespace

Statement BindGrant(const BindContext& context, const ast::Grant& syntax) {
  return GrantBinder(context, syntax).Bind();
}

}  // namespace orrery::binder
