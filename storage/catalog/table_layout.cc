#include "storage/catalog/table_layout.h"

#include <algorithm>

#include "storage/catalog/definition_edits.h"

namespace orrery {

std::vector<Type> TableLayout::types(std::span<const std::size_t> columns) const {
  std::vector<Type> found;
  found.reserve(columns.size());
  for (const std::size_t column : columns) {
    found.push_back(type(column));
  }
  return found;
}

std::vector<std::shared_ptr<KeyStore>> TableLayout::OwnKeyStores() const {
  std::vector<std::shared_ptr<KeyStore>> stores;
  if (keys) {
    stores.push_back(keys);
  }
  for (std::size_t column = 0; column < column_count(); ++column) {
    if (key_stores[column] && key_stores[column] != keys && OrdinalsIn(column) == nullptr) {
      stores.push_back(key_stores[column]);
    }
  }
  return stores;
}

const ForeignKey* TableLayout::OrdinalsIn(std::size_t column) const {
  for (const ForeignKey& key : definition.foreign_keys) {
    if (key.ordinal_column == column) {
      return &key;
    }
  }
  return nullptr;
}

bool TableLayout::HasDictionary(std::size_t column) const {
  return key_stores[column] && !definition.is_resident() && OrdinalsIn(column) == nullptr;
}

std::span<const std::size_t> TableLayout::parent_key() const {
  if (!definition.parent_key) {
    return {};
  }
  return definition.foreign_keys[*definition.parent_key].columns;
}

bool TableLayout::IsInParentKey(std::size_t column) const {
  return std::ranges::count(parent_key(), column) > 0;
}

std::vector<std::size_t> TableLayout::StoredOrder() const { return StoredOrderOf(definition); }

bool TableLayout::IsStoredInKeyOrder() const {
  const std::vector<std::size_t> order = StoredOrder();
  const std::vector<std::size_t>& key = definition.primary_key;
  return key.size() <= order.size() && std::is_permutation(key.begin(), key.end(), order.begin());
}

std::vector<std::size_t> TableLayout::KeyOrder() const {
  std::vector<std::size_t> order = IsStoredInKeyOrder() ? StoredOrder() : definition.primary_key;
  order.resize(definition.primary_key.size());
  return order;
}

Column TableLayout::Defaults(std::size_t column, std::size_t row_count) const {
  const ColumnDefinition& declared = definition.columns[column];
  return Column::Repeat(declared.default_value.value_or(Value::Null(declared.type)), row_count)
      .WithType(declared.type);
}

Column TableLayout::AbsentValues(std::size_t column, std::size_t row_count) const {
  const ColumnDefinition& declared = definition.columns[column];
  return Column::Repeat(declared.absent_value.value_or(Value::Null(declared.type)), row_count)
      .WithType(declared.type);
}

std::string TableLayout::ColumnNames(std::span<const std::size_t> columns) const {
  std::string names;
  for (const std::size_t column : columns) {
    names += (names.empty() ? "" : ", ") + definition.columns[column].name;
  }
  return names;
}

}  // namespace orrery
