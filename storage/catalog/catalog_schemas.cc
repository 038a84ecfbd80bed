// The catalog's schemas, what they hold, comments and grants.

#include <type_traits>
#include <utility>

#include "proto/types/enum_type.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/catalog/catalog.h"

namespace orrery {

Catalog::Catalog() {
  // All catalogs share it, so that it counts as no change and needs no record.
  static const SchemaPtr first_schema = std::make_shared<SchemaDefinition>(
      SchemaDefinition{.name = std::string(kDefaultSchema),
                       .grants = {{std::string(kEveryone), Privilege::kUsage}}});
  PutSchema(0, first_schema);
}

const SchemaDefinition* Catalog::FindSchema(std::string_view name) const {
  return schemas_by_name_.Get(FoldedName(name)).get();
}

const SchemaDefinition& Catalog::SchemaNamed(std::string_view name) const {
  const SchemaDefinition* schema = FindSchema(name);
  if (schema == nullptr) {
    Fail(sqlstate::kUndefinedSchema, "There is no schema \"{}\".", name);
  }
  return *schema;
}

std::vector<QualifiedName> Catalog::MembersOf(std::string_view schema) const {
  const QualifiedName first{FoldedName(schema), ""};
  std::vector<QualifiedName> members;
  for (auto entry = ids_.LowerBound(first);
       entry != ids_.end() && entry->first.schema == first.schema; ++entry) {
    members.push_back(entry->first);
  }
  return members;
}

void Catalog::PutSchema(std::uint64_t id, SchemaPtr schema) {
  if (const SchemaPtr old = schemas_.Get(id)) {
    // Another may have taken the name meanwhile, as when two schemas swap theirs.
    if (FindSchema(old->name) == old.get()) {
      schemas_by_name_.Erase(FoldedName(old->name));
    }
    schemas_.Erase(id);
  }
  if (schema) {
    schemas_by_name_.Put(FoldedName(schema->name), schema);
    schemas_.Put(id, std::move(schema));
  }
}

template <typename Edit>
void Catalog::EditMember(const QualifiedName& member, const Edit& edit) {
  if (const TableLayout* table = FindTable(member)) {
    const auto changed = std::make_shared<TableLayout>(*table);
    edit(changed->definition);
    PutTable(changed->definition.id, changed);
  } else if (const ViewDefinition* view = FindView(member)) {
    const auto changed = std::make_shared<ViewDefinition>(*view);
    edit(*changed);
    PutView(changed->id, changed);
  } else {
    Fail(sqlstate::kUndefinedTable, "There is no table \"{}\".", member.Label());
  }
}

void Catalog::CheckSchemaNameIsFree(std::string_view name) const {
  if (const SchemaDefinition* schema = FindSchema(name)) {
    Fail(sqlstate::kDuplicateSchema, "Schema \"{}\" already exists.", schema->name);
  }
}

void Catalog::CreateSchema(std::string name, DataFolder& folder) {
  CheckSchemaNameIsFree(name);
  const std::uint64_t id = folder.NewId();
  PutSchema(id, std::make_shared<SchemaDefinition>(SchemaDefinition{std::move(name), "", id}));
}

void Catalog::DropSchema(std::string_view name) {
  Require(MembersOf(name).empty(), "a schema is empty when it is dropped");
  PutSchema(SchemaNamed(name).id, nullptr);
}

void Catalog::RenameSchema(std::string_view name, const std::string& new_name) {
  if (FoldedName(name) != FoldedName(new_name)) {
    CheckSchemaNameIsFree(new_name);
  }
  const auto changed = std::make_shared<SchemaDefinition>(SchemaNamed(name));
  changed->name = new_name;
  for (const QualifiedName& member : MembersOf(name)) {
    EditMember(member, [&](auto& definition) { definition.schema = new_name; });
  }
  PutSchema(changed->id, changed);
}

void Catalog::MoveToSchema(const QualifiedName& member, std::string_view schema) {
  const std::string& declared = SchemaNamed(schema).name;
  if (FoldedName(member.schema) != FoldedName(schema)) {
    CheckNameIsFree({declared, member.name});
    EditMember(member, [&](auto& definition) { definition.schema = declared; });
  }
}

void Catalog::DefineEnum(const SetEnum& change, DataFolder& folder) {
  const auto schema = std::make_shared<SchemaDefinition>(SchemaNamed(change.schema));
  std::erase_if(schema->enums, [&](Type old) { return old.labels.definition->id() == change.id; });
  if (!change.name.empty()) {
    const std::uint64_t id = change.id != 0 ? change.id : folder.NewId();
    const EnumReference labels =
        schema->enums.emplace_back(EnumType::Make(id, change.name, change.values)).labels;
    std::vector<QualifiedName> users;
    for (const auto& [table, layout] : tables_) {
      if (layout->definition.UsesEnum(id)) {
        users.push_back(layout->definition.qualified_name());
      }
    }
    for (const QualifiedName& user : users) {
      const auto changed = std::make_shared<TableLayout>(*FindTable(user));
      for (ColumnDefinition& column : changed->definition.columns) {
        column.type.labels = column.type.labels == labels ? labels : column.type.labels;
      }
      PutTable(changed->definition.id, changed);
    }
  }
  PutSchema(schema->id, schema);
}

void Catalog::SetComment(const CommentTarget& target, std::string comment) {
  if (target.owner.name.empty()) {
    const auto changed = std::make_shared<SchemaDefinition>(SchemaNamed(target.owner.schema));
    changed->comment = std::move(comment);
    PutSchema(changed->id, changed);
    return;
  }
  EditMember(target.owner, [&]<typename Definition>(Definition& definition) {
    if (!target.column) {
      definition.comment = comment;
    } else if constexpr (std::is_same_v<Definition, TableDefinition>) {
      definition.columns.at(*target.column).comment = comment;
    } else {
      std::vector<std::string>& comments = definition.column_comments;
      comments.resize(std::max(comments.size(), *target.column + 1));
      comments[*target.column] = comment;
    }
  });
}

void Catalog::DefineAccess(const SetAccess& change) {
  if (change.owner.name.empty()) {
    const auto changed = std::make_shared<SchemaDefinition>(SchemaNamed(change.owner.schema));
    changed->grants = change.grants;
    PutSchema(changed->id, changed);
    return;
  }
  EditMember(change.owner, [&]<typename Definition>(Definition& definition) {
    definition.grants = change.grants;
    if constexpr (std::is_same_v<Definition, TableDefinition>) {
      for (std::size_t column = 0; column < definition.columns.size(); ++column) {
        definition.columns[column].grants =
            column < change.column_grants.size() ? change.column_grants[column] : Grants();
      }
      definition.policies = change.policies;
      definition.row_security = change.row_security;
    } else {
      definition.column_grants = change.column_grants;
    }
  });
}

}  // namespace orrery
