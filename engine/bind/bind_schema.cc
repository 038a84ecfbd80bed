#include "engine/bind/bind_schema.h"

#include <algorithm>
#include <set>
#include <utility>
#include <variant>

#include "engine/bind/bind_access.h"
#include "engine/bind/bind_constraint.h"
#include "engine/bind/bind_definition.h"
#include "engine/bind/bind_enum.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/search_path.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

void CheckNewSchemaName(const Snapshot& snapshot, const ast::Name& name) {
  if (IsBuiltInSchema(name.text) || snapshot.FindSchema(name.text) != nullptr) {
    FailAt(name.position, sqlstate::kDuplicateSchema, "Schema \"{}\" already exists.", name.text);
  }
  if (LowerCase(name.text).starts_with("pg_")) {
    Reject(name.position, "A schema cannot be called \"{}\": names with pg_ in front are reserved.",
           name.text);
  }
}

const ViewDefinition& StoredView(const BindContext& context, const ast::TableName& name) {
  const ViewDefinition* view = FindStoredView(context, name);
  if (view == nullptr) {
    FailAt(name.name.position, sqlstate::kUndefinedTable, "There is no view \"{}\".",
           AsWritten(name));
  }
  return *view;
}

void CheckIndexesCanMove(const Snapshot& snapshot, const TableDefinition& table,
                         const ast::Name& schema) {
  for (const TableConstraint& index : table.constraints) {
    if (const auto conflict = IndexNameConflict(snapshot, {.schema = schema.text}, index.name);
        conflict && index.kind != ConstraintKind::kCheck) {
      FailAt(schema.position, sqlstate::kDuplicateTable, "{}", *conflict);
    }
  }
}

/// Adds what the schema holds to the two lists.
void ListMembers(const Snapshot& snapshot, const ast::Name& schema, ast::Drop& tables,
                 ast::Drop& views) {
  for (const Table* table : snapshot.tables()) {
    if (const TableDefinition& definition = table->definition();
        SameName(definition.schema, schema.text)) {
      tables.names.push_back({definition.schema, {definition.name, schema.position}});
    }
  }
  for (const ViewDefinition* view : snapshot.views()) {
    if (SameName(view->schema, schema.text)) {
      views.names.push_back({view->schema, {view->name, schema.position}});
    }
  }
}

struct SchemaChangeBinder {
  const BindContext& context;
  const Snapshot& snapshot = *context.snapshot;

  Statement operator()(const ast::CreateSchema& create) const {
    const std::string& name = create.name.text;
    if (create.if_not_exists && (IsBuiltInSchema(name) || snapshot.FindSchema(name) != nullptr)) {
      return SkippedStatement{"CREATE SCHEMA", fmt::format("Schema \"{}\" already exists.", name)};
    }
    CheckNewSchemaName(snapshot, create.name);
    return SchemaStatement{"CREATE SCHEMA", CreateSchema{name}};
  }

  Statement operator()(const ast::DropSchema& syntax) const {
    std::set<std::string> schemas;
    ast::Drop tables{.kind = ast::Drop::Kind::kTable, .cascade = true};
    ast::Drop views{.kind = ast::Drop::Kind::kAnyView, .cascade = true};
    for (const ast::Name& name : syntax.names) {
      const bool is_missing =
          snapshot.FindSchema(name.text) == nullptr && !IsBuiltInSchema(name.text);
      if ((syntax.if_exists && is_missing) ||
          !schemas.insert(StoredSchema(context, name).name).second) {
        continue;
      }
      ListMembers(snapshot, name, tables, views);
      if (const auto& members = tables.names.empty() ? views.names : tables.names;
          !syntax.cascade && !members.empty()) {
        // The lookup notes what the refusal rests on.
        FailAt(name.position, sqlstate::kDependentObjects,
               "Schema \"{}\" holds \"{}\". Drop what it holds first, or add CASCADE.", name.text,
               Resolve(context, members.front())->name);
      }
    }
    if (schemas.empty()) {
      return SkippedStatement{"DROP SCHEMA",
                              fmt::format("There is no schema \"{}\".", syntax.names[0].text)};
    }
    DropStatement drop =
        tables.names.empty() ? DropStatement() : std::get<DropStatement>(BindDrop(context, tables));
    if (!views.names.empty()) {
      const auto more = std::get<DropStatement>(BindDrop(context, views));
      std::set<QualifiedName> all(more.views.begin(), more.views.end());
      all.insert(drop.views.begin(), drop.views.end());
      drop.views.assign(all.begin(), all.end());
    }
    for (const std::string& schema : schemas) {
      const std::vector<Type>& enums = snapshot.FindSchema(schema)->enums;
      if (!syntax.cascade && !enums.empty()) {
        FailAt(syntax.names[0].position, sqlstate::kDependentObjects,
               R"(Schema "{}" holds the type "{}". Drop it first, or add CASCADE.)", schema,
               enums.front().ToString());
      }
      CheckEnumsAreUnused(snapshot, enums, drop, syntax.names[0].position);
    }
    drop.schemas.assign(schemas.begin(), schemas.end());
    return drop;
  }

