#include "engine/system/descriptions.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "engine/bind/bind.h"
#include "engine/bind/bind_enum.h"
#include "engine/bind/bind_foreign_key.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/constraint_formulas.h"
#include "engine/bind/privileges.h"
#include "engine/parse/names.h"
#include "proto/types/error.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

/// The binder's errors point into SQL text, and these names come from none.
template <typename Lookup>
decltype(auto) WithoutPosition(const Lookup& lookup) {
  try {
    return lookup();
  } catch (const Error& error) {
    throw Error(error.kind(), error.what());
  }
}

RelationKind KindOf(const TableDefinition& table) {
  switch (table.kind) {
    case TableKind::kDimension:
      return RelationKind::kDimension;
    case TableKind::kVersioned:
      return RelationKind::kVersionedDimension;
    case TableKind::kAttached:
      return RelationKind::kAttached;
    case TableKind::kComposite:
      break;
  }
  return RelationKind::kComposite;
}

std::vector<std::string> NamesOf(const TableDefinition& table,
                                 const std::vector<std::size_t>& columns) {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(),
                         [&](std::size_t column) { return table.columns[column].name; });
  return names;
}

std::string EnumSql(const Snapshot& snapshot, Type type) {
  return type.labels.definition == nullptr
             ? ""
             : binder::EnumSqlName(snapshot, type) + (type.is_array() ? "[]" : "");
}

TableDescription WithVisibility(TableDescription table, const BindContext& context) {
  const std::optional<QualifiedName> found = binder::Resolve(context, {"", {table.name}});
  table.is_visible = found && found->Folded() == table.qualified_name().Folded();
  return table;
}

TableDescription DescribeView(const ViewDefinition& view, const BindContext& context) {
  TableDescription description{.name = view.name,
                               .kind = RelationKind::kView,
                               .view_sql = ViewText(view, context),
                               .schema = view.schema,
                               .comment = view.comment,
                               .is_materialized = view.is_materialized};
  try {
    const Schema schema = ViewSchema(view, context);
    for (std::size_t column = 0; column < schema.size(); ++column) {
      if (context.rights.MaySee(view, column)) {
        description.columns.push_back(
            {schema[column].name, schema[column].type, true,
             column < view.column_comments.size() ? view.column_comments[column] : ""});
      }
    }
  } catch (const Error& error) {
    // One broken view must not hide the rest of the catalog. Reading it gives the reason.
    if (error.code() == ErrorCode::kInternal) {
      throw;
    }
  }
  return description;
}

}  // namespace

std::string DefaultSql(const ColumnDefinition& column) {
  if (!column.default_value || column.default_value->is_null()) {
    return column.default_expression;
  }
  const Value& value = *column.default_value;
  return value.type().is_exact_number() || value.type() == kBooleanType
             ? ValueText(value)
             : fmt::format("'{}'", absl::StrReplaceAll(ValueText(value), {{"'", "''"}}));
}

std::optional<QualifiedName> FindNamed(const BindContext& context, const std::string& name) {
  return WithoutPosition(
      [&] { return binder::Resolve(context, binder::NameInRequest(context, name)); });
}

const Table& TableNamed(const BindContext& context, const std::string& name) {
  return WithoutPosition([&]() -> const Table& {
    return binder::StoredTable(context, binder::NameInRequest(context, name));
  });
}

std::size_t ColumnNamed(const Rights& rights, const TableDefinition& table, std::string_view name) {
  return WithoutPosition(
      [&] { return binder::SeenColumnNumber(rights, table, {std::string(name)}); });
}

TableDescription DescribeNamed(const BindContext& context, const std::string& name) {
  const std::optional<QualifiedName> found = FindNamed(context, name);
  const ViewDefinition* view = found ? context.snapshot->FindView(*found) : nullptr;
  return WithVisibility(view != nullptr
                            ? DescribeView(*view, context)
                            : DescribeDefinition(TableNamed(context, name).definition(), context),
                        context);
}

