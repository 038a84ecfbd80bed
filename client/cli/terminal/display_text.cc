#include "client/cli/terminal/display_text.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstdint>
#include <cwchar>

namespace orrery::cli {
namespace {

/// Calls `visit(bytes, character)`, with a negative character for a byte that is not UTF-8.
template <typename Visit>
void ForEachCharacter(std::string_view text, Visit visit) {
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t character = 0;
    std::size_t size = std::mbrtowc(&character, text.data(), text.size(), &state);
    if (size > text.size()) {
      character = -1;
    }
    size = character <= 0 ? 1 : size;
    visit(text.substr(0, size), static_cast<std::int32_t>(character));
    text.remove_prefix(size);
  }
}

/// C1 controls, line separators, and the marks that reorder text.
bool IsUnicodeControl(std::int32_t c) {
  return (c >= 0x80 && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

std::string Printable(std::string_view text) {
  if (std::ranges::all_of(text, absl::ascii_isprint)) {
    return std::string(text);
  }
  std::string printable;
  ForEachCharacter(text, [&](std::string_view bytes, std::int32_t c) {
    if (c == '\n' || c == '\r' || c == '\t') {
      printable += c == '\n' ? "\\n" : (c == '\r' ? "\\r" : "\\t");
    } else if (c < ' ' || c == 0x7F) {
      printable += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
    } else if (IsUnicodeControl(c)) {
      printable += fmt::format("\\u{:04x}", c);
    } else {
      printable += bytes;
    }
  });
  return printable;
}

std::size_t DisplayWidth(std::string_view text) {
  if (std::ranges::all_of(text, absl::ascii_isprint)) {
    return text.size();
  }
  std::size_t width = 0;
  ForEachCharacter(text, [&](std::string_view, std::int32_t c) {
    const int cells = wcwidth(c);
    width += cells < 0 ? 1 : cells;
  });
  return width;
}

TerminalSize SizeOfTerminal(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) {
    return {};
  }
  return {size.ws_col, size.ws_row};
}

}  // namespace orrery::cli
