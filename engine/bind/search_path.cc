#include "engine/bind/search_path.h"

#include <algorithm>

#include "engine/bind/session_access.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

constexpr std::size_t kMaxTemporaryTables = 1000;

bool IsOwnTemporary(const SearchPath& path, std::string_view schema) {
  return SameName(schema, kOwnTemporarySchema) ||
         (!schema.empty() && SameName(schema, path.temporary_schema));
}

void CheckNotAnothers(const SearchPath& path, const ast::TableName& written) {
  if (!path.MaySee(LowerCase(written.schema))) {
    FailAt(written.name.position, ErrorCode::kNotFound,
           "\"{}\" is not this session's temporary schema. Write pg_temp.", written.schema);
  }
}

std::string ClaimTemporary(const BindContext& context, std::size_t position) {
  if (!context.session) {
    Refuse(position, "A temporary table or view outside a session");
  }
  std::string schema = context.session->ClaimTemporarySchema();
  const Snapshot& snapshot = *context.snapshot;
  const std::size_t count = std::ranges::count(snapshot.views(), schema, &ViewDefinition::schema) +
                            std::ranges::count(snapshot.tables(), schema, [](const Table* table) {
                              return table->definition().schema;
                            });
  if (count >= kMaxTemporaryTables) {
    FailAt(position, ErrorCode::kResourceExhausted,
           "A session may have {} temporary tables and views. Drop some, or send DISCARD TEMP.",
           kMaxTemporaryTables);
  }
  return schema;
}

}  // namespace

bool IsBuiltInSchema(std::string_view schema) {
  return SameName(schema, "system") || SameName(schema, "information_schema") ||
         SameName(schema, "pg_catalog");
}

bool IsHiddenSchema(const BindContext& context, std::string_view name) {
  const SchemaDefinition* schema =
      context.rights.is_limited() ? context.snapshot->FindSchema(name) : nullptr;
  return schema != nullptr && !context.rights.MaySee(*schema);
}

std::optional<QualifiedName> FindOnPath(const BindContext& context, const ast::TableName& written,
                                        const std::function<bool(const QualifiedName&)>& exists) {
  const SearchPath& path = context.search_path;
  CheckNotAnothers(path, written);
  std::vector<std::string> schemas = {written.schema};
  if (written.schema.empty()) {
    schemas = path.schemas;
    // All that pg_catalog holds is named so, and other names are spared the search.
    if (SameName(std::string_view(written.name.text).substr(0, 3), "pg_") &&
        std::ranges::none_of(schemas, std::bind_front(SameName, "pg_catalog"))) {
      schemas.emplace(schemas.begin(), "pg_catalog");
    }
    if (std::ranges::none_of(schemas, std::bind_front(IsOwnTemporary, std::cref(path)))) {
      schemas.emplace(schemas.begin(), kOwnTemporarySchema);
    }
  }
  for (const std::string& schema : schemas) {
    QualifiedName name{IsOwnTemporary(path, schema) ? path.temporary_schema : schema,
                       written.name.text};
    if (!name.schema.empty() && path.MaySee(LowerCase(name.schema)) &&
        !IsHiddenSchema(context, name.schema) && exists(name)) {
      return name;
    }
  }
  return std::nullopt;
}

std::vector<std::string> CurrentSchemas(const BindContext& context) {
  const SearchPath& path = context.search_path;
  std::vector<std::string> existing;
  for (const std::string& schema : path.schemas) {
    std::string declared;
    if (IsOwnTemporary(path, schema)) {
      declared = path.temporary_schema.empty() ? kOwnTemporarySchema : path.temporary_schema;
    } else if (IsBuiltInSchema(schema)) {
      declared = LowerCase(schema);
    } else if (const SchemaDefinition* stored = context.snapshot->FindSchema(schema)) {
      declared = context.rights.MaySee(*stored) ? stored->name : "";
    }
    if (!declared.empty() && std::ranges::count(existing, declared) == 0) {
      existing.push_back(std::move(declared));
    }
  }
  return existing;
}

std::vector<std::string> NamesOfSchema(const std::string& schema) {
  std::vector<std::string> names = {schema};
  if (IsTemporarySchema(schema)) {
    names.emplace_back(kOwnTemporarySchema);
  }
  return names;
}

const SchemaDefinition& StoredSchema(const BindContext& context, const ast::Name& name) {
  if (const SchemaDefinition* schema = context.snapshot->FindSchema(name.text)) {
    return *schema;
  }
  if (IsBuiltInSchema(name.text) || LowerCase(name.text).starts_with("pg_")) {
    Reject(name.position, "The schema \"{}\" is Orrery's own, and cannot be changed.", name.text);
  }
  std::vector<std::string> candidates;
  for (const SchemaDefinition* schema : context.snapshot->schemas()) {
    candidates.push_back(schema->name);
  }
  FailAt(name.position, sqlstate::kUndefinedSchema, "There is no schema \"{}\".{}", name.text,
         Suggestion(name.text, candidates));
}

QualifiedName PlaceNew(const BindContext& context, const ast::TableName& written) {
  const std::size_t position = written.name.position;
  CheckNotAnothers(context.search_path, written);
  std::string schema = written.schema;
  if (schema.empty()) {
    const std::vector<std::string> current = CurrentSchemas(context);
    if (current.empty()) {
      FailAt(position, sqlstate::kUndefinedSchema,
             "No schema of search_path exists, so \"{}\" has no place. Write schema.name, or "
             "create the schema.",
             written.name.text);
    }
    schema = current.front();
  }
  return {IsOwnTemporary(context.search_path, schema)
              ? ClaimTemporary(context, position)
              : StoredSchema(context, {schema, position}).name,
          written.name.text};
}

}  // namespace orrery::binder
