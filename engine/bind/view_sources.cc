#include "engine/bind/view_sources.h"

#include <algorithm>
#include <utility>

#include "engine/bind/search_path.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

constexpr const char* kTypeSuffix = "::";

const SourceName* FindSourceName(const std::vector<SourceName>& sources, const ast::TableName& name,
                                 bool is_type = false) {
  const auto found = std::ranges::find_if(sources, [&](const SourceName& source) {
    return (source.suffix == kTypeSuffix) == is_type && SameName(source.name, name.name.text) &&
           SameName(source.schema, name.schema);
  });
  return found == sources.end() ? nullptr : &*found;
}

const KnownColumns* FindKnownColumns(const Binding& binding, std::uint64_t source) {
  if (binding.view == nullptr) {
    return nullptr;
  }
  const auto found = binding.view->known_columns.find(source);
  return found == binding.view->known_columns.end() ? nullptr : &found->second;
}

}  // namespace

std::optional<Source> RememberedSource(const Binding& binding, const ast::TableName& name) {
  const SourceName* remembered =
      binding.view != nullptr ? FindSourceName(binding.view->sources, name) : nullptr;
  if (remembered == nullptr) {
    return std::nullopt;
  }
  if (binding.new_view != nullptr && binding.new_view->id == remembered->id) {
    return Source{.view = binding.new_view};
  }
  Source source{binding.snapshot().TableWithId(TableId{remembered->id}),
                binding.snapshot().ViewWithId(remembered->id), remembered->suffix};
  if (source.table == nullptr && source.view == nullptr) {
    FailAt(name.name.position, sqlstate::kUndefinedTable, "Table \"{}\" has been dropped.",
           name.name.text);
  }
  if (!source.suffix.empty() && (source.table == nullptr || !source.table->definition().time_key)) {
    Reject(name.name.position, "The table behind \"{}\" keeps no versions.", name.name.text);
  }
  return source;
}

void RememberSource(Binding& binding, const ast::TableName& name, const Source& source) {
  std::vector<SourceName>& names = binding.dependencies.names;
  if (binding.view == nullptr && FindSourceName(names, name) == nullptr) {
    names.push_back({name.schema, name.name.text, source.id(), source.suffix});
  }
}

std::optional<std::uint64_t> RememberedType(const Binding& binding, const ast::TableName& name) {
  const std::vector<SourceName>* known =
      binding.view != nullptr ? &binding.view->sources : binding.stored_enums;
  const SourceName* remembered = known != nullptr ? FindSourceName(*known, name, true) : nullptr;
  return remembered != nullptr ? std::optional(remembered->id) : std::nullopt;
}

void RememberType(Binding& binding, const ast::TableName& name, std::uint64_t id) {
  std::vector<SourceName>& names = binding.dependencies.names;
  if (binding.view == nullptr && FindSourceName(names, name, true) == nullptr) {
    names.push_back({name.schema, name.name.text, id, kTypeSuffix});
  }
}

std::vector<std::string> KnownSchemas(Binding& binding, const ast::Name& name,
                                      const Source& source) {
  std::vector<std::string> schemas;
  if (binding.view == nullptr) {
    schemas = NamesOfSchema(source.schema());
    for (const std::string& schema : schemas) {
      RememberSource(binding, {schema, name}, source);
    }
    return schemas;
  }
  for (const SourceName& known : binding.view->sources) {
    if (known.id == source.id() && !known.schema.empty() && SameName(known.name, name.text)) {
      schemas.push_back(known.schema);
    }
  }
  return schemas;
}

void StoreSources(const Binding& binding, ViewDefinition& view) {
  view.sources = binding.dependencies.names;
  view.known_columns = binding.dependencies.columns_of_views;
  for (const TableId table : binding.dependencies.tables) {
    KnownColumns& known = view.known_columns[NumberOf(table)];
    for (const ColumnDefinition& column : binding.snapshot().table(table).definition().columns) {
      if (!column.hidden) {
        known.last_id = std::max(known.last_id, column.id);
        known.names[column.id] = column.name;
      }
    }
  }
}

const std::string* KnownName(const Binding& binding, const TableDefinition& table,
                             std::size_t column) {
  const ColumnDefinition& stored = table.columns[column];
  const KnownColumns* known = FindKnownColumns(binding, NumberOf(table.id));
  if (known == nullptr) {
    const bool is_withheld = binding.is_limited() && !binding.context.rights.MayRead(table, column);
    return stored.hidden || is_withheld ? nullptr : &stored.name;
  }
  const auto found = known->names.find(stored.id);
  return found == known->names.end() ? nullptr : &found->second;
}

std::optional<std::size_t> FindKnownColumn(const Binding& binding, const TableDefinition& table,
                                           std::string_view name) {
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (const std::string* known = KnownName(binding, table, column);
        known != nullptr && SameName(*known, name)) {
      return column;
    }
  }
  return std::nullopt;
}

void NameViewColumns(Binding& binding, const ViewDefinition& view, BoundQuery& query) {
  std::vector<OutputColumn>& columns = query.columns;
  if (const KnownColumns* known = FindKnownColumns(binding, view.id)) {
    columns.resize(std::min<std::size_t>(columns.size(), known->last_id));
    for (const auto& [number, name] : known->names) {
      if (number - 1 < columns.size()) {
        columns[number - 1].name = name;
      }
    }
    return;
  }
  KnownColumns today;
  for (OutputColumn& column : columns) {
    if (today.last_id < view.column_names.size()) {
      column.name = view.column_names[today.last_id];
    }
    today.names[++today.last_id] = column.name;
  }
  if (binding.view == nullptr) {
    binding.dependencies.columns_of_views[view.id] = std::move(today);
  }
}

}  // namespace orrery::binder
