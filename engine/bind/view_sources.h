#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "engine/bind/bind_query.h"

// A view knows its tables, views and columns by their ids, under the names that they had when it
// was made. So its text means the same after any renaming, and on any search path.

namespace orrery::binder {

/// What a name in FROM stands for: one of the two.
struct Source {
  const Table* table = nullptr;
  const ViewDefinition* view = nullptr;
  /// `_current`, `_history` or nothing.
  std::string suffix;

  [[nodiscard]] std::uint64_t id() const {
    return table != nullptr ? NumberOf(table->definition().id) : view->id;
  }
  [[nodiscard]] const std::string& schema() const {
    return table != nullptr ? table->definition().schema : view->schema;
  }
};

/// What the name meant to the view that is being bound. None outside views, and for the tables of
/// the system.
[[nodiscard]] std::optional<Source> RememberedSource(const Binding& binding,
                                                     const ast::TableName& name);

/// Notes what the name means, in case the statement is making a view.
void RememberSource(Binding& binding, const ast::TableName& name, const Source& source);

/// What the text that is being bound may call the schema of `source`, which it knows as `name`.
[[nodiscard]] std::vector<std::string> KnownSchemas(Binding& binding, const ast::Name& name,
                                                    const Source& source);

/// Gives `view` the sources of the query that has been bound.
void StoreSources(const Binding& binding, ViewDefinition& view);

/// What the text that is being bound calls a column. Null if it cannot see it.
[[nodiscard]] const std::string* KnownName(const Binding& binding, const TableDefinition& table,
                                           std::size_t column);
[[nodiscard]] std::optional<std::size_t> FindKnownColumn(const Binding& binding,
                                                         const TableDefinition& table,
                                                         std::string_view name);

/// Leaves `query`, that of `view`, with the columns and names that the text being bound knows.
void NameViewColumns(Binding& binding, const ViewDefinition& view, BoundQuery& query);

/// The id of the enum that a name in a view, default or constraint meant when that was made.
[[nodiscard]] std::optional<std::uint64_t> RememberedType(const Binding& binding,
                                                          const ast::TableName& name);
void RememberType(Binding& binding, const ast::TableName& name, std::uint64_t id);

}  // namespace orrery::binder
