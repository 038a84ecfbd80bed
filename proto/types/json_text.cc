#include "proto/types/json_text.h"

#include "proto/types/error.h"
#include "proto/types/text_cursor.h"

namespace orrery {

JsonText::JsonText(std::string_view text) : text_(TrimSpaces(text)) {}

void JsonText::CheckEscapes() const {
  using enum JsonScanner::Token;
  if (text_.find("\\u") == text_.npos) {
    return;
  }
  JsonScanner scanner(text_);
  for (JsonScanner::Token token = scanner.Next(); token < kEnd; token = scanner.Next()) {
    if (token == kString || token == kKey) {
      scanner.Characters();
    }
  }
  if (!scanner.fault().empty()) {
    Fail(ErrorCode::kBadValue, "A json value cannot be taken apart. {}", scanner.fault());
  }
}

JsonKind JsonText::kind() const {
  switch (TextCursor(text_).Peek()) {
    case 'n':
      return JsonKind::kNull;
    case '"':
      return JsonKind::kString;
    case 't':
    case 'f':
      return JsonKind::kBoolean;
    case '[':
      return JsonKind::kArray;
    case '{':
      return JsonKind::kObject;
    default:
      return JsonKind::kNumber;
  }
}

std::optional<std::string_view> JsonText::AsText(std::string& scratch) const {
  if (kind() != JsonKind::kString) {
    return kind() == JsonKind::kNull ? std::nullopt : std::optional(text_);
  }
  JsonScanner scanner(text_);
  return scanner.Next() == JsonScanner::Token::kString ? scratch.assign(scanner.Characters())
                                                       : text_;
}

std::size_t JsonText::size() const {
  std::size_t count = 0;
  for (JsonTextItems items(*this); items.Next();) {
    ++count;
  }
  return count;
}

std::optional<JsonText> JsonText::Member(std::string_view key) const {
  std::optional<JsonText> found;
  for (JsonTextItems members(*this); kind() == JsonKind::kObject && members.Next();) {
    if (members.key() == key) {
      found = members.value();
    }
  }
  return found;
}

std::optional<JsonText> JsonText::Element(std::int64_t index) const {
  if (kind() != JsonKind::kArray) {
    return std::nullopt;
  }
  index += index < 0 ? static_cast<std::int64_t>(size()) : 0;
  for (JsonTextItems elements(*this); index >= 0 && elements.Next(); --index) {
    if (index == 0) {
      return elements.value();
    }
  }
  return std::nullopt;
}

JsonTextItems::JsonTextItems(JsonText container) : scanner_(container.AsValue()) {
  scanner_.Next();
}

bool JsonTextItems::Next() {
  using enum JsonScanner::Token;
  JsonScanner::Token token = scanner_.Next();
  if (token == kKey) {
    key_ = scanner_.Characters();
    token = scanner_.Next();
  }
  if (token == kEndArray || token == kEndObject || token >= kEnd) {
    return false;
  }
  value_ = scanner_.FinishValue();
  return true;
}

}  // namespace orrery
