#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

// All but the first require valid UTF-8. A "character" is a code point.

namespace orrery {

[[nodiscard]] bool IsUtf8(std::string_view text);

constexpr bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

inline std::size_t CountCharacters(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, StartsCharacter));
}

/// The first `count` characters, or all of a shorter text.
inline std::string_view FirstCharacters(std::string_view text, std::size_t count) {
  for (std::size_t end = 0; end < text.size(); ++end) {
    if (StartsCharacter(text[end]) && count-- == 0) {
      return text.substr(0, end);
    }
  }
  return text;
}

inline void AppendCodePoint(char32_t code, std::string& text) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  int following = code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3);
  text += static_cast<char>(0xFF80U >> following | code >> (6 * following));
  while (following-- > 0) {
    text += static_cast<char>(0x80 | (code >> (6 * following) & 0x3F));
  }
}

/// As a char(n) is held.
inline std::string_view WithoutPadding(std::string_view text) {
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace orrery
