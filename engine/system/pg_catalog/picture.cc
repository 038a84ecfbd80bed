#include "engine/system/pg_catalog/picture.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "engine/bind/search_path.h"
#include "engine/parse/names.h"
#include "engine/system/pg_catalog/columns.h"
#include "engine/system/pg_catalog/oids.h"
#include "engine/system/virtual_table_definition.h"
#include "proto/types/enum_type.h"

namespace orrery::pg_catalog {
namespace {

/// Of the `public` that a data folder starts with.
constexpr Oid kPublicOid = 2200;

template <typename Map, typename Key>
typename Map::mapped_type FoundIn(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : found->second;
}

template <typename Map>
typename Map::mapped_type FoundOnPath(const Map& map, const BindContext& context,
                                      const QualifiedName& name) {
  if (!context.search_path.MaySee(LowerCase(name.schema))) {
    return nullptr;
  }
  const std::optional<QualifiedName> found =
      binder::FindOnPath(context, {name.schema, {name.name}},
                         [&](const QualifiedName& tried) { return map.contains(tried.Folded()); });
  return found ? map.at(found->Folded()) : nullptr;
}

ColumnNumbers NumbersOf(const std::vector<std::size_t>& positions) {
  ColumnNumbers numbers(positions.size());
  std::ranges::transform(positions, numbers.begin(), [](std::size_t place) { return place + 1; });
  return numbers;
}

std::int64_t NumberOfColumn(const TableDefinition& table, const std::string& name) {
  return static_cast<std::int64_t>(*table.FindColumn(name)) + 1;
}

/// What tells a constraint or an index from the table's others, whatever is renamed.
std::string IdentityOf(const TableDefinition& table, const TableConstraint& constraint) {
  std::string identity =
      fmt::format("{} {}", NumberOf(table.id), static_cast<int>(constraint.kind));
  const auto add = [&](const RowFormula& formula) {
    identity += fmt::format(" {}", fmt::join(formula.pieces, "?"));
    for (const std::string& column : formula.columns) {
      identity += fmt::format(" {}", table.columns[*table.FindColumn(column)].id);
    }
  };
  std::ranges::for_each(constraint.key, add);
  if (constraint.condition) {
    add(*constraint.condition);
  }
  return identity;
}

std::unordered_set<Oid> TypesOfColumns(const std::deque<Relation>& relations, BindContext context) {
  // They would wait for the picture that is being made.
  context.object_names = nullptr;
  std::unordered_set<Oid> types;
  for (const Relation& relation : relations) {
    if (relation.index == nullptr) {
      for (const Attribute& column : ListColumns(relation, context)) {
        types.insert(OidOf(column.type.element()));
      }
    }
  }
  return types;
}

}  // namespace

Picture::Picture(const BindContext& context) : context_(context) {
  AddSchemas();
  std::vector<Relation*> tables;
  for (const Table* table : context.snapshot->tables()) {
    const TableDefinition& stored = table->definition();
    if (const Namespace* schema = FindSchema(stored.schema);
        schema != nullptr && context.rights.MaySee(stored)) {
      tables.push_back(&AddRelation({.oid = Claim(RelationOid(NumberOf(stored.id))),
                                     .name = stored.name,
                                     .schema = schema,
                                     .comment = stored.comment,
                                     .table = table}));
      relations_by_id_[NumberOf(stored.id)] = tables.back();
    }
  }
  for (const ViewDefinition* view : context.snapshot->views()) {
    if (const Namespace* schema = FindSchema(view->schema);
        schema != nullptr && context.rights.MaySee(*view)) {
      relations_by_id_[view->id] =
          &AddRelation({.oid = Claim(RelationOid(view->id)),
                        .name = view->name,
                        .schema = schema,
                        .kind = view->is_materialized ? 'm' : 'v',
                        .comment = view->comment,
                        .view = view,
                        .rule_oid = ClaimHash(fmt::format("{} rule", view->id))});
    }
  }
  for (Relation* table : tables) {
    AddPartsOf(*table);
  }
  for (Relation* table : tables) {
    AddForeignKeysOf(*table);
  }
  AddEnums();
  AddUsers();
}

Oid Picture::Claim(Oid wanted) {
  while (!taken_.insert(wanted).second) {
    ++wanted;
  }
  return wanted;
}

Oid Picture::ClaimHash(std::string_view identity) {
  return Claim(kFirstHashedOid + static_cast<Oid>(XXH3_64bits(identity.data(), identity.size()) %
                                                  (type_oid::kFirstEnum - kFirstHashedOid)));
}

void Picture::AddSchemas() {
  for (const BuiltInSchema& schema : kBuiltInSchemas) {
    AddSchema({schema.oid, schema.name});
    Oid view_oid = schema.first_view_oid;
    for (const VirtualTableDefinition& table : schema.tables()) {
      AddRelation({.oid = table.oid != 0 ? table.oid : view_oid++,
                   .name = table.name,
                   .schema = &schemas_.back(),
                   .kind = table.oid != 0 ? 'r' : 'v',
                   .built_in = &table});
    }
  }
  for (const SchemaDefinition* schema : context_.snapshot->schemas()) {
    if (context_.rights.MaySee(*schema)) {
      AddSchema(
          {schema->id == 0 ? kPublicOid : Claim(RelationOid(schema->id)), schema->name, schema});
    }
  }
  if (const std::string& temporary = context_.search_path.temporary_schema; !temporary.empty()) {
    AddSchema({ClaimHash(temporary), temporary});
  }
}

void Picture::AddSchema(Namespace schema) {
  schema.picture = this;
  schemas_by_name_[LowerCase(schema.name)] = schemas_by_oid_[schema.oid] =
      &schemas_.emplace_back(schema);
}

Relation& Picture::AddRelation(Relation relation) {
  relation.picture = this;
  Relation& added = relations_.emplace_back(relation);
  relations_by_oid_[added.oid] = &added;
  // An index may have the name of a table, which comes first and keeps it.
  relations_by_name_.emplace(QualifiedName{LowerCase(added.schema->name), LowerCase(added.name)},
                             &added);
  return added;
}

const Index& Picture::AddIndex(Relation& table, std::string_view name, const std::string& identity,
                               Index index) {
  Index& added = indexes_.emplace_back(std::move(index));
  added.table = &table;
  added.relation = &AddRelation({.oid = ClaimHash(identity + " index"),
                                 .name = name,
                                 .schema = table.schema,
                                 .kind = 'i',
                                 .index = &added});
  table.has_indexes = true;
  if (added.is_constraint()) {
    AddConstraint(identity, {.name = name,
                             .kind = added.stored == nullptr ? 'p' : 'u',
                             .table = &table,
                             .columns = added.columns,
                             .index = &added,
                             .stored = added.stored});
  }
  return added;
}

void Picture::AddConstraint(const std::string& identity, Constraint constraint) {
  const Oid oid = constraint.oid = ClaimHash(identity);
  constraints_by_oid_[oid] = &constraints_.emplace_back(std::move(constraint));
}

void Picture::AddPartsOf(Relation& table) {
  const TableDefinition& stored = table.table->definition();
  const std::uint64_t id = NumberOf(stored.id);
  const Rights& rights = context_.rights;
  if (!stored.primary_key.empty() && rights.MaySeeAll(stored, stored.primary_key)) {
    table.primary_key = &AddIndex(table, stored.primary_key_name, fmt::format("{} key", id),
                                  {.columns = NumbersOf(stored.primary_key)});
  }
  for (const TableConstraint& constraint : stored.constraints) {
    if (!rights.MaySee(stored, constraint)) {
      continue;
    }
    ColumnNumbers columns;
    if (constraint.kind == ConstraintKind::kCheck) {
      for (const std::string& column : constraint.Columns()) {
        columns.push_back(NumberOfColumn(stored, column));
      }
      AddConstraint(
          IdentityOf(stored, constraint),
          {.name = constraint.name, .table = &table, .columns = columns, .stored = &constraint});
      ++table.check_count;
      continue;
    }
    for (const RowFormula& part : constraint.key) {
      columns.push_back(part.is_plain_column() ? NumberOfColumn(stored, part.columns[0]) : 0);
    }
    AddIndex(table, constraint.name, IdentityOf(stored, constraint),
             {.columns = columns, .stored = &constraint});
  }
  for (std::size_t place = 0; place < stored.columns.size(); ++place) {
    const ColumnDefinition& column = stored.columns[place];
    const bool has_default = !column.default_expression.empty() ||
                             (column.default_value && !column.default_value->is_null());
    if (has_default && rights.MaySee(stored, place)) {
      defaults_.push_back({ClaimHash(fmt::format("{} default {}", id, column.id)), &table,
                           static_cast<int>(place) + 1, &column});
    }
  }
  for (const Policy& policy : stored.policies) {
    if (!rights.is_limited()) {
      policies_.push_back(
          {ClaimHash(fmt::format("{} policy {}", id, policy.name)), &table, &policy});
    }
  }
}

void Picture::AddForeignKeysOf(Relation& table) {
  const TableDefinition& stored = table.table->definition();
  for (std::size_t place = 0; place < stored.foreign_keys.size(); ++place) {
    const ForeignKey& key = stored.foreign_keys[place];
    Relation* target = FoundIn(relations_by_id_, NumberOf(key.target));
    if (target == nullptr || target->primary_key == nullptr ||
        !context_.rights.MaySee(stored, key)) {
      continue;
    }
    std::string identity = fmt::format("{} to {}", NumberOf(stored.id), NumberOf(key.target));
    for (const std::size_t column : key.columns) {
      identity += fmt::format(" {}", stored.columns[column].id);
    }
    AddConstraint(identity, {.name = key.name,
                             .kind = 'f',
                             .table = &table,
                             .columns = NumbersOf(key.columns),
                             .index = target->primary_key,
                             .cascades = stored.parent_key == place});
    table.has_foreign_keys = target->has_foreign_keys = true;
  }
}

void Picture::AddEnums() {
  std::optional<std::unordered_set<Oid>> in_use;
  for (const SchemaDefinition* stored : context_.snapshot->schemas()) {
    for (const Type type : stored->enums) {
      const Namespace* schema = FindSchema(stored->name);
      if (schema != nullptr && !context_.rights.is_limited()) {
        AddEnum(type, *schema);
        continue;
      }
      // A limited caller gets just its columns' types, even if their schemas may not be named.
      if (!in_use) {
        in_use = TypesOfColumns(relations_, context_);
      }
      if (in_use->contains(OidOf(type))) {
        AddEnum(type, schema != nullptr ? *schema : *FindSchema(kPgCatalogOid));
      }
    }
  }
}

void Picture::AddEnum(Type type, const Namespace& schema) {
  const EnumType& definition = *type.labels.definition;
  Enum& added = enums_.emplace_back(Enum{OidOf(type), &schema, &definition});
  for (const std::string& value : definition.values()) {
    const std::size_t rank_length = value.size() - EnumType::LabelOf(value).size();
    added.label_oids.push_back(
        ClaimHash(fmt::format("{} label {}", definition.id(), value.substr(0, rank_length))));
  }
  enums_by_oid_[added.oid] = &added;
  enums_by_name_[{LowerCase(schema.name), LowerCase(definition.name())}] = &added;
}

void Picture::AddUsers() {
  users_by_name_[std::string(kOwnerName)] =
      &users_.emplace_back(User{kOwnerOid, std::string(kOwnerName)});
  AddUser(context_.user);
  const auto add_grantees = [&](const Grants& grants) {
    for (const Grant* grant : Visible(grants)) {
      AddUser(grant->grantee);
    }
  };
  for (const Namespace& schema : schemas_) {
    if (schema.stored != nullptr) {
      add_grantees(schema.stored->grants);
    }
  }
  for (const Relation& relation : relations_) {
    if (relation.view != nullptr) {
      add_grantees(relation.view->grants);
      std::ranges::for_each(relation.view->column_grants, add_grantees);
    } else if (relation.table != nullptr) {
      add_grantees(relation.table->definition().grants);
      std::ranges::for_each(relation.table->definition().columns, add_grantees,
                            &ColumnDefinition::grants);
    }
  }
  for (const RowPolicy& policy : policies_) {
    for (const std::string& grantee : policy.stored->grantees) {
      AddUser(grantee);
    }
  }
}

void Picture::AddUser(std::string_view name) {
  if (const std::string folded = LowerCase(name);
      !name.empty() && folded != kEveryone && !users_by_name_.contains(folded)) {
    users_by_name_[folded] =
        &users_.emplace_back(User{ClaimHash("user " + folded), std::string(name)});
  }
}

std::span<const Attribute> Picture::ColumnsOf(const Relation& relation) const {
  const MutexLock lock(columns_mutex_);
  auto found = columns_.find(relation.oid);
  if (found == columns_.end()) {
    found = columns_.emplace(relation.oid, ListColumns(relation, context_)).first;
  }
  return found->second;
}

const Namespace* Picture::FindSchema(Oid oid) const { return FoundIn(schemas_by_oid_, oid); }

const Namespace* Picture::FindSchema(std::string_view name) const {
  return FoundIn(schemas_by_name_, SameName(name, kOwnTemporarySchema)
                                       ? context_.search_path.temporary_schema
                                       : LowerCase(name));
}

const Relation* Picture::FindRelation(Oid oid) const { return FoundIn(relations_by_oid_, oid); }

const Relation* Picture::FindRelation(const QualifiedName& name) const {
  return FoundOnPath(relations_by_name_, context_, name);
}

const Relation* Picture::RelationWithId(std::uint64_t id) const {
  return FoundIn(relations_by_id_, id);
}

const Attribute* Picture::FindColumn(const Relation& relation, std::int64_t number) const {
  const std::span<const Attribute> columns = ColumnsOf(relation);
  const auto found = std::ranges::lower_bound(columns, number, {}, &Attribute::number);
  return found != columns.end() && found->number == number ? &*found : nullptr;
}

const Constraint* Picture::FindConstraint(Oid oid) const {
  return FoundIn(constraints_by_oid_, oid);
}

const Enum* Picture::FindEnum(Oid oid) const { return FoundIn(enums_by_oid_, oid); }

const Enum* Picture::FindEnum(const QualifiedName& name) const {
  return FoundOnPath(enums_by_name_, context_, name);
}

const User* Picture::FindUser(Oid oid) const {
  const auto found = std::ranges::find(users_, oid, &User::oid);
  return found == users_.end() ? nullptr : &*found;
}

const User* Picture::FindUser(std::string_view name) const {
  return FoundIn(users_by_name_, LowerCase(name));
}

bool Picture::IsOnPath(const Relation& relation) const {
  const Relation* found = FindRelation({"", std::string(relation.name)});
  return found != nullptr && found->schema == relation.schema;
}

bool Picture::IsOnPath(const Enum& type) const {
  return FindEnum({"", type.definition->name()}) == &type;
}

std::vector<const Grant*> Picture::Visible(const Grants& grants) const {
  std::vector<const Grant*> visible;
  for (const Grant& grant : grants) {
    if (context_.rights.MaySeeGrantsOf(grant.grantee)) {
      visible.push_back(&grant);
    }
  }
  return visible;
}

bool Picture::MayMeasure(const Relation& relation) const {
  return relation.table != nullptr && context_.rights.MayReadAll(relation.table->definition());
}

}  // namespace orrery::pg_catalog
