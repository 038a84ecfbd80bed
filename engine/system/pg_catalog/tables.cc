#include "engine/system/pg_catalog/tables.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "proto/types/value_text.h"

namespace orrery {
namespace pg_catalog {

VirtualTableDefinition EmptyTable::Define() const {
  return {.name = name, .schema = ColumnList(columns).schema, .oid = oid};
}

VirtualTableDefinition FixedTable(std::string_view name, Oid oid, std::string_view columns,
                                  const std::vector<std::string_view>& rows) {
  const ColumnList list(columns);
  std::vector<Column> values;
  for (const Field& field : list.schema) {
    values.emplace_back(field.type);
  }
  for (const std::string_view row : rows) {
    const std::vector<std::string> texts = absl::StrSplit(std::string(row), ',', absl::SkipEmpty());
    auto text = texts.begin();
    for (std::size_t place = 0; place < values.size(); ++place) {
      const Value& constant = list.constants[place];
      values[place].AppendValue(constant.is_null() && text != texts.end()
                                    ? ParseValue(*text++, constant.type())
                                    : constant);
    }
  }
  const VirtualRows all{rows.size(), [values](std::size_t position) { return values[position]; }};
  return {name, list.schema, [all](const SystemState& /*state*/) { return VirtualRows(all); }, oid};
}

Schema NamingColumns(std::initializer_list<std::string_view> kinds, std::string_view rest) {
  std::string columns;
  for (const std::string_view kind : kinds) {
    columns += fmt::format("{0}_catalog name, {0}_schema name, {0}_name name,", kind);
  }
  return ColumnList(columns.append(rest)).schema;
}

std::vector<const Attribute*> ColumnsOfAll(const std::vector<const Relation*>& relations) {
  std::vector<const Attribute*> columns;
  for (const Relation* relation : relations) {
    for (const Attribute& column : relation->picture->ColumnsOf(*relation)) {
      columns.push_back(&column);
    }
  }
  return columns;
}

std::vector<const Relation*> TablesAndViews(const SystemState& state) {
  return Those(state.picture().relations(),
               [](const Relation& one) { return one.kind == 'r' || one.kind == 'v'; });
}

std::vector<const Attribute*> ColumnsOfTablesAndViews(const SystemState& state) {
  return ColumnsOfAll(TablesAndViews(state));
}

}  // namespace pg_catalog

const VirtualTableDefinitions& PgCatalogSchema() {
  using namespace pg_catalog;
  static const VirtualTableDefinitions tables = [] {
    VirtualTableDefinitions all;
    for (const auto add : {AddRelationTables, AddKeyTables, AddTypeTables, AddDependencyTables,
                           AddAccessTables, AddServerTables, AddEmptyTables}) {
      add(all);
    }
    return all;
  }();
  return tables;
}

const VirtualTableDefinitions& InformationSchema() {
  using namespace pg_catalog;
  static const VirtualTableDefinitions tables = [] {
    VirtualTableDefinitions all;
    for (const auto add : {AddStandardRelationViews, AddStandardKeyViews, AddStandardAccessViews,
                           AddEmptyStandardViews}) {
      add(all);
    }
    return all;
  }();
  return tables;
}

}  // namespace orrery