TableDescription DescribeDefinition(const TableDefinition& table, const BindContext& context) {
  const Snapshot& snapshot = *context.snapshot;
  const Rights& rights = context.rights;
  const auto names_if_seen = [&](const std::vector<std::size_t>& key) {
    return rights.MaySeeAll(table, key) ? NamesOf(table, key) : std::vector<std::string>();
  };
  TableDescription description{.name = table.name,
                               .kind = KindOf(table),
                               .primary_key = names_if_seen(table.primary_key),
                               .sort_key = names_if_seen(table.sort_key),
                               .time_key = table.time_key && rights.MaySee(table, *table.time_key)
                                               ? table.columns[*table.time_key].name
                                               : "",
                               .schema = table.schema,
                               .comment = table.comment};
  for (const std::size_t position : binder::SeenColumns(rights, table)) {
    const ColumnDefinition& column = table.columns[position];
    description.columns.push_back({column.name, column.type, !column.not_null, column.comment,
                                   EnumSql(snapshot, column.type), DefaultSql(column)});
  }
  for (const ForeignKey& key : table.foreign_keys) {
    if (!rights.MaySee(table, key)) {
      continue;
    }
    const TableDefinition& target =
        key.target == table.id ? table : snapshot.table(key.target).definition();
    description.foreign_keys.push_back({NamesOf(table, key.columns), target.name,
                                        NamesOf(target, target.primary_key),
                                        binder::TimeColumnName(snapshot, table, key), target.schema,
                                        key.name, target.primary_key_name});
    if (table.parent_key && &key == &table.foreign_keys[*table.parent_key]) {
      description.parent = target.name;
      description.parent_schema = target.schema;
    }
  }
  description.primary_key_name = description.primary_key.empty() ? "" : table.primary_key_name;
  for (const TableConstraint& constraint : table.constraints) {
    if (rights.MaySee(table, constraint)) {
      description.constraints.push_back({constraint.name, constraint.is_index(),
                                         constraint.is_unique(),
                                         binder::ConstraintText(constraint)});
    }
  }
  if (table.retention) {
    AppendInterval(*table.retention, description.retention);
  }
  if (const Table* stored = snapshot.FindTable(table.qualified_name());
      stored != nullptr && rights.MayReadAll(table)) {
    description.row_count = stored->row_count();
  }
  return description;
}

std::vector<const Table*> TablesInSight(const BindContext& context) {
  std::vector<const Table*> tables = context.snapshot->tables();
  std::erase_if(tables, [&](const Table* table) {
    return !context.search_path.MaySee(table->definition().schema) ||
           !context.rights.MaySee(table->definition());
  });
  return tables;
}

std::vector<TableDescription> DescribeAll(const BindContext& context) {
  std::vector<TableDescription> descriptions;
  for (const Table* table : TablesInSight(context)) {
    descriptions.push_back(
        WithVisibility(DescribeDefinition(table->definition(), context), context));
  }
  for (const ViewDefinition* view : context.snapshot->views()) {
    if (context.search_path.MaySee(view->schema) && context.rights.MaySee(*view)) {
      descriptions.push_back(WithVisibility(DescribeView(*view, context), context));
    }
  }
  std::ranges::sort(descriptions, {},
                    [](const auto& table) { return table.qualified_name().Folded(); });
  return descriptions;
}

std::vector<SchemaDescription> DescribeSchemas(const BindContext& context) {
  std::vector<SchemaDescription> schemas;
  for (const SchemaDefinition* schema : context.snapshot->schemas()) {
    if (context.rights.MaySee(*schema)) {
      schemas.push_back({schema->name, schema->comment});
    }
  }
  if (!context.search_path.temporary_schema.empty()) {
    schemas.push_back({context.search_path.temporary_schema});
  }
  std::ranges::sort(schemas, {}, [](const auto& schema) { return LowerCase(schema.name); });
  return schemas;
}

}  // namespace orrery
