#pragma once

#include <string>

#include "engine/bind/bind_from.h"
#include "engine/bind/bind_query.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/view_sources.h"

namespace orrery::binder {

/// What a name in FROM means: a WITH query, a table, a view, a versioned dimension's `_current` or
/// `_history`, or a built-in table. `alias` may be null.
[[nodiscard]] FromRows BindTable(Binding& binding, const Environment& environment,
                                 const ast::TableName& table, const ast::Name* alias);

/// The rows of a table or view that is written as `name`.
[[nodiscard]] FromRows RelationOfSource(Binding& binding, const Source& source,
                                        const ast::Name& name, const ast::Name* alias);

[[nodiscard]] FromRows BindCommonTable(Binding& binding, CommonTable& table, const ast::Name& name);

/// A table's rows (in a versioned dimension, the current versions), never read as-of.
[[nodiscard]] FromRows RelationOfTable(Binding& binding, const Table& table, std::string name);

/// The same for `_current` or `_history`.
[[nodiscard]] FromRows RelationOfVersions(Binding& binding, const VersionView& view,
                                          std::string name);

[[nodiscard]] FromRows RelationOf(const Binding& binding, BoundQuery query, std::string name);

/// Errors have no position, since the view's text is not the user's.
[[nodiscard]] BoundQuery BindView(Binding& binding, const ViewDefinition& view);

}  // namespace orrery::binder
