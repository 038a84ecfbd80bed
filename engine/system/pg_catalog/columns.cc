#include "engine/system/pg_catalog/columns.h"

#include "engine/bind/constraint_formulas.h"
#include "engine/expression/number_types.h"
#include "engine/system/pg_catalog/sql_text.h"
#include "engine/system/virtual_table_definition.h"

namespace orrery::pg_catalog {
namespace {

std::vector<Attribute> ColumnsOfView(const Relation& relation, const BindContext& context) {
  const ViewDefinition& view = *relation.view;
  const Schema fields = ViewSchemaUnlessBroken(view, context);
  std::vector<Attribute> columns;
  for (std::size_t place = 0; place < fields.size(); ++place) {
    if (context.rights.MaySee(view, place)) {
      Attribute& column =
          columns.emplace_back(Attribute{&relation, static_cast<int>(place) + 1, fields[place].name,
                                         DeliveredType(fields[place].type)});
      if (place < view.column_comments.size()) {
        column.comment = view.column_comments[place];
      }
      column.grants = place < view.column_grants.size() ? &view.column_grants[place] : nullptr;
    }
  }
  return columns;
}

std::vector<Attribute> ColumnsOfIndex(const Index& index, const BindContext& context) {
  const TableDefinition& table = index.table->table->definition();
  std::vector<Attribute> columns;
  for (const std::int64_t number : index.columns) {
    const std::size_t part = columns.size();
    const Field field =
        number != 0
            ? Field{table.columns[number - 1].name, table.columns[number - 1].type}
            : Field{FunctionCalledBy(index.stored->key[part]).value_or("expr"),
                    DeliveredType(
                        binder::BindConstraint(table, *index.stored, context).key[part]->type)};
    columns.push_back({index.relation, static_cast<int>(part) + 1, field.name, field.type});
  }
  return columns;
}

}  // namespace

std::vector<Attribute> ListColumns(const Relation& relation, const BindContext& context) {
  if (relation.view != nullptr) {
    return ColumnsOfView(relation, context);
  }
  if (relation.index != nullptr) {
    return ColumnsOfIndex(*relation.index, context);
  }
  std::vector<Attribute> columns;
  if (relation.built_in != nullptr) {
    for (const Field& field : relation.built_in->schema) {
      columns.push_back({&relation, static_cast<int>(columns.size()) + 1, field.name, field.type});
    }
    return columns;
  }
  const TableDefinition& table = relation.table->definition();
  columns.reserve(table.columns.size());
  for (std::size_t place = 0; place < table.columns.size(); ++place) {
    if (const ColumnDefinition& column = table.columns[place];
        !column.hidden && context.rights.MaySee(table, place)) {
      columns.push_back({&relation, static_cast<int>(place) + 1, column.name, column.type,
                         column.comment, &column, &column.grants});
    }
  }
  return columns;
}

}  // namespace orrery::pg_catalog
