#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace orrery {

/// Negative for another character.
[[nodiscard]] constexpr int HexDigit(char c) {
  if (c >= '0' && c <= '9') {
    return c - '0';
  }
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

void AppendHex(std::string_view bytes, std::string& text);
/// Spaces may stand between the pairs of digits.
[[nodiscard]] std::optional<std::string> ParseHex(std::string_view text);
/// Text in which `\\` is a backslash and `\101` a byte in octal.
[[nodiscard]] std::optional<std::string> ParseOctalEscapes(std::string_view text);
/// Either of those; the first after `\x`.
[[nodiscard]] std::optional<std::string> ParseBytea(std::string_view text);

}  // namespace orrery
