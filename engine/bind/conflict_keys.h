#pragma once

#include <string>
#include <vector>

#include "engine/bind/binding.h"
#include "engine/bind/constraint_formulas.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

/// The primary key, or a unique one.
struct ConflictKey {
  BoundConstraint formulas;
  bool nulls_are_equal = false;
  bool is_primary = false;
};

/// The keys that ON CONFLICT means, with the widest first. For DO UPDATE there is at least one.
///
/// If the new rows are dated versions, the primary key includes their time, and no other key
/// counts: versions of one key share their unique values.
[[nodiscard]] std::vector<ConflictKey> ConflictKeys(const Binding& binding,
                                                    const TableDefinition& table,
                                                    const std::string& alias,
                                                    const ast::OnConflict& syntax, bool is_dated);

}  // namespace orrery::binder
