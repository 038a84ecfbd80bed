#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/bind/bind.h"
#include "engine/logical/logical_plan.h"
#include "engine/parse/ast.h"

// Looks up the names of tables and columns, with errors that suggest near ones.

namespace orrery::binder {

/// The table, view, versions or built-in table that the name means, if any.
[[nodiscard]] std::optional<QualifiedName> Resolve(const BindContext& context,
                                                   const ast::TableName& table);
/// How a request names a table outside SQL: by its name as it is, dots and all, if the search path
/// finds that, and otherwise as `schema.name`.
[[nodiscard]] ast::TableName NameInRequest(const BindContext& context, const std::string& text);
/// For messages.
[[nodiscard]] std::string AsWritten(const ast::TableName& table);

/// `Product_current` or `Product_history`.
struct VersionView {
  const Table* table = nullptr;
  Versions versions = Versions::kCurrent;
};
[[nodiscard]] std::optional<VersionView> FindVersionView(const Snapshot& snapshot,
                                                         const QualifiedName& name);

[[noreturn]] void FailOnUnknownTable(const BindContext& context, const ast::TableName& table,
                                     std::vector<std::string> more_candidates = {});

/// Null if nothing has the name. Throws if something other than a stored table has it.
[[nodiscard]] const Table* FindStoredTable(const BindContext& context, const ast::TableName& table);
[[nodiscard]] const Table& StoredTable(const BindContext& context, const ast::TableName& table);
/// Null unless the name means a view that a user has made.
[[nodiscard]] const ViewDefinition* FindView(const BindContext& context,
                                             const ast::TableName& view);
/// The same, but throws if it means a table.
[[nodiscard]] const ViewDefinition* FindStoredView(const BindContext& context,
                                                   const ast::TableName& view);

/// Why a new table or view cannot have the name, or nothing if it can.
[[nodiscard]] std::optional<std::string> NameConflict(const Snapshot& snapshot,
                                                      const QualifiedName& name);
/// Throws if the name is taken or, for a versioned dimension, one that comes with it is.
void CheckNewName(const Snapshot& snapshot, const QualifiedName& name, std::size_t position,
                  bool versioned);

[[nodiscard]] std::size_t ColumnNumber(const TableDefinition& table, const ast::Name& name);
/// Throws if a column is listed twice.
[[nodiscard]] std::vector<std::size_t> ColumnNumbers(const TableDefinition& table,
                                                     const ast::Names& names);

}  // namespace orrery::binder
