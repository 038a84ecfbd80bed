#include "proto/types/json_scanner.h"

#include <fmt/core.h>

#include <algorithm>

#include "proto/types/bytea.h"
#include "proto/types/error.h"
#include "proto/types/text_cursor.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

using Token = JsonScanner::Token;

constexpr std::string_view kEscapeLetters = "\"\\bfnrt/";
constexpr std::string_view kEscapedCharacters = "\"\\\b\f\n\r\t/";

bool NeedsJsonEscape(char c) {
  return c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ';
}

/// The number in the first four characters. Negative unless they are hexadecimal digits.
int CodeUnit(std::string_view text) {
  int unit = text.size() < 4 ? -1 : 0;
  for (std::size_t i = 0; i < 4 && unit >= 0; ++i) {
    unit = HexDigit(text[i]) < 0 ? -1 : unit * 16 + HexDigit(text[i]);
  }
  return unit;
}

}  // namespace

void CheckJsonDepth(std::size_t depth) {
  if (depth > kMaxJsonDepth) {
    Fail(ErrorCode::kBadValue, "A JSON value is nested deeper than the limit of {}.",
         kMaxJsonDepth);
  }
}

Token JsonScanner::Fault(std::string_view cause) {
  if (fault_.empty()) {
    fault_ = start_ == text_.size() ? "It ends too soon."
                                    : fmt::format("At byte {}, {}.", start_ + 1, cause);
  }
  return Token::kFault;
}

bool JsonScanner::Accept(char c) {
  const bool found = Peek() == c;
  next_ += found ? 1 : 0;
  return found;
}

bool JsonScanner::AcceptDigits() {
  const std::size_t first = next_;
  while (IsDigit(Peek())) {
    ++next_;
  }
  return next_ > first;
}

void JsonScanner::StartToken() {
  while (Peek() == ' ' || Peek() == '\n' || Peek() == '\t' || Peek() == '\r') {
    ++next_;
  }
  start_ = next_;
}

Token JsonScanner::Next() {
  if (!fault_.empty()) {
    return Token::kFault;
  }
  StartToken();
  if (expected_ == Expected::kColon) {
    return Accept(':') ? ReadValue() : Fault("a colon must follow the key");
  }
  if (expected_ == Expected::kValue) {
    return ReadValue();
  }
  if (open_.empty()) {
    return next_ == text_.size() ? Token::kEnd : Fault("text follows the value");
  }
  const bool in_object = open_.back() == '}';
  if (Accept(open_.back())) {
    open_.pop_back();
    expected_ = Expected::kSeparator;
    return in_object ? Token::kEndObject : Token::kEndArray;
  }
  if (expected_ == Expected::kSeparator && !Accept(',')) {
    return Fault(in_object ? "a comma or } is missing" : "a comma or ] is missing");
  }
  if (!in_object) {
    return ReadValue();
  }
  StartToken();
  expected_ = Expected::kColon;
  return Accept('"') ? ReadString(Token::kKey) : Fault("a key in double quotes is missing");
}

Token JsonScanner::ReadValue() {
  StartToken();
  expected_ = Expected::kSeparator;
  const char first = Peek();
  if (Accept('"')) {
    return ReadString(Token::kString);
  }
  if (first == '-' || IsDigit(first)) {
    return ReadNumber();
  }
  if (Accept('[') || Accept('{')) {
    if (open_.size() == kMaxJsonDepth) {
      return Fault(fmt::format("it is nested deeper than the limit of {}", kMaxJsonDepth));
    }
    open_ += first == '[' ? ']' : '}';
    expected_ = Expected::kFirst;
    return first == '[' ? Token::kBeginArray : Token::kBeginObject;
  }
  while (IsLetter(Peek())) {
    ++next_;
  }
  if (written() == "true" || written() == "false") {
    return first == 't' ? Token::kTrue : Token::kFalse;
  }
  return written() == "null" ? Token::kNull : Fault("no JSON value begins");
}

Token JsonScanner::ReadString(Token token) {
  has_escapes_ = false;
  while (true) {
    next_ = std::find_if(text_.begin() + next_, text_.end(), NeedsJsonEscape) - text_.begin();
    if (Accept('"')) {
      return token;
    }
    if (!Accept('\\')) {
      return Fault(next_ == text_.size() ? "a string is not closed"
                                         : "a string has a control character that is not escaped");
    }
    has_escapes_ = true;
    if (Peek() == 'u' ? CodeUnit(text_.substr(next_ + 1)) < 0
                      : kEscapeLetters.find(Peek()) == kEscapeLetters.npos) {
      return Fault("a string has an unknown escape");
    }
    ++next_;
  }
}

Token JsonScanner::ReadNumber() {
  Accept('-');
  bool is_whole = (Accept('0') || AcceptDigits()) && (!Accept('.') || AcceptDigits());
  if (is_whole && (Accept('e') || Accept('E'))) {
    next_ += Peek() == '+' || Peek() == '-' ? 1 : 0;
    is_whole = AcceptDigits();
  }
  return is_whole && !IsDigit(Peek()) ? Token::kNumber : Fault("a number is malformed");
}

std::string_view JsonScanner::FinishValue() {
  const std::size_t first = start_;
  if (expected_ == Expected::kFirst) {
    for (const std::size_t inside = depth(); depth() >= inside && Next() != Token::kFault;) {
    }
  }
  return text_.substr(first, next_ - first);
}

std::string_view JsonScanner::Characters() {
  const std::string_view inside = text_.substr(start_ + 1, next_ - start_ - 2);
  if (!has_escapes_) {
    return inside;
  }
  characters_.clear();
  TextCursor cursor(inside);
  while (characters_ += cursor.TakeWhile([](char c) { return c != '\\'; }), cursor.Accept('\\')) {
    if (!cursor.Accept('u')) {
      characters_ += kEscapedCharacters[kEscapeLetters.find(cursor.Take(1))];
      continue;
    }
    int code = CodeUnit(cursor.Take(4));
    if (code >> 10 == 0xD800 >> 10 && cursor.rest().starts_with("\\u") &&
        CodeUnit(cursor.rest().substr(2)) >> 10 == 0xDC00 >> 10) {
      code = 0x10000 + ((code & 0x3FF) << 10) + (CodeUnit(cursor.Take(6).substr(2)) & 0x3FF);
    }
    if (code == 0 || code >> 11 == 0xD800 >> 11) {
      Fault(code == 0 ? "a string has \\u0000, which only the type json can hold"
                      : "a string has half of a surrogate pair");
      return {};
    }
    AppendCodePoint(code, characters_);
  }
  return characters_;
}

std::string WhyNotJson(std::string_view text) {
  JsonScanner scanner(text);
  while (scanner.Next() < Token::kEnd) {
  }
  return scanner.fault();
}

void AppendJsonString(std::string_view characters, std::string& text) {
  text += '"';
  TextCursor cursor(characters);
  while (text += cursor.TakeWhile([](char c) { return !NeedsJsonEscape(c); }), !cursor.at_end()) {
    const std::string_view character = cursor.Take(1);
    if (const std::size_t known = kEscapedCharacters.find(character); known != character.npos) {
      text += '\\';
      text += kEscapeLetters[known];
    } else {
      text += "\\u00";
      AppendHex(character, text);
    }
  }
  text += '"';
}

}  // namespace orrery
