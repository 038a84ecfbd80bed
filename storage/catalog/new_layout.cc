#include "storage/catalog/new_layout.h"

#include <algorithm>
#include <utility>

#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/catalog/constraint_names.h"
#include "storage/catalog/invariants.h"
#include "storage/transaction.h"

namespace orrery {
namespace {

/// As in PostgreSQL.
constexpr std::size_t kMaxTableColumns = 1600;

[[noreturn]] void FailDefinition(const TableDefinition& definition, std::string_view reason) {
  Fail(ErrorCode::kInvalidArgument, "Cannot define table \"{}\": {}.", definition.name, reason);
}

bool StartsWithColumns(std::span<const std::size_t> columns, std::span<const std::size_t> front) {
  return front.size() <= columns.size() && std::equal(front.begin(), front.end(), columns.begin());
}

void CheckKeyColumns(const TableDefinition& definition, std::span<const std::size_t> columns,
                     std::string_view key) {
  for (const std::size_t column : columns) {
    if (std::ranges::count(columns, column) > 1) {
      FailDefinition(definition, fmt::format("its {} names column \"{}\" twice", key,
                                             definition.columns[column].name));
    }
    if (const Type type = definition.columns[column].type; type.has_synonyms() || type.is_json()) {
      FailDefinition(definition,
                     fmt::format("its {} names column \"{}\", but a value of type {} has several "
                                 "spellings and cannot be a key. Make it UNIQUE instead",
                                 key, definition.columns[column].name, type.ToString()));
    }
  }
}

TableKind KindOf(const TableDefinition& definition) {
  const bool is_resident =
      !definition.primary_key.empty() && definition.sort_key.empty() && !definition.parent_key;
  if (!definition.time_key) {
    return is_resident ? TableKind::kDimension
                       : (definition.parent_key ? TableKind::kAttached : TableKind::kComposite);
  }
  if (!is_resident) {
    FailDefinition(definition,
                   "a time_key needs a primary key beside it, and neither a sort_key nor a parent");
  }
  if (const ColumnDefinition& time = definition.columns[*definition.time_key];
      !time.type.is_time()) {
    FailDefinition(definition, fmt::format("its time_key \"{}\" is {}, not a date or a timestamp",
                                           time.name, time.type.ToString()));
  }
  return TableKind::kVersioned;
}

void CheckForeignKey(const TableLayout& layout, const ForeignKey& key, const TableLayout& target) {
  const TableDefinition& definition = layout.definition;
  const std::vector<std::size_t>& target_key = target.definition.primary_key;
  const std::string& target_name = target.definition.name;
  if (target_key.empty()) {
    FailDefinition(definition,
                   fmt::format("it references \"{}\", which has no primary key", target_name));
  }
  if (key.columns.size() != target_key.size()) {
    FailDefinition(
        definition,
        fmt::format("foreign key ({}) does not match the primary key ({}) of \"{}\"",
                    layout.ColumnNames(key.columns), target.ColumnNames(target_key), target_name));
  }
  for (std::size_t part = 0; part < target_key.size(); ++part) {
    const ColumnDefinition& own = definition.columns[key.columns[part]];
    const ColumnDefinition& other = target.definition.columns[target_key[part]];
    if (!AreStoredAlike(own.type, other.type)) {
      FailDefinition(
          definition,
          fmt::format("foreign key column \"{}\" is {}, but \"{}\" of \"{}\" is {}", own.name,
                      own.type.ToString(), other.name, target_name, other.type.ToString()));
    }
  }
  if (key.time_column &&
      (!target.definition.time_key || !layout.type(*key.time_column).is_time())) {
    FailDefinition(
        definition,
        fmt::format("\"{}\" must be a date or a timestamp, and \"{}\" must have a time_key",
                    definition.columns[*key.time_column].name, target_name));
  }
}

void CheckParent(const TableLayout& layout, const TableLayout& parent) {
  const TableDefinition& definition = layout.definition;
  const TableDefinition& master = parent.definition;
  if (master.kind != TableKind::kComposite ||
      !StartsWithColumns(master.sort_key, master.primary_key)) {
    FailDefinition(definition,
                   fmt::format("its parent \"{}\" must be sorted by its primary key, as in WITH "
                               "(sort_key = '{}'), and have no parent of its own",
                               master.name, parent.ColumnNames(master.primary_key)));
  }
  CheckKeyColumns(definition, layout.parent_key(), "key to its parent");
  if (!definition.sort_key.empty() &&
      !StartsWithColumns(definition.sort_key, layout.parent_key())) {
    FailDefinition(
        definition,
        fmt::format("it is stored in its parent's order, so a sort_key must begin with {}",
                    layout.ColumnNames(layout.parent_key())));
  }
}

/// The hidden column in which `old`, which may be null, kept the same ordinals.
std::optional<std::uint32_t> HiddenColumnOf(const TableLayout* old, const TableLayout& layout,
                                            const ForeignKey& key, const KeyStore& target_keys) {
  for (std::size_t column = 0; old != nullptr && column < old->column_count(); ++column) {
    const ColumnDefinition& held = old->definition.columns[column];
    if (held.hidden && old->key_stores[column].get() == &target_keys &&
        ColumnIds(*old, old->OrdinalsIn(column)->columns) == ColumnIds(layout, key.columns) &&
        !layout.FindColumnById(held.id)) {
      return held.id;
    }
  }
  return std::nullopt;
}

void AddOrdinals(TableLayout& layout, ForeignKey& key, std::shared_ptr<KeyStore> target_keys,
                 const TableLayout* old) {
  const std::size_t first = key.columns.front();
  const std::optional<std::uint32_t> hidden = HiddenColumnOf(old, layout, key, *target_keys);
  if (!hidden && key.columns.size() == 1 && !layout.key_stores[first] &&
      first != layout.definition.time_key && !layout.IsInParentKey(first)) {
    key.ordinal_column = first;
    layout.key_stores[first] = std::move(target_keys);
    return;
  }
  key.ordinal_column = layout.column_count();
  layout.definition.columns.push_back({.name = layout.ColumnNames(key.columns),
                                       .type = kBigIntType,
                                       .hidden = true,
                                       .id = hidden ? *hidden : layout.next_column_id++});
  layout.key_stores.push_back(std::move(target_keys));
}

/// The old ordinals stay while the same columns make the key, and its values keep their bits.
std::shared_ptr<KeyStore> KeysFor(const TableLayout& layout, const TableLayout* old,
                                  const KeyStoreFactory& factory) {
  const std::vector<std::size_t>& key = layout.definition.primary_key;
  const bool are_same = old != nullptr && old->keys &&
                        ColumnIds(*old, old->definition.primary_key) == ColumnIds(layout, key) &&
                        std::ranges::equal(old->keys->types(), layout.types(key), AreStoredAlike);
  return are_same ? old->keys : factory.Make(layout.types(key));
}

std::shared_ptr<KeyStore> DictionaryFor(const TableLayout& layout, std::size_t column, Type held,
                                        const TableLayout* old, const KeyStoreFactory& factory) {
  if (old != nullptr && old->definition.is_resident() == layout.definition.is_resident()) {
    const auto was = old->FindColumnById(layout.definition.columns[column].id);
    if (was && old->key_stores[*was] && old->key_stores[*was] != old->keys &&
        old->OrdinalsIn(*was) == nullptr && AreStoredAlike(old->type(*was), layout.type(column))) {
      return old->key_stores[*was];
    }
  }
  return factory.MakeDictionary(layout.definition, held);
}

void AddForeignKeys(TableLayout& layout, const Catalog& catalog, const TableLayout* old) {
  TableDefinition& definition = layout.definition;
  for (std::size_t index = 0; index < definition.foreign_keys.size(); ++index) {
    ForeignKey& key = definition.foreign_keys[index];
    const bool is_self = key.target == Transaction::kSelf || key.target == definition.id;
    key.target = is_self ? definition.id : key.target;
    key.ordinal_column.reset();
    const TableLayout& target = is_self ? layout : *catalog.layout(key.target);
    CheckForeignKey(layout, key, target);
    if (!FindsHeaderTime(definition, key, catalog)) {
      FailDefinition(definition, fmt::format("foreign key ({}) cannot take its time from there",
                                             layout.ColumnNames(key.columns)));
    }
    if (index == definition.parent_key) {
      CheckParent(layout, target);
    } else if (target.keys) {
      AddOrdinals(layout, key, target.keys, old);
    }
  }
}

void CheckNewColumn(const TableDefinition& definition, const ColumnDefinition& column) {
  if (definition.FindColumn(column.name)) {
    Fail(sqlstate::kDuplicateColumn, "Column \"{}\" of table \"{}\" already exists.", column.name,
         definition.name);
  }
  if (definition.visible_column_count() >= kMaxTableColumns) {
    Fail(ErrorCode::kInvalidArgument, "Table \"{}\" cannot have more than {} columns.",
         definition.name, kMaxTableColumns);
  }
  Require(
      !column.default_value || column.default_value->type().physical() == column.type.physical(),
      "a default has its column's type");
}

void CheckRetention(const TableDefinition& definition) {
  if (definition.retention && !IsSortedByTime(definition)) {
    Fail(
        ErrorCode::kInvalidArgument,
        "Table \"{}\" cannot have a retention: its sort_key must begin with a date or a timestamp.",
        definition.name);
  }
}

void CheckConstraintNames(const TableDefinition& definition) {
  std::vector<std::string> names = ConstraintNames(definition);
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    Fail(ErrorCode::kAlreadyExists, "Table \"{}\" already has a constraint \"{}\".",
         definition.name, *twice);
  }
}

}  // namespace

