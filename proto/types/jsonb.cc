#include "proto/types/jsonb.h"

#include <algorithm>
#include <array>

#include "proto/types/error.h"
#include "proto/types/json_number.h"
#include "proto/types/json_scanner.h"
#include "proto/types/ordered_bytes.h"

namespace orrery {
namespace {

JsonbTag TakeTag(std::string_view& bytes) { return static_cast<JsonbTag>(TakeBytes(bytes, 1)[0]); }

std::size_t TakeCount(std::string_view& bytes) {
  const Int128 count = TakeOrderedInteger(bytes);
  if (count < 0 || count > bytes.size()) {
    FailMalformedBytes();
  }
  return static_cast<std::size_t>(count);
}

/// Returns the value's depth. `depth` is how many are around it.
std::size_t SkipValue(std::string_view& bytes, std::size_t depth = 0) {
  const JsonbTag tag = TakeTag(bytes);
  switch (tag) {
    case JsonbTag::kString:
      TakeUntil(bytes, '\0');
      return 0;
    case JsonbTag::kNegative:
    case JsonbTag::kZero:
    case JsonbTag::kPositive:
      SkipJsonbNumber(tag, bytes);
      return 0;
    case JsonbTag::kArray:
    case JsonbTag::kObject:
      break;
    default:
      return tag == JsonbTag::kEmptyRoot ? 1 : 0;
  }
  if (depth == kMaxJsonDepth) {
    FailMalformedBytes();
  }
  std::size_t deepest = 0;
  for (std::size_t count = TakeCount(bytes); count > 0; --count) {
    if (tag == JsonbTag::kObject) {
      TakeUntil(bytes, '\0');
    }
    deepest = std::max(deepest, SkipValue(bytes, depth + 1));
  }
  return deepest + 1;
}

/// A few bytes can hold a number of many digits.
constexpr std::size_t kMaxShownMebibytes = 64;

/// The whole value begins at `start` in `text`.
void ShowValue(std::string_view& bytes, std::size_t depth, std::size_t start, std::string& text) {
  const JsonbTag tag = TakeTag(bytes);
  switch (tag) {
    case JsonbTag::kEmptyRoot:
      text += "[]";
      return;
    case JsonbTag::kNull:
      text += "null";
      return;
    case JsonbTag::kFalse:
    case JsonbTag::kTrue:
      text += tag == JsonbTag::kTrue ? "true" : "false";
      return;
    case JsonbTag::kString:
      return AppendJsonString(TakeUntil(bytes, '\0'), text);
    case JsonbTag::kNegative:
    case JsonbTag::kZero:
    case JsonbTag::kPositive:
      if (text.size() - start > kMaxShownMebibytes << 20) {
        Fail(ErrorCode::kBadValue, "The text of a jsonb value is longer than the limit of {} MiB.",
             kMaxShownMebibytes);
      }
      return ShowJsonbNumber(tag, bytes, text);
    default:
      break;
  }
  const bool is_object = tag == JsonbTag::kObject;
  if (depth == kMaxJsonDepth || (!is_object && tag != JsonbTag::kArray)) {
    FailMalformedBytes();
  }
  text += is_object ? '{' : '[';
  for (std::size_t count = TakeCount(bytes); count > 0; --count) {
    if (is_object) {
      AppendJsonString(TakeUntil(bytes, '\0'), text);
      text += ": ";
    }
    ShowValue(bytes, depth + 1, start, text);
    text += count > 1 ? ", " : "";
  }
  text += is_object ? '}' : ']';
}

}  // namespace

std::string_view KindName(JsonKind kind) {
  constexpr std::array kNames = {"null", "string", "number", "boolean", "array", "object"};
  return kNames[static_cast<std::size_t>(kind)];
}

JsonbTag Jsonb::tag() const {
  std::string_view rest = bytes_;
  return TakeTag(rest);
}

JsonKind Jsonb::kind() const {
  const int group = static_cast<unsigned char>(tag()) >> 4;
  return group == 0 ? JsonKind::kArray : static_cast<JsonKind>(std::min(group, 6) - 1);
}

std::string_view Jsonb::AsValue() const {
  static constexpr char kEmptyArray = static_cast<char>(JsonbTag::kEmptyRoot);
  if (tag() == JsonbTag::kArray && size() == 0) {
    return {&kEmptyArray, 1};
  }
  std::string_view rest = bytes_;
  SkipValue(rest);
  return bytes_.substr(0, bytes_.size() - rest.size());
}

std::optional<std::string_view> Jsonb::AsText(std::string& scratch) const {
  if (tag() == JsonbTag::kString) {
    return string();
  }
  scratch.clear();
  AppendText(scratch);
  return tag() == JsonbTag::kNull ? std::nullopt : std::optional<std::string_view>(scratch);
}

std::size_t Jsonb::Depth() const {
  std::string_view rest = bytes_;
  return SkipValue(rest);
}

std::string_view Jsonb::string() const {
  std::string_view rest = bytes_.substr(1);
  return TakeUntil(rest, '\0');
}

std::size_t Jsonb::size() const {
  std::string_view rest = bytes_;
  return TakeTag(rest) == JsonbTag::kEmptyRoot ? 0 : TakeCount(rest);
}

std::optional<Jsonb> Jsonb::Member(std::string_view key) const {
  if (tag() != JsonbTag::kObject) {
    return std::nullopt;
  }
  for (JsonbItems members(*this); members.Next() && members.key().size() <= key.size();) {
    if (members.key() == key) {
      return members.value();
    }
  }
  return std::nullopt;
}

std::optional<Jsonb> Jsonb::Element(std::int64_t index) const {
  if (tag() != JsonbTag::kArray) {
    return std::nullopt;
  }
  index += index < 0 ? static_cast<std::int64_t>(size()) : 0;
  for (JsonbItems elements(*this); index >= 0 && elements.Next(); --index) {
    if (index == 0) {
      return elements.value();
    }
  }
  return std::nullopt;
}

void Jsonb::AppendText(std::string& text) const {
  std::string_view rest = bytes_;
  ShowValue(rest, 0, text.size(), text);
}

JsonbItems::JsonbItems(Jsonb container) : rest_(container.bytes_) {
  const JsonbTag tag = TakeTag(rest_);
  has_keys_ = tag == JsonbTag::kObject;
  remaining_ = has_keys_ || tag == JsonbTag::kArray ? TakeCount(rest_) : 0;
}

bool JsonbItems::Next() {
  if (remaining_ == 0) {
    return false;
  }
  if (has_started_) {
    SkipValue(rest_);
  }
  has_started_ = true;
  --remaining_;
  if (has_keys_) {
    key_ = TakeUntil(rest_, '\0');
  }
  return true;
}

}  // namespace orrery
