#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace orrery::sources {

/// `1 row`, `2 rows`.
[[nodiscard]] inline std::string Counted(std::uint64_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace orrery::sources
