#pragma once

#include <string>
#include <string_view>

namespace orrery {

/// As `quote_literal` gives it.
[[nodiscard]] std::string QuotedLiteral(std::string_view text);

}  // namespace orrery
