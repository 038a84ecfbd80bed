#include "storage/catalog/definition_edits.h"

#include <algorithm>
#include <optional>

namespace orrery {
namespace {

void CloseGap(std::size_t& position, std::size_t gap) { position -= position > gap ? 1 : 0; }

void CloseGap(std::optional<std::size_t>& position, std::size_t gap) {
  if (position) {
    CloseGap(*position, gap);
  }
}

void CloseGap(std::vector<std::size_t>& positions, std::size_t gap) {
  for (std::size_t& position : positions) {
    CloseGap(position, gap);
  }
}

}  // namespace

TableDefinition DeclaredForm(TableDefinition table) {
  table.columns.resize(table.visible_column_count());
  for (ForeignKey& key : table.foreign_keys) {
    key.ordinal_column.reset();
  }
  return table;
}

std::vector<std::size_t> StoredOrderOf(const TableDefinition& table) {
  if (!table.parent_key || !table.sort_key.empty()) {
    return table.sort_key;
  }
  std::vector<std::size_t> order = table.foreign_keys[*table.parent_key].columns;
  for (const std::size_t column : table.primary_key) {
    if (std::ranges::count(order, column) == 0) {
      order.push_back(column);
    }
  }
  return order;
}

void Detach(TableDefinition& table) {
  table.sort_key = StoredOrderOf(table);
  table.parent_key.reset();
}

void RemoveForeignKey(TableDefinition& table, std::size_t key) {
  if (table.parent_key == key) {
    Detach(table);
  }
  table.foreign_keys.erase(table.foreign_keys.begin() + key);
  CloseGap(table.parent_key, key);
  for (ForeignKey& other : table.foreign_keys) {
    if (other.header_time) {
      CloseGap(other.header_time->key, key);
    }
  }
}

void RemoveColumn(TableDefinition& table, std::size_t column) {
  std::erase_if(table.constraints, [&](const TableConstraint& constraint) {
    return constraint.Reads(table.columns[column].name);
  });
  table.columns.erase(table.columns.begin() + column);
  CloseGap(table.primary_key, column);
  CloseGap(table.sort_key, column);
  CloseGap(table.time_key, column);
  for (ForeignKey& key : table.foreign_keys) {
    CloseGap(key.columns, column);
    CloseGap(key.time_column, column);
  }
}

}  // namespace orrery
