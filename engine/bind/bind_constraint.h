#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

// New CHECK and UNIQUE constraints, and new indexes.

namespace orrery::binder {

/// Checks them, names those that have no name, and adds them to `table`, which may be new.
/// A UNIQUE that repeats an earlier one of the list, or the key of a new table, is left out.
void AddConstraints(const Binding& binding, std::span<const ast::Constraint> syntax,
                    TableDefinition& table);

/// Gives a new table another's constraint on columns of the same names. Only a CHECK keeps its
/// name.
void CopyConstraint(const Snapshot& snapshot, TableConstraint constraint, TableDefinition& table);

/// Why an index or a UNIQUE of the table cannot have the name, or nothing if it can.
[[nodiscard]] std::optional<std::string> IndexNameConflict(const Snapshot& snapshot,
                                                           const TableDefinition& table,
                                                           std::string_view name);

}  // namespace orrery::binder
