#include "proto/types/array_text.h"

#include <algorithm>

#include "proto/types/array.h"
#include "proto/types/error.h"
#include "proto/types/text_cursor.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

bool IsArraySyntax(char c) { return c == '{' || c == '}' || c == ',' || c == '"' || c == '\\'; }

bool ReadQuotedElement(TextCursor& cursor, std::string& element) {
  while (!cursor.Accept('"')) {
    cursor.Accept('\\');
    if (cursor.at_end()) {
      return false;
    }
    element += cursor.Take(1);
  }
  return true;
}

bool ReadElement(TextCursor& cursor, std::string& element, Column& texts) {
  element.clear();
  cursor.SkipSpaces();
  if (cursor.Accept('"')) {
    const bool closed = ReadQuotedElement(cursor, element);
    cursor.SkipSpaces();
    texts.Append<std::string_view>(element);
    return closed;
  }
  std::size_t escaped_bytes = 0;
  while (element += cursor.TakeWhile([](char c) { return !IsArraySyntax(c); }),
         cursor.Accept('\\')) {
    element += cursor.Take(1);
    escaped_bytes = element.size();
  }
  while (element.size() > escaped_bytes && IsSpace(element.back())) {
    element.pop_back();
  }
  if (escaped_bytes == 0 && EqualsIgnoringCase(element, "null")) {
    texts.AppendNull();
  } else {
    texts.Append<std::string_view>(element);
  }
  return !element.empty();
}

/// Appends the elements, up to the first that is not of their type. Returns how many it took.
std::size_t ParseElements(const Column& texts, absl::TimeZone zone, Column& elements) {
  for (std::size_t row = 0; row < texts.size(); ++row) {
    if (texts.IsNull(row)) {
      elements.AppendNull();
    } else if (!AppendParsedValue(texts.values<std::string_view>()[row], zone, elements)) {
      break;
    }
  }
  return elements.size();
}

void AppendElementText(std::string_view element, std::string& text) {
  if (!element.empty() && !EqualsIgnoringCase(element, "null") &&
      std::ranges::none_of(element, [](char c) { return IsArraySyntax(c) || IsSpace(c); })) {
    text += element;
    return;
  }
  text += '"';
  for (const char c : element) {
    text.append(c == '"' || c == '\\' ? 1 : 0, '\\');
    text += c;
  }
  text += '"';
}

}  // namespace

std::optional<Column> SplitArrayText(std::string_view text) {
  TextCursor cursor(TrimSpaces(text));
  if (!cursor.Accept('{')) {
    return std::nullopt;
  }
  Column texts(kTextType);
  std::string element;
  cursor.SkipSpaces();
  for (bool more = cursor.Peek() != '}'; more; more = cursor.Accept(',')) {
    if (!ReadElement(cursor, element, texts)) {
      return std::nullopt;
    }
  }
  return cursor.Accept('}') && cursor.at_end() ? std::optional(texts) : std::nullopt;
}

std::optional<std::string> ParseArray(std::string_view text, Type type, absl::TimeZone zone) {
  const std::optional<Column> texts = SplitArrayText(text);
  Column elements(type.element());
  if (!texts || ParseElements(*texts, zone, elements) < texts->size()) {
    return std::nullopt;
  }
  std::string array;
  for (std::size_t row = 0; row < elements.size(); ++row) {
    AppendElement(elements, row, array);
  }
  return array;
}

std::string WhyNotArray(std::string_view text, Type type) {
  if (const std::optional<Column> texts = SplitArrayText(text)) {
    Column elements(type.element());
    const std::size_t bad = ParseElements(*texts, absl::UTCTimeZone(), elements);
    return bad < texts->size()
               ? WhyNotParsed(texts->values<std::string_view>()[bad], elements.type())
               : "";
  }
  TextCursor cursor(TrimSpaces(text));
  if (cursor.Accept('{') && (cursor.SkipSpaces(), cursor.Accept('{'))) {
    return "Arrays have one dimension. Use jsonb for more.";
  }
  return cursor.Peek() == '[' && text.find("]=") != text.npos
             ? "Arrays start at 1, and take no bounds."
             : "Write it as {a,b,\"c d\"}.";
}

void AppendArrayText(std::string_view array, Type type, absl::TimeZone zone, std::string& text) {
  Column elements(type.element());
  UnpackElements(array, elements);
  std::string element;
  text += '{';
  for (std::size_t row = 0; row < elements.size(); ++row) {
    text.append(row == 0 ? 0 : 1, ',');
    if (elements.IsNull(row)) {
      text += "NULL";
    } else if (elements.type() == kBooleanType) {
      text += elements.values<std::int64_t>()[row] != 0 ? 't' : 'f';
    } else {
      element.clear();
      AppendValueText(elements, row, zone, element);
      AppendElementText(element, text);
    }
  }
  text += '}';
}

}  // namespace orrery
