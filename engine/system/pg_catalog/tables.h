#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/system/pg_catalog/picture.h"
#include "engine/system/virtual_table_definition.h"

// What the files that define the tables of pg_catalog and information_schema share. Their columns
// are those of PostgreSQL 15.

namespace orrery::pg_catalog {

/// Of the tables that others refer to.
inline constexpr Oid kPgTypeOid = 1247;
inline constexpr Oid kPgClassOid = 1259;
inline constexpr Oid kPgAttrdefOid = 2604;
inline constexpr Oid kPgConstraintOid = 2606;
inline constexpr Oid kPgNamespaceOid = 2615;
inline constexpr Oid kPgRewriteOid = 2618;
inline constexpr Oid kPgPolicyOid = 3256;
/// In place of an OID.
inline constexpr Oid kView = 0;

// One for each file of tables.
void AddRelationTables(VirtualTableDefinitions& tables);
void AddKeyTables(VirtualTableDefinitions& tables);
void AddTypeTables(VirtualTableDefinitions& tables);
void AddDependencyTables(VirtualTableDefinitions& tables);
void AddAccessTables(VirtualTableDefinitions& tables);
void AddServerTables(VirtualTableDefinitions& tables);
void AddEmptyTables(VirtualTableDefinitions& tables);
void AddStandardRelationViews(VirtualTableDefinitions& tables);
void AddStandardKeyViews(VirtualTableDefinitions& tables);
void AddStandardAccessViews(VirtualTableDefinitions& tables);
void AddEmptyStandardViews(VirtualTableDefinitions& tables);

struct EmptyTable {
  std::string_view name;
  Oid oid = 0;
  /// A `ColumnList`.
  std::string_view columns;

  [[nodiscard]] VirtualTableDefinition Define() const;
};

/// Its rows never change. Each lists values for the first columns that are not constant, with
/// commas between them.
[[nodiscard]] VirtualTableDefinition FixedTable(std::string_view name, Oid oid,
                                                std::string_view columns,
                                                const std::vector<std::string_view>& rows);

/// The three columns that name an object of each of these kinds, and then the `ColumnList` `rest`.
[[nodiscard]] Schema NamingColumns(std::initializer_list<std::string_view> kinds,
                                   std::string_view rest = "");
[[nodiscard]] constexpr const char* YesOrNo(bool truth) { return truth ? "YES" : "NO"; }

/// The items of one of the picture's lists that pass the test.
template <typename Item, typename Test>
std::vector<const Item*> Those(const std::deque<Item>& items, Test test) {
  std::vector<const Item*> kept;
  for (const Item& item : items) {
    if (test(item)) {
      kept.push_back(&item);
    }
  }
  return kept;
}

/// All of one of the picture's lists, such as `&Picture::indexes`.
template <auto kList>
auto All(const SystemState& state) {
  return Those((state.picture().*kList)(), [](const auto& /*item*/) { return true; });
}

[[nodiscard]] std::vector<const Attribute*> ColumnsOfAll(
    const std::vector<const Relation*>& relations);
/// With those that are built in.
[[nodiscard]] std::vector<const Relation*> TablesAndViews(const SystemState& state);
[[nodiscard]] std::vector<const Attribute*> ColumnsOfTablesAndViews(const SystemState& state);
/// The tables and views that a user's view names, or reaches by a dotted path.
[[nodiscard]] std::vector<const Relation*> SourcesOf(const Relation& view);

/// An `aclitem[]`, or NULL while nothing is granted. `owners` are the owner's letters, if any.
[[nodiscard]] Cell AccessList(const Picture& picture, const Grants* grants,
                              std::string_view owners);
/// Null for what is built in, and for an index.
[[nodiscard]] const Grants* GrantsOn(const Relation& relation);

}  // namespace orrery::pg_catalog