std::vector<std::uint32_t> ColumnIds(const TableLayout& layout,
                                     std::span<const std::size_t> columns) {
  std::vector<std::uint32_t> ids;
  ids.reserve(columns.size());
  for (const std::size_t column : columns) {
    ids.push_back(layout.definition.columns[column].id);
  }
  return ids;
}

TableLayout NewLayout(TableDefinition declared, const Catalog& catalog,
                      const KeyStoreFactory& factory) {
  TableLayout layout{std::move(declared)};
  TableDefinition& definition = layout.definition;
  const TableLayout* old = catalog.tables().Get(definition.id).get();
  layout.next_column_id = old != nullptr ? old->next_column_id : 1;
  for (ColumnDefinition& column : std::exchange(definition.columns, {})) {
    CheckNewColumn(definition, column);
    column.id = old != nullptr && column.id != 0 ? column.id : layout.next_column_id++;
    definition.columns.push_back(std::move(column));
  }
  if (definition.columns.empty()) {
    FailDefinition(definition, "it has no columns");
  }
  CheckKeyColumns(definition, definition.primary_key, "primary key");
  CheckKeyColumns(definition, definition.sort_key, "sort_key");
  if (definition.time_key) {
    std::erase(definition.primary_key, *definition.time_key);
  }
  definition.kind = KindOf(definition);
  CheckRetention(definition);
  CheckConstraintNames(definition);
  NameKeys(definition, catalog);

  for (const std::size_t column : definition.primary_key) {
    definition.columns[column].not_null = true;
  }
  for (const std::size_t column : layout.parent_key()) {
    definition.columns[column].not_null = true;
  }
  if (definition.is_resident()) {
    layout.keys = KeysFor(layout, old, factory);
  }
  layout.key_stores.resize(layout.column_count());
  AddForeignKeys(layout, catalog, old);
  for (std::size_t column = 0; column < layout.column_count(); ++column) {
    const std::optional<Type> held = DictionaryType(definition, layout.type(column));
    if (!layout.key_stores[column] && held && !layout.IsInParentKey(column)) {
      const bool is_whole_key = layout.keys && definition.primary_key == std::vector{column};
      layout.key_stores[column] =
          is_whole_key ? layout.keys : DictionaryFor(layout, column, *held, old, factory);
    }
  }
  return layout;
}

}  // namespace orrery
