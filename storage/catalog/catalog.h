#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/memory_budget.h"
#include "storage/catalog/table_layout.h"
#include "storage/files/stored_file.h"

namespace orrery {

/// Makes key spaces with ids of their own.
struct KeyStoreFactory {
  DataFolder& folder;
  MemoryBudget& memory;

  [[nodiscard]] std::shared_ptr<KeyStore> Make(std::vector<Type> types) const {
    return std::make_shared<KeyStore>(folder.NewId(), std::move(types), memory);
  }
};

/// The definitions of all tables and views. A change replaces the layouts that it touches.
/// See `Transaction` for the contracts of the changes.
struct Catalog {
  std::map<TableId, LayoutPtr> tables;
  std::vector<std::shared_ptr<const ViewDefinition>> views;

  /// These ignore letter case, and give null for an unknown name.
  [[nodiscard]] const TableLayout* FindTable(std::string_view name) const;
  [[nodiscard]] const ViewDefinition* FindView(std::string_view name) const;
  /// Throws: kNotFound.
  [[nodiscard]] const LayoutPtr& layout(TableId table) const;

  TableId CreateTable(TableDefinition definition, const KeyStoreFactory& factory);
  void DropTables(std::span<const TableId> dropped);
  void RenameTable(TableId table, std::string name);
  void AddColumn(TableId table, ColumnDefinition column, const KeyStoreFactory& factory);
  void DropColumn(TableId table, std::size_t column);
  void RenameColumn(TableId table, std::size_t column, std::string name);
  void CreateView(ViewDefinition view);
  void DropView(std::string_view name);

  /// Repeats here the changes that led from `base` to `changed`.
  /// Throws: kConflict or kAlreadyExists, if changes made here since `base` are in the way.
  void Merge(const Catalog& base, const Catalog& changed);

 private:
  void CheckNameIsFree(std::string_view name, TableId except = 0) const;
  void MergeViews(const Catalog& base, const Catalog& changed);
};

/// Says that another commit has dropped or altered the table.
[[noreturn]] void FailTableChanged(const TableLayout& layout);

}  // namespace orrery
