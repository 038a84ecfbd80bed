#pragma once

#include <string>
#include <string_view>

namespace orrery::wire {

[[nodiscard]] bool IsUtf8(std::string_view text);

/// A copy for a message, whose strings must be UTF-8. Throws: kInvalidArgument, naming `what`.
[[nodiscard]] std::string Utf8(std::string_view text, std::string_view what);

/// True for the second and later bytes of a character.
constexpr bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace orrery::wire
