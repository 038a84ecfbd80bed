#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/parse/ast.h"

namespace orrery::parser {

/// The type of a name as PostgreSQL's grammar gives it, such as `int4`, with the numbers in its
/// parentheses.
[[nodiscard]] Type ResolveType(const ast::Name& name, std::span<const int> modifiers);

[[nodiscard]] bool IsBuiltInType(std::string_view name);
[[nodiscard]] bool IsInformationSchemaType(std::string_view name);
/// Suggests a near one of the built-in types and of `known`.
[[noreturn]] void FailOnUnknownType(const ast::Name& name, std::vector<std::string> known);

/// The smallest unit in the modifiers of an interval, as in `INTERVAL '3' MONTH`. May be empty.
[[nodiscard]] std::string_view IntervalUnit(const ast::Name& name, std::span<const int> modifiers);

}  // namespace orrery::parser
