#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <optional>
#include <utility>
#include "runtime/memory_budget.h"
#include "storage/catalog/shared_map.h"
#include "storage/catalog/table_layout.h"
#include "storage/files/stored_file.h"

namespace orrery {

/// Makes key spaces with ids of their own.
struct KeyStoreFactory {
  DataFolder& folder;
  MemoryBudget& resident_memory;
  MemoryBudget& dictionary_memory;

  /// For the keys of a dimension.
  [[nodiscard]] std::shared_ptr<KeyStore> Make(std::vector<Type> types) const {
    return std::make_shared<KeyStore>(folder.NewId(), std::move(types), resident_memory);
  }
  [[nodiscard]] std::shared_ptr<KeyStore> MakeDictionary(const TableDefinition& table,
                                                         Type type) const {
    return std::make_shared<KeyStore>(folder.NewId(), std::vector{type.unlimited()},
                                      table.is_resident() ? resident_memory : dictionary_memory);
  }
};

using SchemaPtr = std::shared_ptr<const SchemaDefinition>;
using ViewPtr = std::shared_ptr<const ViewDefinition>;

/// The definitions of all schemas, tables and views. A change replaces the layouts that it touches.
/// See `Transaction` for the contracts of the changes.
class Catalog {
 public:
  /// Has the schema `public`.
  Catalog();

  [[nodiscard]] const SharedMap<std::uint64_t, SchemaPtr>& schemas() const { return schemas_; }
  [[nodiscard]] const SharedMap<TableId, LayoutPtr>& tables() const { return tables_; }
  [[nodiscard]] const SharedMap<std::uint64_t, ViewPtr>& views() const { return views_; }

  /// These ignore letter case, and give null for an unknown name.
  [[nodiscard]] const TableLayout* FindTable(const QualifiedName& name) const;
  [[nodiscard]] const ViewDefinition* FindView(const QualifiedName& name) const;
  [[nodiscard]] const SchemaDefinition* FindSchema(std::string_view name) const;
  /// Its tables and views, in lower case.
  [[nodiscard]] std::vector<QualifiedName> MembersOf(std::string_view schema) const;
  /// Throws: kNotFound.
  [[nodiscard]] const LayoutPtr& layout(TableId table) const;

  /// The tables that have a foreign key to `target`, in order of creation.
  [[nodiscard]] std::vector<TableId> ReferrersOf(TableId target) const;

  /// Whether another table of its schema has a constraint of this name, which is in lower case.
  [[nodiscard]] bool HasConstraintBeside(const TableDefinition& table,
                                         const std::string& name) const;

  TableId CreateTable(TableDefinition definition, const KeyStoreFactory& factory);
  void DropTables(std::span<const TableId> dropped);
  void RenameTable(TableId table, std::string name);
  /// Also gives new layouts to the tables whose ordinals come or go with this one's.
  void AlterTable(TableDefinition wanted, const KeyStoreFactory& factory);
  void DefineView(ViewDefinition view, DataFolder& folder);
  void DropView(const QualifiedName& name);

  // catalog_schemas.cc
  void CreateSchema(std::string name, DataFolder& folder);
  void DropSchema(std::string_view name);
  void RenameSchema(std::string_view name, const std::string& new_name);
  void MoveToSchema(const QualifiedName& member, std::string_view schema);
  void DefineEnum(const SetEnum& change, DataFolder& folder);
  void SetComment(const CommentTarget& target, std::string comment);
  void DefineAccess(const SetAccess& change);

  /// These check nothing. Null removes.
  void PutTable(TableId id, LayoutPtr layout);
  void PutView(std::uint64_t id, ViewPtr view);
  void PutSchema(std::uint64_t id, SchemaPtr schema);

 private:
  /// Throws: kNotFound.
  [[nodiscard]] const SchemaDefinition& SchemaNamed(std::string_view name) const;
  /// Replaces the definition of a table or a view by what `edit` makes of a copy.
  template <typename Edit>
  void EditMember(const QualifiedName& member, const Edit& edit);
  void CheckSchemaNameIsFree(std::string_view name) const;
  /// Also checks that its schema exists.
  void CheckNameIsFree(const QualifiedName& name, std::uint64_t except = 0) const;
  /// Unless another has taken the name meanwhile, as when two tables swap theirs.
  void ForgetName(const QualifiedName& name, std::uint64_t id);

  SharedMap<TableId, LayoutPtr> tables_;
  SharedMap<std::uint64_t, ViewPtr> views_;
  /// Of both, by their names in lower case.
  SharedMap<QualifiedName, std::uint64_t> ids_;
  SharedMap<std::uint64_t, SchemaPtr> schemas_;
  SharedMap<std::string, SchemaPtr> schemas_by_name_;
  /// A target and a table that references it.
  SharedMap<std::pair<TableId, TableId>, bool> references_;
  /// In lower case, each with its table.
  SharedMap<std::pair<std::string, TableId>, bool> constraint_names_;
};

/// The form in which names are compared.
[[nodiscard]] std::string FoldedName(std::string_view name);

}  // namespace orrery
