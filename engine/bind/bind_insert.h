#pragma once

#include <cstddef>
#include <vector>

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

[[nodiscard]] Statement BindInsert(Binding& binding, const ast::Insert& syntax);

/// The column that each value fills. Without a list of columns, they fill the first ones.
[[nodiscard]] std::vector<std::size_t> FilledColumns(const TableDefinition& table,
                                                     const ast::Names& listed,
                                                     std::size_t value_count, std::size_t position);

}  // namespace orrery::binder
