#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "proto/types/int128.h"

// A UUID is held as its 16 bytes read as one big-endian number, with the top bit flipped, so that
// signed numbers sort as the bytes do.

namespace orrery {

using UuidBytes = std::array<char, 16>;

/// Requires: 16 bytes.
[[nodiscard]] Int128 UuidFromBytes(std::string_view bytes);
[[nodiscard]] UuidBytes BytesOfUuid(Int128 uuid);

/// Takes either case, braces, and a hyphen after any four digits.
[[nodiscard]] std::optional<Int128> ParseUuid(std::string_view text);
void AppendUuid(Int128 uuid, std::string& text);

}  // namespace orrery
