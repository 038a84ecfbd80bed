#include "storage/catalog/catalog.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/catalog/constraint_names.h"
#include "storage/catalog/definition_edits.h"
#include "storage/catalog/new_layout.h"

namespace orrery {
namespace {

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
    Fail(sqlstate::kUndefinedTable, "The table no longer exists.");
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
    for (const std::string& name : ConstraintNames(old->definition)) {
      constraint_names_.Erase({name, id});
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
  for (const std::string& name : ConstraintNames(layout->definition)) {
    constraint_names_.Put({name, id}, true);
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
    Fail(sqlstate::kDuplicateTable, "Table \"{}\" already exists.",
         table->definition.qualified_name().Label());
  }
  if (const ViewDefinition* view = FindView(name); view != nullptr && view->id != except) {
    Fail(sqlstate::kDuplicateTable, "View \"{}\" already exists.", view->qualified_name().Label());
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
        Fail(sqlstate::kDependentObjects,
             "Cannot drop table \"{}\": table \"{}\" references it. Drop both together, or add "
             "CASCADE to drop the foreign key.",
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

void Catalog::AlterTable(TableDefinition wanted, const KeyStoreFactory& factory) {
  const TableId id = wanted.id;
  const LayoutPtr old = layout(id);
  for (const ColumnDefinition& column : old->definition.columns) {
    if (!column.hidden && !wanted.FindColumnById(column.id)) {
      CheckDatesNoOtherTable(*this, old->definition, column);
    }
  }
  PutTable(id, std::make_shared<TableLayout>(NewLayout(std::move(wanted), *this, factory)));
  for (const TableId referrer : ReferrersOf(id)) {
    const TableLayout& stale = *layout(referrer);
    TableLayout fresh = NewLayout(DeclaredForm(stale.definition), *this, factory);
    if (fresh.key_stores != stale.key_stores) {
      PutTable(referrer, std::make_shared<TableLayout>(std::move(fresh)));
    }
  }
}

bool Catalog::HasConstraintBeside(const TableDefinition& table, const std::string& name) const {
  for (auto entry = constraint_names_.LowerBound({name, kNoTable});
       entry != constraint_names_.end() && entry->first.first == name; ++entry) {
    if (const TableId other = entry->first.second;
        other != table.id && layout(other)->definition.schema == table.schema) {
      return true;
    }
  }
  return false;
}

void Catalog::DefineView(ViewDefinition view, DataFolder& folder) {
  CheckNameIsFree(view.qualified_name(), view.id);
  const std::uint64_t id = view.id = view.id != 0 ? view.id : folder.NewId();
  PutView(id, std::make_shared<ViewDefinition>(std::move(view)));
}

void Catalog::DropView(const QualifiedName& name) {
  const ViewDefinition* view = FindView(name);
  if (view == nullptr) {
    Fail(sqlstate::kUndefinedTable, "View \"{}\" does not exist.", name.Label());
  }
  PutView(view->id, nullptr);
}

}  // namespace orrery
