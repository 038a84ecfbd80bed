#pragma once

#include <string_view>

namespace orrery::flight {

/// Orrery has one catalog with one schema.
inline constexpr std::string_view kCatalogName = "orrery";
inline constexpr std::string_view kSchemaName = "public";

/// An empty name matches, because drivers send one for a catalog or schema that was not given.
[[nodiscard]] bool IsOurNamespace(std::string_view catalog, std::string_view schema);

/// As ILIKE: `%` is any text, `_` is any character, and `\` makes the next one stand for itself.
[[nodiscard]] bool MatchesPattern(std::string_view name, std::string_view pattern);

}  // namespace orrery::flight
