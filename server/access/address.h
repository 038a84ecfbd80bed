#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace orrery {

/// Where to listen: `HOST:PORT`, `[IPV6]:PORT` or `unix:PATH`.
struct Address {
  /// Throws: kInvalidArgument.
  static Address Parse(std::string_view text);

  /// Empty for a Unix socket. It has no brackets.
  std::string host;
  std::uint16_t port = 0;
  std::string unix_path;

  /// True if no other machine can reach it.
  [[nodiscard]] bool is_local() const;
  [[nodiscard]] std::string ToString() const;
};

}  // namespace orrery
