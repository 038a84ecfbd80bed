#pragma once

#include <span>
#include <string>

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

/// The type that was written: `type` itself, or with the enum that `enum_name` names.
[[nodiscard]] Type BindType(Binding& binding, Type type, const ast::Names& enum_name);

/// The name of the enum that `type` is or holds, with its schema unless that is `public`.
[[nodiscard]] std::string EnumSqlName(const Snapshot& snapshot, Type type);

[[nodiscard]] Statement BindEnumChange(const BindContext& context, const ast::EnumChange& change);

/// Throws if a table or view that `drop` leaves uses one of the enums.
void CheckEnumsAreUnused(const Snapshot& snapshot, std::span<const Type> enums,
                         const DropStatement& drop, std::size_t position);

}  // namespace orrery::binder
