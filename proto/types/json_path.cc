#include "proto/types/json_path.h"

#include <utility>

#include "proto/types/text_cursor.h"

namespace orrery {

JsonStep JsonStep::Written(std::string_view text) {
  return {std::string(text), ParseJsonIndex(text)};
}

std::optional<std::int64_t> ParseJsonIndex(std::string_view text) {
  TextCursor cursor(text);
  cursor.SkipSpaces();
  const bool negative = cursor.AcceptSign();
  const std::size_t zeros = cursor.TakeWhile([](char c) { return c == '0'; }).size();
  std::int64_t index = 0;
  const std::size_t digits = zeros + cursor.ReadDigits(index, 12);
  index = negative ? -index : index;
  return digits > 0 && cursor.at_end() && std::in_range<std::int32_t>(index) ? std::optional(index)
                                                                             : std::nullopt;
}

std::optional<Jsonb> Follow(Jsonb value, std::span<const JsonStep> path) {
  for (const JsonStep& step : path) {
    std::optional<Jsonb> next;
    if (value.tag() == JsonbTag::kObject) {
      next = step.key ? value.Member(*step.key) : std::nullopt;
    } else if (value.kind() == JsonKind::kArray) {
      next = step.index ? value.Element(*step.index) : std::nullopt;
    } else if (!step.key && (step.index == 0 || step.index == -1)) {
      next = value;
    }
    if (!next) {
      return std::nullopt;
    }
    value = *next;
  }
  return value;
}

std::optional<JsonText> Follow(JsonText value, std::span<const JsonStep> path) {
  if (path.empty()) {
    return value;
  }
  const JsonStep& step = path.front();
  if (value.kind() != JsonKind::kObject) {
    const std::optional<JsonText> element = step.index ? value.Element(*step.index) : std::nullopt;
    return element ? Follow(*element, path.subspan(1)) : std::nullopt;
  }
  // Of a repeated key, the last that has the rest of the path counts.
  std::optional<JsonText> found;
  for (JsonTextItems members(value); members.Next();) {
    if (step.key == members.key()) {
      const std::optional<JsonText> inner = Follow(members.value(), path.subspan(1));
      found = inner ? inner : found;
    }
  }
  return found;
}

}  // namespace orrery
