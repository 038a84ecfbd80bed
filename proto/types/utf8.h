#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

// All of these require valid UTF-8. A "character" is a code point.

namespace orrery {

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

}  // namespace orrery
