#include "engine/system/virtual_tables.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "engine/system/virtual_table_definition.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

std::optional<VirtualTable> BuildVirtualTable(std::string_view schema, std::string_view name,
                                              const SystemState* state) {
  if (schema != "system" && schema != "information_schema") {
    return std::nullopt;
  }
  const auto& definitions = schema == "system" ? SystemSchema() : InformationSchema();
  const auto found = std::ranges::find(definitions, name, &VirtualTableDefinition::name);
  if (found == definitions.end()) {
    return std::nullopt;
  }
  Batch rows;
  for (const Field& field : found->schema) {
    rows.columns.emplace_back(field.type);
  }
  if (state != nullptr) {
    found->fill(*state, rows);
  }
  const VirtualRows all{rows.row_count,
                        [rows](std::size_t position) { return rows.columns[position]; }};
  return VirtualTable{found->schema, [all] { return VirtualRows(all); }};
}

}  // namespace

void AddRow(Batch& rows, std::initializer_list<Cell> cells) {
  Require(cells.size() == rows.columns.size(), "a row has a cell for each column");
  auto column = rows.columns.begin();
  for (const Cell& cell : cells) {
    (column++)->AppendValue(cell.value);
  }
  ++rows.row_count;
}

VirtualTableSource VirtualTables(const SystemState& state) {
  return [state](std::string_view schema, std::string_view name) {
    return BuildVirtualTable(schema, name, &state);
  };
}

VirtualTableSource EmptyVirtualTables() {
  return [](std::string_view schema, std::string_view name) {
    return BuildVirtualTable(schema, name, nullptr);
  };
}

}  // namespace orrery
