#include "proto/types/bytea.h"

#include "proto/types/text_cursor.h"

namespace orrery {

void AppendHex(std::string_view bytes, std::string& text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const char byte : bytes) {
    text += kDigits[byte >> 4 & 15];
    text += kDigits[byte & 15];
  }
}

std::optional<std::string> ParseHex(std::string_view text) {
  std::string bytes;
  TextCursor cursor(text);
  for (cursor.SkipSpaces(); !cursor.at_end(); cursor.SkipSpaces()) {
    const int high = HexDigit(cursor.Peek());
    const int low = HexDigit(cursor.Peek(1));
    if (high < 0 || low < 0) {
      return std::nullopt;
    }
    bytes += static_cast<char>(high * 16 + low);
    cursor.Take(2);
  }
  return bytes;
}

std::optional<std::string> ParseOctalEscapes(std::string_view text) {
  std::string bytes;
  TextCursor cursor(text);
  while (bytes += cursor.TakeWhile([](char c) { return c != '\\'; }), cursor.Accept('\\')) {
    if (cursor.Accept('\\')) {
      bytes += '\\';
      continue;
    }
    const std::string_view digits = cursor.TakeWhile([](char c) { return c >= '0' && c < '8'; }, 3);
    if (digits.size() < 3 || digits[0] > '3') {
      return std::nullopt;
    }
    bytes += static_cast<char>((digits[0] - '0') * 64 + (digits[1] - '0') * 8 + (digits[2] - '0'));
  }
  return bytes;
}

std::optional<std::string> ParseBytea(std::string_view text) {
  return text.starts_with("\\x") ? ParseHex(text.substr(2)) : ParseOctalEscapes(text);
}

}  // namespace orrery
