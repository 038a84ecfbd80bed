#include "storage/catalog/invariants.h"

#include <algorithm>
#include <array>
#include <set>

namespace orrery {
namespace {

bool HasSoundColumns(const TableLayout& layout) {
  const auto& columns = layout.definition.columns;
  std::set<std::uint32_t> ids;
  for (const ColumnDefinition& column : columns) {
    if (column.id >= layout.next_column_id || !ids.insert(column.id).second) {
      return false;
    }
  }
  return !columns.empty() && !columns.front().hidden &&
         std::ranges::is_sorted(columns, {}, &ColumnDefinition::hidden) &&
         layout.key_stores.size() == columns.size();
}

bool KeysNameItsColumns(const TableDefinition& definition) {
  const auto is_visible = [count = definition.visible_column_count()](std::size_t column) {
    return column < count;
  };
  return std::ranges::all_of(definition.primary_key, is_visible) &&
         std::ranges::all_of(definition.sort_key, is_visible) &&
         is_visible(definition.time_key.value_or(0)) &&
         (!definition.parent_key || *definition.parent_key < definition.foreign_keys.size()) &&
         std::ranges::all_of(definition.foreign_keys, [&](const ForeignKey& key) {
           return !key.columns.empty() && std::ranges::all_of(key.columns, is_visible) &&
                  is_visible(key.time_column.value_or(0)) &&
                  key.ordinal_column.value_or(0) < definition.columns.size();
         });
}

bool FitsItsKind(const TableLayout& layout) {
  const TableDefinition& definition = layout.definition;
  if (!definition.is_resident()) {
    return !layout.keys && !definition.time_key &&
           definition.kind ==
               (definition.parent_key ? TableKind::kAttached : TableKind::kComposite);
  }
  const auto time = definition.time_key;
  return layout.keys &&
         std::ranges::equal(layout.keys->types(), layout.types(definition.primary_key),
                            AreStoredAlike) &&
         definition.sort_key.empty() && !definition.parent_key &&
         time.has_value() == (definition.kind == TableKind::kVersioned) &&
         (!time || (layout.type(*time).is_time() && !layout.key_stores[*time]));
}

/// Apart from ordinals, each column has the dictionary of its type, unless the parent holds it.
bool HasRightKeyStore(const TableLayout& layout, std::size_t column) {
  if (layout.OrdinalsIn(column) != nullptr) {
    return true;
  }
  const auto& keys = layout.key_stores[column];
  const std::optional<Type> held = DictionaryType(layout.definition, layout.type(column));
  if (!held || layout.IsInParentKey(column)) {
    return !keys && !layout.definition.columns[column].hidden;
  }
  return keys && std::ranges::equal(keys->types(), std::array{*held}, AreStoredAlike);
}

bool HasSoundConstraints(const TableDefinition& definition) {
  const auto is_sound = [&](const RowFormula& formula) {
    return formula.pieces.size() == formula.columns.size() + 1 &&
           std::ranges::all_of(formula.columns, [&](const std::string& name) {
             return definition.FindColumn(name).has_value();
           });
  };
  return std::ranges::all_of(definition.constraints, [&](const TableConstraint& constraint) {
    const bool is_check = constraint.kind == ConstraintKind::kCheck;
    return constraint.kind <= ConstraintKind::kIndex && is_check == constraint.key.empty() &&
           (constraint.condition ? is_sound(*constraint.condition) : !is_check) &&
           std::ranges::all_of(constraint.key, is_sound);
  });
}

bool IsSoundAlone(const TableLayout& layout) {
  bool is_sound = HasSoundColumns(layout) && KeysNameItsColumns(layout.definition) &&
                  FitsItsKind(layout) && HasSoundConstraints(layout.definition) &&
                  (!layout.definition.retention || IsSortedByTime(layout.definition));
  for (std::size_t column = 0; is_sound && column < layout.column_count(); ++column) {
    is_sound = HasRightKeyStore(layout, column);
  }
  return is_sound;
}

bool FitsTarget(const TableLayout& layout, const ForeignKey& key, const TableLayout& target) {
  if (!std::ranges::equal(layout.types(key.columns), target.types(target.definition.primary_key),
                          AreStoredAlike) ||
      (key.time_column &&
       !(target.definition.time_key && layout.type(*key.time_column).is_time()))) {
    return false;
  }
  if (!key.ordinal_column) {
    return !target.keys;
  }
  const std::size_t column = *key.ordinal_column;
  return target.keys && layout.key_stores[column] == target.keys &&
         (layout.definition.columns[column].hidden || key.columns == std::vector{column});
}

bool FitsOthers(const TableLayout& layout, const Catalog& catalog) {
  const TableDefinition& definition = layout.definition;
  return std::ranges::all_of(definition.foreign_keys,
                             [&](const ForeignKey& key) {
                               return catalog.tables().Get(key.target) &&
                                      FitsTarget(layout, key, *catalog.layout(key.target)) &&
                                      FindsHeaderTime(definition, key, catalog);
                             }) &&
         (!definition.parent_key ||
          catalog.layout(layout.parent_id())->definition.kind == TableKind::kComposite);
}

}  // namespace

bool IsStorable(Type type) {
  const TypeId id = type.element().id;
  const int most_digits = id == TypeId::kNumeric ? kMaxNumericDigits : 0;
  return id >= TypeId::kBoolean && id <= TypeId::kEnum && id != TypeId::kArray &&
         (id == TypeId::kEnum) == (type.labels.definition != nullptr) &&
         type.dropped_digits <= kMicrosecondDigits && type.precision <= most_digits &&
         type.scale <= most_digits;
}

std::optional<Type> DictionaryType(const TableDefinition& table, Type type) {
  if (!type.has_dictionary() && !(type.holds_views() && table.is_resident())) {
    return std::nullopt;
  }
  return type.has_synonyms() ? kByteaType : type.unlimited();
}

bool AreStoredAlike(Type left, Type right) {
  return left.physical() == right.physical() && left.scale == right.scale &&
         left.element_id == right.element_id && left.labels == right.labels &&
         (left.id == right.id || (left.is_exact_number() && right.is_exact_number()) ||
          (left.is_float() && right.is_float()));
}

bool FindsHeaderTime(const TableDefinition& table, const ForeignKey& key, const Catalog& catalog) {
  if (!key.header_time) {
    return true;
  }
  if (key.time_column || key.header_time->key >= table.foreign_keys.size() ||
      !catalog.tables().Get(key.target) || !catalog.layout(key.target)->definition.time_key) {
    return false;
  }
  const LayoutPtr header = catalog.tables().Get(table.foreign_keys[key.header_time->key].target);
  if (!header || header->definition.time_key) {
    return false;
  }
  const auto column = header->FindColumnById(key.header_time->column_id);
  return column && header->type(*column).is_time() && !header->definition.columns[*column].hidden;
}

bool IsSortedByTime(const TableDefinition& definition) {
  return !definition.sort_key.empty() &&
         definition.columns[definition.sort_key.front()].type.is_time();
}

bool IsConsistent(const Catalog& catalog, const Catalog& earlier) {
  std::set<LayoutPtr> affected;
  for (const TableId id : catalog.tables().KeysChangedSince(earlier.tables())) {
    affected.insert(catalog.tables().Get(id));
    for (const TableId referrer : catalog.ReferrersOf(id)) {
      affected.insert(catalog.layout(referrer));
    }
  }
  affected.erase(nullptr);
  return std::ranges::all_of(affected,
                             [](const LayoutPtr& table) { return IsSoundAlone(*table); }) &&
         std::ranges::all_of(affected,
                             [&](const LayoutPtr& table) { return FitsOthers(*table, catalog); });
}

}  // namespace orrery
