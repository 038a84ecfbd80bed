#include "client/sources/database/copy_text.h"

#include <cstddef>

namespace orrery::sources {
namespace {

// COPY TO writes no other escapes, and never octal or hexadecimal ones.
constexpr std::string_view kEscaped = "\\\b\f\n\r\t\v";
constexpr std::string_view kEscapeLetters = "\\bfnrtv";

}  // namespace

void AppendEscaped(std::string_view value, std::string& rows) {
  for (const char character : value) {
    const std::size_t escape =
        character > '\r' && character != '\\' ? kEscaped.npos : kEscaped.find(character);
    if (escape == kEscaped.npos) {
      rows += character;
    } else {
      rows += '\\';
      rows += kEscapeLetters[escape];
    }
  }
}

std::string_view Unescaped(std::string_view field, std::string& scratch) {
  if (field.find('\\') == field.npos) {
    return field;
  }
  scratch.clear();
  for (std::size_t i = 0; i < field.size(); ++i) {
    if (field[i] == '\\' && i + 1 < field.size()) {
      const std::size_t escape = kEscapeLetters.find(field[++i]);
      scratch += escape == kEscapeLetters.npos ? field[i] : kEscaped[escape];
    } else {
      scratch += field[i];
    }
  }
  return scratch;
}

}  // namespace orrery::sources
