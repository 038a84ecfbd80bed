#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/bind/bind.h"
#include "engine/parse/ast.h"

// Finds the schema that a name means, for any kind of thing that a schema holds.

namespace orrery::binder {

/// `system`, `pg_catalog` or `information_schema`.
[[nodiscard]] bool IsBuiltInSchema(std::string_view schema);
/// Whether there is such a schema, and the caller may not see it.
[[nodiscard]] bool IsHiddenSchema(const BindContext& context, std::string_view name);

/// The first of the names that `written` may stand for of which `exists` holds. The temporary
/// schema and then pg_catalog come first, unless the path gives them a place.
/// Throws: for another session's.
[[nodiscard]] std::optional<QualifiedName> FindOnPath(
    const BindContext& context, const ast::TableName& written,
    const std::function<bool(const QualifiedName&)>& exists);

/// The schemas of the path that exist, as they were declared. `pg_temp` always does.
[[nodiscard]] std::vector<std::string> CurrentSchemas(const BindContext& context);

/// What a statement may call the schema.
[[nodiscard]] std::vector<std::string> NamesOfSchema(const std::string& schema);

/// One that a user has made, or `public`. Throws: kNotFound, suggesting a near name.
[[nodiscard]] const SchemaDefinition& StoredSchema(const BindContext& context,
                                                   const ast::Name& name);

/// The full name of something new. Throws if its schema cannot take it.
[[nodiscard]] QualifiedName PlaceNew(const BindContext& context, const ast::TableName& written);

}  // namespace orrery::binder
