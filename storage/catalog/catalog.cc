#include "storage/catalog/catalog.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "proto/types/error.h"
#include "storage/catalog/invariants.h"
#include "storage/catalog/new_layout.h"

namespace orrery {
namespace {

/// Replaces each column number of the keys by what `renumber` makes of it.
template <typename Renumber>
void RenumberKeys(TableDefinition& definition, Renumber renumber) {
  const auto all = [&](std::vector<std::size_t>& columns) {
    std::ranges::transform(columns, columns.begin(), renumber);
  };
  const auto one = [&](std::optional<std::size_t>& column) {
    if (column) {
      column = renumber(*column);
    }
  };
  all(definition.primary_key);
  all(definition.sort_key);
  one(definition.time_key);
  for (ForeignKey& key : definition.foreign_keys) {
    all(key.columns);
    one(key.time_column);
    one(key.ordinal_column);
  }
}

void EraseColumn(TableLayout& layout, std::size_t column) {
  layout.definition.columns.erase(layout.definition.columns.begin() + column);
  layout.key_stores.erase(layout.key_stores.begin() + column);
  RenumberKeys(layout.definition,
               [&](std::size_t other) { return other > column ? other - 1 : other; });
}

/// The key that keeps the column from being dropped, or nothing.
std::string_view KeyThatNeeds(const TableLayout& layout, std::size_t column) {
  const TableDefinition& definition = layout.definition;
  if (std::ranges::count(definition.primary_key, column) > 0) {
    return "primary key";
  }
  if (std::ranges::count(definition.sort_key, column) > 0) {
    return "sort key";
  }
  if (layout.IsInParentKey(column)) {
    return "key to the parent";
  }
  const bool is_time = std::ranges::any_of(definition.foreign_keys, [&](const ForeignKey& key) {
    return key.time_column == column ||
           (key.header_time &&
            std::ranges::count(definition.foreign_keys[key.header_time->key].columns, column) > 0);
  });
  return is_time || definition.time_key == column ? "time key" : "";
}

void CheckDatesNoOtherTable(const Catalog& catalog, const TableDefinition& header,
                            const ColumnDefinition& column) {
  for (const TableId id : catalog.ReferrersOf(header.id)) {
    const LayoutPtr& table = catalog.layout(id);
    const std::vector<ForeignKey>& keys = table->definition.foreign_keys;
    for (const ForeignKey& key : keys) {
      if (key.header_time && keys[key.header_time->key].target == header.id &&
          key.header_time->column_id == column.id) {
        Fail(ErrorCode::kUnsupported,
             "Cannot drop column \"{}\" of table \"{}\": a foreign key of \"{}\" takes its time "
             "from it.",
             column.name, header.name, table->definition.name);
      }
    }
  }
}

}  // namespace

std::string FoldedName(std::string_view name) {
  return absl::AsciiStrToLower({name.data(), name.size()});
}

const TableLayout* Catalog::FindTable(const QualifiedName& name) const {
  const LayoutPtr* table = tables_.Find(TableId{ids_.Get(name.Folded())});
  return table != nullptr ? table->get() : nullptr;
}

const ViewDefinition* Catalog::FindView(const QualifiedName& name) const {
  const ViewPtr* view = views_.Find(ids_.Get(name.Folded()));
  return view != nullptr ? view->get() : nullptr;
}

const LayoutPtr& Catalog::layout(TableId table) const {
  const LayoutPtr* found = tables_.Find(table);
  if (found == nullptr) {
    Fail(ErrorCode::kNotFound, "The table no longer exists.");
  }
  return *found;
}

std::vector<TableId> Catalog::ReferrersOf(TableId target) const {
  std::vector<TableId> referrers;
  for (auto entry = references_.LowerBound({target, kNoTable});
       entry != references_.end() && entry->first.first == target; ++entry) {
    referrers.push_back(entry->first.second);
  }
  return referrers;
}

void Catalog::ForgetName(const QualifiedName& name, std::uint64_t id) {
  if (ids_.Get(name.Folded()) == id) {
    ids_.Erase(name.Folded());
  }
}

void Catalog::PutTable(TableId id, LayoutPtr layout) {
  const LayoutPtr old = tables_.Get(id);
  if (old == layout) {
    return;
  }
  if (old) {
    ForgetName(old->definition.qualified_name(), NumberOf(id));
    for (const ForeignKey& key : old->definition.foreign_keys) {
      references_.Erase({key.target, id});
    }
  }
  if (!layout) {
    tables_.Erase(id);
    return;
  }
  ids_.Put(layout->definition.qualified_name().Folded(), NumberOf(id));
  for (const ForeignKey& key : layout->definition.foreign_keys) {
    references_.Put({key.target, id}, true);
  }
  tables_.Put(id, std::move(layout));
}

void Catalog::PutView(std::uint64_t id, ViewPtr view) {
  if (const ViewPtr old = views_.Get(id)) {
    ForgetName(old->qualified_name(), id);
    views_.Erase(id);
  }
  if (view) {
    ids_.Put(view->qualified_name().Folded(), id);
    views_.Put(id, std::move(view));
  }
}

void Catalog::CheckNameIsFree(const QualifiedName& name, std::uint64_t except) const {
  if (!IsTemporarySchema(name.schema)) {
    static_cast<void>(SchemaNamed(name.schema));
  }
  if (const TableLayout* table = FindTable(name);
      table != nullptr && NumberOf(table->definition.id) != except) {
    Fail(ErrorCode::kAlreadyExists, "Table \"{}\" already exists.",
         table->definition.qualified_name().Label());
  }
  if (const ViewDefinition* view = FindView(name); view != nullptr && view->id != except) {
    Fail(ErrorCode::kAlreadyExists, "View \"{}\" already exists.", view->qualified_name().Label());
  }
}

TableId Catalog::CreateTable(TableDefinition definition, const KeyStoreFactory& factory) {
  CheckNameIsFree(definition.qualified_name());
  const TableId id = definition.id = TableId{factory.folder.NewId()};
  PutTable(id, std::make_shared<TableLayout>(NewLayout(std::move(definition), *this, factory)));
  return id;
}

void Catalog::DropTables(std::span<const TableId> dropped) {
  for (const TableId target : dropped) {
    for (const TableId id : ReferrersOf(target)) {
      if (std::ranges::count(dropped, id) == 0) {
        Fail(ErrorCode::kConstraint,
             "Cannot drop table \"{}\": table \"{}\" references it. Drop both together.",
             layout(target)->definition.qualified_name().Label(),
             layout(id)->definition.qualified_name().Label());
      }
    }
  }
  for (const TableId id : dropped) {
    PutTable(id, nullptr);
  }
}

void Catalog::RenameTable(TableId table, std::string name) {
  CheckNameIsFree({layout(table)->definition.schema, name}, NumberOf(table));
  auto changed = std::make_shared<TableLayout>(*layout(table));
  changed->definition.name = std::move(name);
  PutTable(table, std::move(changed));
}

void Catalog::AddColumn(TableId table, ColumnDefinition column, const KeyStoreFactory& factory) {
  auto changed = std::make_shared<TableLayout>(*layout(table));
  TableDefinition& definition = changed->definition;
  CheckNewColumn(definition, column);
  const std::size_t place = definition.visible_column_count();
  RenumberKeys(definition, [&](std::size_t other) { return other >= place ? other + 1 : other; });
  column.id = changed->next_column_id++;
  const std::optional<Type> held = DictionaryType(definition, column.type);
  changed->key_stores.insert(changed->key_stores.begin() + place,
                             held ? factory.MakeDictionary(definition, *held) : nullptr);
  definition.columns.insert(definition.columns.begin() + place, std::move(column));
  PutTable(table, std::move(changed));
}

void Catalog::DropColumn(TableId table, std::size_t column) {
  auto changed = std::make_shared<TableLayout>(*layout(table));
  TableDefinition& definition = changed->definition;
  if (const std::string_view key = KeyThatNeeds(*changed, column); !key.empty()) {
    Fail(ErrorCode::kUnsupported,
         "Cannot drop column \"{}\" of table \"{}\": it is part of the {}.",
         definition.columns[column].name, definition.name, key);
  }
  CheckDatesNoOtherTable(*this, definition, definition.columns[column]);
  if (definition.visible_column_count() == 1) {
    Fail(ErrorCode::kUnsupported, "Cannot drop \"{}\", the only column of table \"{}\".",
         definition.columns[column].name, definition.name);
  }
  for (std::size_t index = definition.foreign_keys.size(); index-- > 0;) {
    const ForeignKey key = definition.foreign_keys[index];
    if (std::ranges::count(key.columns, column) == 0) {
      continue;
    }
    definition.foreign_keys.erase(definition.foreign_keys.begin() + index);
    if (definition.parent_key > index) {
      --*definition.parent_key;
    }
    for (ForeignKey& other : definition.foreign_keys) {
      if (other.header_time && other.header_time->key > index) {
        --other.header_time->key;
      }
    }
    if (key.ordinal_column && key.ordinal_column != column) {
      EraseColumn(*changed, *key.ordinal_column);
    }
  }
  std::erase_if(definition.constraints, [&](const TableConstraint& constraint) {
    return constraint.Reads(definition.columns[column].name);
  });
  EraseColumn(*changed, column);
  PutTable(table, std::move(changed));
}

void Catalog::RenameColumn(TableId table, std::size_t column, std::string name) {
  auto changed = std::make_shared<TableLayout>(*layout(table));
  if (changed->definition.FindColumn(name).value_or(column) != column) {
    Fail(ErrorCode::kAlreadyExists, "Column \"{}\" of table \"{}\" already exists.", name,
         changed->definition.name);
  }
  for (TableConstraint& constraint : changed->definition.constraints) {
    constraint.RenameColumn(changed->definition.columns[column].name, name);
  }
  changed->definition.columns[column].name = std::move(name);
  PutTable(table, std::move(changed));
}

void Catalog::SetRetention(TableId table, std::optional<Interval> retention) {
  auto changed = std::make_shared<TableLayout>(*layout(table));
  changed->definition.retention = retention;
  CheckRetention(changed->definition);
  PutTable(table, std::move(changed));
}

void Catalog::AddConstraint(TableId table, TableConstraint constraint) {
  auto changed = std::make_shared<TableLayout>(*layout(table));
  TableDefinition& definition = changed->definition;
  if (definition.FindConstraint(constraint.name) != nullptr) {
    Fail(ErrorCode::kAlreadyExists, "Table \"{}\" already has a constraint or index \"{}\".",
         definition.name, constraint.name);
  }
  for (const std::string& column : constraint.Columns()) {
    const std::optional<std::size_t> found = definition.FindColumn(column);
    if (!found) {
      Fail(ErrorCode::kNotFound, "Table \"{}\" has no column \"{}\".", definition.name, column);
    }
    constraint.RenameColumn(column, definition.columns[*found].name);
  }
  definition.constraints.push_back(std::move(constraint));
  PutTable(table, std::move(changed));
}

void Catalog::DropConstraint(TableId table, std::string_view name) {
  auto changed = std::make_shared<TableLayout>(*layout(table));
  TableDefinition& definition = changed->definition;
  const TableConstraint* found = definition.FindConstraint(name);
  if (found == nullptr) {
    Fail(ErrorCode::kNotFound, "Table \"{}\" has no constraint \"{}\".", definition.name, name);
  }
  definition.constraints.erase(definition.constraints.begin() +
                               (found - definition.constraints.data()));
  PutTable(table, std::move(changed));
}

void Catalog::DefineView(ViewDefinition view, DataFolder& folder) {
  CheckNameIsFree(view.qualified_name(), view.id);
  const std::uint64_t id = view.id = view.id != 0 ? view.id : folder.NewId();
  PutView(id, std::make_shared<ViewDefinition>(std::move(view)));
}

void Catalog::DropView(const QualifiedName& name) {
  const ViewDefinition* view = FindView(name);
  if (view == nullptr) {
    Fail(ErrorCode::kNotFound, "View \"{}\" does not exist.", name.Label());
  }
  PutView(view->id, nullptr);
}

}  // namespace orrery
