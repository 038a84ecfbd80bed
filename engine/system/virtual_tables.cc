#include "engine/system/virtual_tables.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "engine/system/pg_catalog/answers.h"
#include "engine/system/pg_catalog/names.h"
#include "engine/system/virtual_table_definition.h"

namespace orrery {
namespace {

/// Without a state it has no rows.
std::optional<VirtualTable> FindVirtualTable(const std::shared_ptr<const SystemState>& state,
                                             std::string_view schema_name, std::string_view name) {
  const auto* schema = std::ranges::find(kBuiltInSchemas, schema_name, &BuiltInSchema::name);
  if (schema == kBuiltInSchemas.end()) {
    return std::nullopt;
  }
  const auto found = std::ranges::find(schema->tables(), name, &VirtualTableDefinition::name);
  if (found == schema->tables().end()) {
    return std::nullopt;
  }
  const auto read = [state, &table = *found]() -> VirtualRows {
    if (!state || !table.read) {
      return {0, [&table](std::size_t position) { return Column(table.schema[position].type); }};
    }
    VirtualRows rows = table.read(*state);
    // The rows point into the state, and are read after the statement has been bound.
    return {rows.count, [state, column = std::move(rows.column)](std::size_t position) {
              return column(position);
            }};
  };
  return VirtualTable{found->schema, read, found->oid};
}

}  // namespace

const pg_catalog::Picture& SystemState::picture() const { return names->picture(); }

void OfferDefinitions(BindContext& context) {
  context.virtual_tables = std::bind_front(FindVirtualTable, nullptr);
  context.object_names = std::make_shared<pg_catalog::Names>(context, nullptr);
}

void OfferState(SystemState state, BindContext& context) {
  context.object_names = state.names =
      std::make_shared<pg_catalog::Names>(state.context, state.snapshot);
  const auto shared = std::make_shared<const SystemState>(std::move(state));
  context.virtual_tables = std::bind_front(FindVirtualTable, shared);
  context.catalog = pg_catalog::AnswersFrom(shared);
}

}  // namespace orrery
