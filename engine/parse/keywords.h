#pragma once

#include <functional>
#include <map>
#include <string>

#include "engine/parse/tokens.h"

namespace orrery::parser {

/// PostgreSQL's keywords, in lower case.
[[nodiscard]] const std::map<std::string, KeywordUse, std::less<>>& Keywords();

/// Whether it can be a column's label without AS.
[[nodiscard]] bool IsBareLabel(const std::string& keyword);

}  // namespace orrery::parser
