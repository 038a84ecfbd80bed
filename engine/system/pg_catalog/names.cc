#include "engine/system/pg_catalog/names.h"

#include <algorithm>
#include <utility>

#include "engine/parse/names.h"
#include "engine/system/pg_catalog/picture.h"
#include "engine/system/pg_catalog/sql_text.h"
#include "engine/system/pg_catalog/types.h"

namespace orrery::pg_catalog {
namespace {

template <typename Object>
std::optional<Oid> OidOfFound(const Object* object) {
  return object != nullptr ? std::optional(object->oid) : std::nullopt;
}

template <typename Object>
std::optional<std::string> NameOfFound(const Object* object) {
  return object != nullptr ? std::optional(Identifier(object->name)) : std::nullopt;
}

template <typename Key, typename Member>
const Procedure* FindProcedure(const Key& key, Member member) {
  const auto found = std::ranges::find(Procedures(), key, member);
  return found == Procedures().end() ? nullptr : &*found;
}

}  // namespace

Names::Names(BindContext context, std::shared_ptr<const Snapshot> snapshot)
    : context_(std::move(context)), snapshot_(std::move(snapshot)) {
  // For the views that the picture binds. It owns nothing, so there is no cycle.
  context_.object_names = {std::shared_ptr<void>(), this};
}

Names::~Names() = default;

const Picture& Names::picture() const {
  std::call_once(is_made_, [&] { picture_ = std::make_unique<Picture>(context_); });
  return *picture_;
}

std::optional<std::string> Names::NameOf(PostgresType kind, Oid oid) const {
  switch (kind) {
    case PostgresType::kRegClass: {
      const Relation* relation = picture().FindRelation(oid);
      return relation != nullptr ? std::optional(NameOnPath(*relation)) : std::nullopt;
    }
    case PostgresType::kRegType:
      return TypeText(picture(), oid, std::nullopt);
    case PostgresType::kRegProc:
      return NameOfFound(FindProcedure(oid, &Procedure::oid));
    case PostgresType::kRegNamespace:
      return NameOfFound(picture().FindSchema(oid));
    default:
      return NameOfFound(picture().FindUser(oid));
  }
}

std::optional<Oid> Names::Find(PostgresType kind, std::string_view text) const {
  if (kind == PostgresType::kRegType) {
    return FindType(picture(), text);
  }
  const std::optional<QualifiedName> name = ReadName(text);
  if (!name) {
    return std::nullopt;
  }
  if (kind == PostgresType::kRegClass) {
    return OidOfFound(picture().FindRelation(*name));
  }
  if (kind == PostgresType::kRegProc && MayBeBuiltIn(*name)) {
    return OidOfFound(FindProcedure(LowerCase(name->name), &Procedure::name));
  }
  if (!name->schema.empty()) {
    return std::nullopt;
  }
  return kind == PostgresType::kRegNamespace ? OidOfFound(picture().FindSchema(name->name))
                                             : OidOfFound(picture().FindUser(name->name));
}

}  // namespace orrery::pg_catalog
