#pragma once

#include <string_view>

namespace orrery::wire {

[[nodiscard]] bool IsUtf8(std::string_view text);

/// True for the second and later bytes of a character.
constexpr bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace orrery::wire
