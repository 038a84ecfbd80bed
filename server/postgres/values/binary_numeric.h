#pragma once

#include <optional>
#include <string>
#include <string_view>

// PostgreSQL's binary numeric: a count of digits in base 10,000, the power of the first, a sign,
// the decimals to show, and the digits. Each is 16 bits.

namespace orrery::postgres {

/// Requires: `decimal` is digits, perhaps with a minus and a point.
void AppendBinaryNumeric(std::string_view decimal, std::string& out);

/// As PostgreSQL would show it. Nothing if it is malformed.
[[nodiscard]] std::optional<std::string> TextOfBinaryNumeric(std::string_view bytes);

}  // namespace orrery::postgres
