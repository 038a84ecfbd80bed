#pragma once

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

/// Gives a new table the columns of another table or view, and what else LIKE asks for.
void AddLikeness(Binding& binding, const ast::Like& like, TableDefinition& table);

}  // namespace orrery::binder
