#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "storage/files/frames.h"

// A path is named by its keys, each followed by a zero. The empty name is the document itself.

namespace orrery {

/// Longer paths are never stored.
inline constexpr std::size_t kMaxStoredPathKeys = 6;
inline constexpr std::size_t kMaxStoredKeyBytes = 128;

[[nodiscard]] inline std::string PathName(std::string_view parent, std::string_view key) {
  return std::string(parent).append(key).append(1, '\0');
}

/// These two are stored in files.
[[nodiscard]] inline std::uint32_t HashOfPath(std::string_view name) {
  return static_cast<std::uint32_t>(Checksum(name));
}
/// Stands for every path that begins with this one.
[[nodiscard]] inline std::uint32_t HashOfPathsBelow(std::string_view name) {
  return HashOfPath(std::string(name) + '*');
}

}  // namespace orrery
