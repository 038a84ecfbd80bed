#include "engine/system/pg_catalog/privileges.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "engine/parse/names.h"
#include "engine/system/pg_catalog/oids.h"
#include "engine/system/pg_catalog/picture.h"
#include "proto/types/sql_states.h"

namespace orrery::pg_catalog {
namespace {

using Subject = PrivilegeQuestion::Subject;

/// Whose privileges are asked about.
struct Holder {
  std::string name;
  Role role = Role::kLimited;
  Rights rights;
};

bool IsName(const Value& value) { return value.type().is_string(); }
std::string_view TextIn(const Value& value) { return value.As<std::string_view>(); }
Oid OidIn(const Value& value) { return static_cast<Oid>(value.As<std::int64_t>()); }

/// The engine knows no other caller's role, so another name has just what it is granted.
std::optional<Holder> HolderOf(const Value& user, const SystemState& state) {
  const Caller& caller = state.reader.caller();
  std::string name = caller.name;
  if (!user.is_null() && IsName(user)) {
    name = TextIn(user);
  } else if (!user.is_null()) {
    const User* found = state.picture().FindUser(OidIn(user));
    if (found == nullptr) {
      return std::nullopt;
    }
    name = found->name;
  }
  if (SameName(name, caller.name)) {
    return Holder{name, caller.role, state.context.rights};
  }
  if (SameName(name, kOwnerName)) {
    return Holder{name, Role::kAdmin, Rights::ToReadAndWrite()};
  }
  if (!state.context.rights.MaySeeGrantsOf(LowerCase(name))) {
    Fail(ErrorCode::kPermissionDenied, "A limited caller may only ask about its own privileges.");
  }
  return Holder{name, Role::kLimited, Rights::GrantedTo(name, state.database.snapshot())};
}

std::vector<std::string_view> PrivilegesOf(Subject subject) {
  switch (subject) {
    case Subject::kTable:
      return {"SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER"};
    case Subject::kColumn:
    case Subject::kAnyColumn:
      return {"SELECT", "INSERT", "UPDATE", "REFERENCES"};
    case Subject::kSchema:
      return {"USAGE", "CREATE"};
    case Subject::kDatabase:
      return {"CONNECT", "CREATE", "TEMP", "TEMPORARY"};
    case Subject::kRole:
      return {"USAGE", "MEMBER"};
    case Subject::kBuiltIn:
      break;
  }
  return {"USAGE", "EXECUTE"};
}

bool HasOnRelation(const Holder& holder, std::string_view name, const Relation& relation,
                   Subject subject, std::optional<std::size_t> column) {
  if (relation.table == nullptr && relation.view == nullptr) {
    return name == "SELECT" && relation.built_in != nullptr;
  }
  for (const Privilege privilege : {Privilege::kSelect, Privilege::kInsert, Privilege::kUpdate,
                                    Privilege::kDelete, Privilege::kTruncate}) {
    const auto has = [&](const auto& definition) {
      return subject == Subject::kAnyColumn ? holder.rights.HasOnAnyColumn(privilege, definition)
                                            : holder.rights.Has(privilege, definition, column);
    };
    if (name == PrivilegeName(privilege)) {
      return relation.view != nullptr ? has(*relation.view) : has(relation.table->definition());
    }
  }
  return holder.role >= Role::kWrite;
}

using PrivilegeTest = std::function<bool(std::string_view privilege)>;

/// These give null for an unknown number.
PrivilegeTest TestOnRelation(const PrivilegeQuestion& question, const Holder& holder,
                             const Picture& picture) {
  const Relation* relation = picture.FindRelation(OidIn(question.object));
  if (relation == nullptr) {
    return nullptr;
  }
  std::optional<std::size_t> position;
  if (const Value& wanted = question.column; !wanted.is_null()) {
    const std::span<const Attribute> columns = picture.ColumnsOf(*relation);
    const auto found = std::ranges::find_if(columns, [&](const Attribute& column) {
      return IsName(wanted) ? SameName(column.name, TextIn(wanted))
                            : column.number == wanted.As<std::int64_t>();
    });
    if (found == columns.end() && IsName(wanted)) {
      Fail(sqlstate::kUndefinedColumn, R"("{}" has no column "{}".)", relation->name,
           TextIn(wanted));
    }
    if (found == columns.end()) {
      return nullptr;
    }
    position = found->number - 1;
  }
  return [&, relation, position](std::string_view privilege) {
    return HasOnRelation(holder, privilege, *relation, question.subject, position);
  };
}

PrivilegeTest TestOnSchema(const Value& wanted, const Holder& holder, const Picture& picture) {
  const Namespace* schema =
      IsName(wanted) ? picture.FindSchema(TextIn(wanted)) : picture.FindSchema(OidIn(wanted));
  if (schema == nullptr && IsName(wanted)) {
    Fail(sqlstate::kUndefinedSchema, "There is no schema \"{}\".", TextIn(wanted));
  }
  if (schema == nullptr) {
    return nullptr;
  }
  return [&holder, schema](std::string_view privilege) {
    if (privilege == "USAGE") {
      return schema->stored == nullptr || holder.rights.MaySee(*schema->stored);
    }
    return holder.role >= Role::kWrite &&
           (schema->stored != nullptr || IsTemporarySchema(schema->name));
  };
}

/// Whoever may write may also do all that an owner does.
PrivilegeTest TestOnRole(const Value& wanted, const Holder& holder, const Picture& picture) {
  const User* user =
      IsName(wanted) ? picture.FindUser(TextIn(wanted)) : picture.FindUser(OidIn(wanted));
  const bool is_member =
      holder.role == Role::kAdmin ||
      (user != nullptr && (SameName(user->name, holder.name) ||
                           (user->oid == kOwnerOid && holder.role >= Role::kWrite)));
  return [is_member](std::string_view /*privilege*/) { return is_member; };
}

PrivilegeTest TestFor(const PrivilegeQuestion& question, const Holder& holder,
                      const Picture& picture) {
  switch (question.subject) {
    case Subject::kSchema:
      return TestOnSchema(question.object, holder, picture);
    case Subject::kRole:
      return TestOnRole(question.object, holder, picture);
    case Subject::kDatabase:
      if (!IsTheDatabase(question.object)) {
        return nullptr;
      }
      return [&holder](std::string_view privilege) {
        return privilege == "CONNECT" || holder.role >= Role::kWrite;
      };
    case Subject::kBuiltIn:
      return [](std::string_view /*privilege*/) { return true; };
    default:
      return TestOnRelation(question, holder, picture);
  }
}

}  // namespace

std::optional<bool> AnswerOf(const PrivilegeQuestion& question, const SystemState& state) {
  const std::optional<Holder> holder = HolderOf(question.user, state);
  const PrivilegeTest has = holder ? TestFor(question, *holder, state.picture()) : nullptr;
  if (!has) {
    return std::nullopt;
  }
  const std::vector<std::string_view> known = PrivilegesOf(question.subject);
  const std::vector<std::string> asked = absl::StrSplit(UpperCase(question.privileges), ',');
  bool has_any = false;
  for (const std::string& written : asked) {
    absl::string_view name = absl::StripAsciiWhitespace(written);
    const bool to_pass_on = absl::ConsumeSuffix(&name, " WITH GRANT OPTION") ||
                            absl::ConsumeSuffix(&name, " WITH ADMIN OPTION");
    const std::string privilege(name);
    if (std::ranges::count(known, privilege) == 0) {
      Fail(sqlstate::kInvalidSettingValue, "There is no privilege \"{}\" here, only {}.", privilege,
           fmt::join(known, ", "));
    }
    has_any = has_any || (has(privilege) && (!to_pass_on || holder->role == Role::kAdmin));
  }
  return has_any;
}

bool IsTheDatabase(const Value& database) {
  if (IsName(database) && !SameName(TextIn(database), kCatalogName)) {
    Fail(sqlstate::kUndefinedDatabase, R"(There is no database "{}", only "{}".)", TextIn(database),
         kCatalogName);
  }
  return IsName(database) || OidIn(database) == kDatabaseOid;
}

}  // namespace orrery::pg_catalog
