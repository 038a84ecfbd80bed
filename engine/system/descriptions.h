#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/bind/bind.h"
#include "proto/types/table_description.h"

namespace orrery {

/// What a request means by `name` or `schema.name`, if anything. A table whose own name has the dot
/// comes first.
[[nodiscard]] std::optional<QualifiedName> FindNamed(const BindContext& context,
                                                     const std::string& name);

/// These ignore letter case. Throws: kNotFound, suggesting a near name.
[[nodiscard]] const Table& TableNamed(const BindContext& context, const std::string& name);
[[nodiscard]] std::size_t ColumnNamed(const Rights& rights, const TableDefinition& table,
                                      std::string_view name);
/// A table or a view.
[[nodiscard]] TableDescription DescribeNamed(const BindContext& context, const std::string& name);

/// Empty if it has no default.
[[nodiscard]] std::string DefaultSql(const ColumnDefinition& column);

/// As much as the caller may see. `table` need not be in the snapshot, but any other table that it
/// references is.
[[nodiscard]] TableDescription DescribeDefinition(const TableDefinition& table,
                                                  const BindContext& context);

/// Those that the caller may see, without the temporary tables of other sessions.
[[nodiscard]] std::vector<const Table*> TablesInSight(const BindContext& context);
/// Those and the views, by schema and name. A view that no longer binds has no columns.
[[nodiscard]] std::vector<TableDescription> DescribeAll(const BindContext& context);
/// By name, without those that are built in.
[[nodiscard]] std::vector<SchemaDescription> DescribeSchemas(const BindContext& context);

}  // namespace orrery
