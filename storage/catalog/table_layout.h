#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/catalog/table_definition.h"
#include "storage/keys/key_store.h"

namespace orrery {

/// A table's definition, and the key spaces behind its codes.
struct TableLayout {
  TableDefinition definition;
  /// For each column. Null where it has no codes.
  std::vector<std::shared_ptr<KeyStore>> key_stores;
  /// The ordinals of a resident table.
  std::shared_ptr<KeyStore> keys;
  std::uint32_t next_column_id = 1;

  [[nodiscard]] std::size_t column_count() const { return definition.columns.size(); }
  [[nodiscard]] Type type(std::size_t column) const { return definition.columns[column].type; }
  [[nodiscard]] std::vector<Type> types(std::span<const std::size_t> columns) const;

  [[nodiscard]] std::optional<std::size_t> FindColumnById(std::uint32_t id) const {
    return definition.FindColumnById(id);
  }
  /// The table's own: its keys and its dictionaries, but not the keys of other tables.
  [[nodiscard]] std::vector<std::shared_ptr<KeyStore>> OwnKeyStores() const;

  /// The foreign key whose ordinals the column holds, or null.
  [[nodiscard]] const ForeignKey* OrdinalsIn(std::size_t column) const;
  /// Whether the column has a capped dictionary, so that each block is coded or plain.
  [[nodiscard]] bool HasDictionary(std::size_t column) const;

  /// 0 unless the table is attached.
  [[nodiscard]] TableId parent_id() const {
    return definition.parent_key ? definition.foreign_keys[*definition.parent_key].target
                                 : kNoTable;
  }
  /// Empty unless the table is attached.
  [[nodiscard]] std::span<const std::size_t> parent_key() const;
  [[nodiscard]] bool IsInParentKey(std::size_t column) const;
  /// The columns that a segment is sorted by.
  [[nodiscard]] std::vector<std::size_t> StoredOrder() const;
  [[nodiscard]] bool IsStoredInKeyOrder() const;
  /// The primary key's columns, in their stored order if there is one.
  [[nodiscard]] std::vector<std::size_t> KeyOrder() const;

  /// What a row that does not bring the column holds.
  [[nodiscard]] Column Defaults(std::size_t column, std::size_t row_count) const;
  /// What a row holds that is older than the column.
  [[nodiscard]] Column AbsentValues(std::size_t column, std::size_t row_count) const;
  /// As in `Country, OfficeNo`.
  [[nodiscard]] std::string ColumnNames(std::span<const std::size_t> columns) const;
};

using LayoutPtr = std::shared_ptr<const TableLayout>;

}  // namespace orrery
