#pragma once

#include <optional>
#include <string>
#include <string_view>

// The wide functions of ODBC are the only ones whose encoding is the same in every driver.

namespace orrery::sources::odbc {

/// Throws: kInvalidArgument, unless `text` is UTF-8.
[[nodiscard]] std::u16string ToUtf16(std::string_view text);

/// Nothing if a surrogate lacks its partner.
[[nodiscard]] std::optional<std::string> ToUtf8(std::u16string_view text);

}  // namespace orrery::sources::odbc
