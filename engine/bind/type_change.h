#pragma once

#include <cstddef>
#include <optional>

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"
#include "storage/write/table_alteration.h"

namespace orrery::binder {

/// Gives `column` its new type, with its default. Returns how the rows of `table`, which is as it
/// was before the statement, get their values: nothing if they have them already.
[[nodiscard]] std::optional<ColumnConversion> BindTypeChange(Binding& binding, const Table& table,
                                                             const ast::ChangeType& syntax,
                                                             ColumnDefinition& column);

/// Gives the rows that a table has the default of its new column. It needs no conversion unless
/// each row must get a value of its own.
[[nodiscard]] std::optional<ColumnConversion> FillNewColumn(Binding& binding, const ast::Name& name,
                                                            ColumnDefinition& column);

}  // namespace orrery::binder
