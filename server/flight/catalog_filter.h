#pragma once

#include <string_view>

namespace orrery::flight {

/// An empty name matches, because drivers send one for a catalog that was not given.
[[nodiscard]] bool IsOurCatalog(std::string_view catalog);

/// As ILIKE: `%` is any text, `_` is any character, and `\` makes the next one stand for itself.
[[nodiscard]] bool MatchesPattern(std::string_view name, std::string_view pattern);

}  // namespace orrery::flight
