#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace orrery::cli {

/// Writes what a terminal would obey or hide as an escape: `\n`, `\x1b`, `\u202e`.
[[nodiscard]] std::string Printable(std::string_view text);

/// The terminal cells that printable text takes.
[[nodiscard]] std::size_t DisplayWidth(std::string_view text);

struct TerminalSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};

/// The default if `descriptor` is not a terminal.
[[nodiscard]] TerminalSize SizeOfTerminal(int descriptor);

}  // namespace orrery::cli
