#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

// Holds a limited caller to its grants. Other callers pass, since their role has been checked.

namespace orrery::binder {

/// On the table or any of its columns. Throws: kPermissionDenied.
void RequirePrivilege(const Rights& rights, Privilege privilege, const TableDefinition& table,
                      std::size_t position);
void RequirePrivilege(const Rights& rights, Privilege privilege, const TableDefinition& table,
                      std::size_t column, std::size_t position);

/// With the columns that the caller may not see marked as hidden, for looking up names.
[[nodiscard]] TableDefinition AsSeenBy(const Rights& rights, TableDefinition table);
/// As `ColumnNumber`, among the columns that the caller may see.
[[nodiscard]] std::size_t SeenColumnNumber(const Rights& rights, const TableDefinition& table,
                                           const ast::Name& name);
[[nodiscard]] std::vector<std::size_t> SeenColumns(const Rights& rights,
                                                   const TableDefinition& table);

/// For new rows that bring these columns.
void RequireInsertion(const Rights& rights, const TableDefinition& table,
                      const std::vector<std::size_t>& columns, std::size_t position);

/// Whether an error may quote these columns of a row that the caller has written.
[[nodiscard]] bool MayQuote(const Rights& rights, const TableDefinition& table,
                            const std::vector<std::size_t>& columns);

/// The tables and columns of a statement that only its views and policies may read.
[[nodiscard]] std::set<std::string> HiddenNames(const Binding& binding);
/// The ids of all that the caller may not see.
[[nodiscard]] std::set<std::uint64_t> HiddenMaterializedViews(const Binding& binding);

}  // namespace orrery::binder
