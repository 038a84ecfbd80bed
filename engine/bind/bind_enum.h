#pragma once

#include <span>
#include <string>

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

/// The type that was written: `type` itself, or with the enum that `enum_name` names.
[[nodiscard]] Type BindType(Binding& binding, Type type, const ast::Names& enum_name);

[[nodiscard]] Statement BindEnumChange(const BindContext& context, const ast::EnumChange& change);

/// Throws if a table or view that `drop` leaves uses one of the enums.
void CheckEnumsAreUnused(const Snapshot& snapshot, std::span<const Type> enums,
                         const DropStatement& drop, std::size_t position);

}  // namespace orrery::binder
