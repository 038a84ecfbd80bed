#include "proto/types/array_text.h"

#include <algorithm>
#include <utility>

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

bool ReadElement(TextCursor& cursor, std::string& element, const ElementTextVisitor& visit) {
  element.clear();
  cursor.SkipSpaces();
  if (cursor.Accept('"')) {
    const bool closed = ReadQuotedElement(cursor, element);
    cursor.SkipSpaces();
    visit(element);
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
  if (element.empty()) {
    return false;
  }
  const bool is_null = escaped_bytes == 0 && EqualsIgnoringCase(element, "null");
  visit(is_null ? std::nullopt : std::optional<std::string_view>(element));
  return true;
}

bool VisitVectorText(std::string_view text, const ElementTextVisitor& visit) {
  for (TextCursor cursor(TrimSpaces(text)); !cursor.at_end(); cursor.SkipSpaces()) {
    visit(cursor.TakeWhile([](char c) { return !IsSpace(c); }));
  }
  return true;
}

struct ReadArray {
  bool is_well_formed = false;
  std::string bytes;
  /// The first element that is not of its type.
  std::optional<std::string> bad_element;
};

ReadArray ReadElements(std::string_view text, Type type, absl::TimeZone zone) {
  ReadArray array;
  Column value(type.element());
  const auto visit_text = type.array_form == ArrayForm::kVector ? VisitVectorText : VisitArrayText;
  array.is_well_formed = visit_text(text, [&](std::optional<std::string_view> element) {
    if (array.bad_element) {
      return;
    }
    value.Truncate(0);
    if (!element) {
      value.AppendNull();
    } else if (!AppendParsedValue(*element, zone, value)) {
      array.bad_element = *element;
      return;
    }
    AppendElement(value, 0, array.bytes);
  });
  return array;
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

bool VisitArrayText(std::string_view text, const ElementTextVisitor& visit) {
  TextCursor cursor(TrimSpaces(text));
  if (!cursor.Accept('{')) {
    return false;
  }
  std::string element;
  cursor.SkipSpaces();
  for (bool more = cursor.Peek() != '}'; more; more = cursor.Accept(',')) {
    if (!ReadElement(cursor, element, visit)) {
      return false;
    }
  }
  return cursor.Accept('}') && cursor.at_end();
}

std::optional<Column> SplitArrayText(std::string_view text) {
  Column texts(kTextType);
  const auto add = [&](std::optional<std::string_view> element) {
    element ? texts.Append(*element) : texts.AppendNull();
  };
  return VisitArrayText(text, add) ? std::optional(texts) : std::nullopt;
}

std::optional<std::string> ParseArray(std::string_view text, Type type, absl::TimeZone zone) {
  ReadArray array = ReadElements(text, type, zone);
  return array.is_well_formed && !array.bad_element ? std::optional(std::move(array.bytes))
                                                    : std::nullopt;
}

std::string WhyNotArray(std::string_view text, Type type) {
  if (const ReadArray array = ReadElements(text, type, absl::UTCTimeZone()); array.is_well_formed) {
    return array.bad_element ? WhyNotParsed(*array.bad_element, type.element()) : "";
  }
  TextCursor cursor(TrimSpaces(text));
  if (cursor.Accept('{') && (cursor.SkipSpaces(), cursor.Accept('{'))) {
    return "Arrays have one dimension. Use jsonb for more.";
  }
  return cursor.Peek() == '[' && text.find("]=") != text.npos
             ? "Arrays start at 1, and take no bounds."
             : "Write it as {a,b,\"c d\"}.";
}

void VisitElementTexts(std::string_view array, Type type, absl::TimeZone zone,
                       const ElementTextVisitor& visit) {
  Column value(type.element());
  for (std::string text; TakeElements(array, 1, value) == 1; value.Truncate(0), text.clear()) {
    if (value.IsNull(0)) {
      visit(std::nullopt);
    } else if (value.type() == kBooleanType) {
      visit(value.values<std::int64_t>()[0] != 0 ? "t" : "f");
    } else {
      AppendValueText(value, 0, zone, text);
      visit(text);
    }
  }
}

void AppendArrayText(std::string_view array, Type type, absl::TimeZone zone, std::string& text) {
  const bool is_vector = type.array_form == ArrayForm::kVector;
  if (type.array_form == ArrayForm::kFromZero && !array.empty()) {
    text += fmt::format("[0:{}]=", CountElements(array) - 1);
  }
  text += is_vector ? "" : "{";
  std::string_view separator;
  VisitElementTexts(array, type, zone, [&](std::optional<std::string_view> element) {
    text += std::exchange(separator, is_vector ? " " : ",");
    if (element) {
      AppendElementText(*element, text);
    } else {
      text += "NULL";
    }
  });
  text += is_vector ? "" : "}";
}

}  // namespace orrery
