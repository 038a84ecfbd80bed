#include "storage/state/format1_upgrade.h"

#include <absl/strings/str_replace.h>

#include <limits>
#include <memory>
#include <string>
#include <utility>

#include "storage/catalog/constraint_names.h"

namespace orrery {
namespace {

/// A name that the text does not use is never looked up, so it does no harm.
void AddSourceName(const std::string& name, std::uint64_t id, const std::string& suffix,
                   ViewDefinition& view) {
  for (const char* schema : {"", "public"}) {
    view.sources.push_back({schema, name + suffix, id, suffix});
  }
}

void AddSourceTables(const Catalog& catalog, ViewDefinition& view) {
  for (auto& [id, known] : view.known_columns) {
    const LayoutPtr layout = catalog.tables().Get(TableId{id});
    if (!layout) {
      continue;
    }
    const TableDefinition& table = layout->definition;
    for (const ColumnDefinition& column : table.columns) {
      if (!column.hidden && column.id <= known.last_id) {
        known.names[column.id] = column.name;
      }
    }
    AddSourceName(table.name, id, "", view);
    if (table.time_key) {
      AddSourceName(table.name, id, "_current", view);
      AddSourceName(table.name, id, "_history", view);
    }
  }
}

void AddSourceViews(const Catalog& catalog, ViewDefinition& view) {
  const std::string text = FoldedName(view.query);
  for (const auto& [id, other] : catalog.views()) {
    const std::string written = absl::StrReplaceAll(FoldedName(other->name), {{"\"", "\"\""}});
    if (id == view.id || text.find(written) == std::string::npos) {
      continue;
    }
    AddSourceName(other->name, id, "", view);
    KnownColumns& known = view.known_columns[id] = {std::numeric_limits<std::uint32_t>::max()};
    for (std::uint32_t column = 0; column < other->column_names.size(); ++column) {
      known.names[column + 1] = other->column_names[column];
    }
  }
}

}  // namespace

void UpgradeDefinitionsOfFormat1(Catalog& catalog) {
  const Catalog old = catalog;
  for (const auto& [id, stored] : old.tables()) {
    auto layout = std::make_shared<TableLayout>(*stored);
    NameKeys(layout->definition, catalog);
    catalog.PutTable(id, std::move(layout));
  }
  for (const auto& [id, stored] : old.views()) {
    auto view = std::make_shared<ViewDefinition>(*stored);
    AddSourceTables(old, *view);
    AddSourceViews(old, *view);
    catalog.PutView(id, std::move(view));
  }
}

}  // namespace orrery