  Statement operator()(const ast::RenameSchema& rename) const {
    const SchemaDefinition& schema = StoredSchema(context, rename.name);
    if (schema.name == rename.new_name.text || !SameName(schema.name, rename.new_name.text)) {
      CheckNewSchemaName(snapshot, rename.new_name);
    }
    return SchemaStatement{"ALTER SCHEMA", RenameSchema{schema.name, rename.new_name.text}};
  }

  Statement operator()(const ast::SetSchema& move) const {
    const std::string command = AlterCommand(move.is_view, move.says_materialized);
    if (move.if_exists && !Resolve(context, move.member)) {
      return SkippedStatement{command,
                              fmt::format("There is no {} \"{}\".", move.is_view ? "view" : "table",
                                          AsWritten(move.member))};
    }
    const TableDefinition* table = move.is_view || FindView(context, move.member) != nullptr
                                       ? nullptr
                                       : &StoredTable(context, move.member).definition();
    const QualifiedName member = table != nullptr
                                     ? table->qualified_name()
                                     : StoredView(context, move.member).qualified_name();
    if (move.is_view) {
      CheckKindOfView(StoredView(context, move.member), move.says_materialized, "ALTER",
                      move.member.name.position);
    }
    if (IsTemporarySchema(member.schema) ||
        LowerCase(move.schema.text).starts_with(kOwnTemporarySchema)) {
      Reject(move.schema.position,
             "Nothing can move into or out of the temporary schema. Use CREATE TABLE AS.");
    }
    const std::string& schema = StoredSchema(context, move.schema).name;
    if (schema != member.schema) {
      CheckNewName(snapshot, {schema, member.name}, move.schema.position,
                   table != nullptr && table->time_key);
      if (table != nullptr) {
        CheckIndexesCanMove(snapshot, *table, {schema, move.schema.position});
      }
    }
    return SchemaStatement{command, MoveToSchema{member, schema}};
  }

  Statement operator()(const ast::EnumChange& change) const {
    return BindEnumChange(context, change);
  }

  Statement operator()(const ast::AccessChange& change) const {
    return BindAccessChange(context, change);
  }

  Statement operator()(const ast::RefreshView& refresh) const {
    return BindRefreshView(context, refresh);
  }

  Statement operator()(const ast::Comment& comment) const {
    return SchemaStatement{"COMMENT", SetComment{TargetOf(comment), comment.text}};
  }

  [[nodiscard]] CommentTarget TargetOf(const ast::Comment& comment) const {
    using Kind = ast::Comment::Kind;
    if (comment.kind == Kind::kSchema) {
      return {{StoredSchema(context, comment.owner.name).name, ""}};
    }
    if (comment.kind == Kind::kView || comment.kind == Kind::kMaterializedView) {
      const ViewDefinition& view = StoredView(context, comment.owner);
      CheckKindOfView(view, comment.kind == Kind::kMaterializedView, "COMMENT ON",
                      comment.owner.name.position);
      return {view.qualified_name()};
    }
    const ViewDefinition* view =
        comment.kind == Kind::kColumn ? FindView(context, comment.owner) : nullptr;
    if (view != nullptr) {
      TableDefinition shape{.name = view->name};
      for (const Field& field : ViewSchema(*view, context)) {
        shape.columns.push_back({field.name, field.type});
      }
      return {view->qualified_name(), ColumnNumber(shape, comment.column)};
    }
    const TableDefinition& table = StoredTable(context, comment.owner).definition();
    return {table.qualified_name(), comment.kind == Kind::kColumn
                                        ? std::optional(ColumnNumber(table, comment.column))
                                        : std::nullopt};
  }
};

}  // namespace

Statement BindSchemaChange(const BindContext& context, const ast::SchemaChange& change) {
  return std::visit(SchemaChangeBinder{context}, change);
}

}  // namespace orrery::binder
