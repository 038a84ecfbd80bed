#include "proto/types/copy_text.h"

#include <algorithm>
#include <cstddef>

#include "proto/types/bytea.h"

namespace orrery {
namespace {

constexpr std::string_view kEscaped = "\\\b\f\n\r\t\v";
constexpr std::string_view kCopyEscapeLetters = "\\bfnrtv";

/// Takes up to `most` digits, of which there is at least one.
char TakeEscapedByte(std::string_view& rest, int base, int most) {
  int byte = 0;
  for (; most > 0 && !rest.empty() && HexDigit(rest[0]) >= 0 && HexDigit(rest[0]) < base; --most) {
    byte = byte * base + HexDigit(rest[0]);
    rest.remove_prefix(1);
  }
  return static_cast<char>(byte);
}

/// Takes what follows a backslash.
char TakeEscape(std::string_view& rest) {
  const char first = rest[0];
  if (first >= '0' && first <= '7') {
    return TakeEscapedByte(rest, 8, 3);
  }
  rest.remove_prefix(1);
  if (first == 'x' && !rest.empty() && HexDigit(rest[0]) >= 0) {
    return TakeEscapedByte(rest, 16, 2);
  }
  const std::size_t letter = kCopyEscapeLetters.find(first);
  return letter == kCopyEscapeLetters.npos ? first : kEscaped[letter];
}

}  // namespace

void AppendEscaped(std::string_view value, std::string& rows, char delimiter) {
  const auto needs_escape = [&](char c) {
    return (c >= '\b' && c <= '\r') || c == '\\' || c == delimiter;
  };
  while (true) {
    const std::size_t plain = std::ranges::find_if(value, needs_escape) - value.begin();
    rows += value.substr(0, plain);
    if (plain == value.size()) {
      return;
    }
    const std::size_t letter = kEscaped.find(value[plain]);
    rows += '\\';
    rows += letter == kEscaped.npos ? delimiter : kCopyEscapeLetters[letter];
    value.remove_prefix(plain + 1);
  }
}

std::string_view Unescaped(std::string_view field, std::string& scratch) {
  if (field.find('\\') == field.npos) {
    return field;
  }
  scratch.clear();
  while (!field.empty()) {
    const std::size_t plain = std::min(field.find('\\'), field.size());
    scratch += field.substr(0, plain);
    field.remove_prefix(std::min(plain + 1, field.size()));
    if (!field.empty()) {
      scratch += TakeEscape(field);
    }
  }
  return scratch;
}

}  // namespace orrery
