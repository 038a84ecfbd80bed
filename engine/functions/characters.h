#pragma once

#include <span>
#include <string>
#include <string_view>

#include "proto/types/utf8.h"

// All text is valid UTF-8, and a character is a code point. Case follows Unicode's simple mappings.

namespace orrery {

[[nodiscard]] bool IsAscii(std::string_view text);
/// Texts that lie side by side are read as one.
[[nodiscard]] bool AreAscii(std::span<const std::string_view> texts);

/// Removes the first character of `text` and returns its bytes. Requires: `text` is not empty.
std::string_view TakeCharacter(std::string_view& text);
/// Requires: `character` is one character.
[[nodiscard]] char32_t CodePointOf(std::string_view character);

[[nodiscard]] std::string ToLowerCase(std::string_view text);
[[nodiscard]] std::string ToUpperCase(std::string_view text);
/// Each run of letters and digits starts in upper case and goes on in lower case.
[[nodiscard]] std::string TitleCase(std::string_view text);

}  // namespace orrery
