#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proto/types/json_scanner.h"
#include "proto/types/jsonb.h"

namespace orrery {

class JsonTextItems;

/// Reads a json value, or part of one, in place. Its calls mean what those of `Jsonb` do, but parts
/// keep their spacing, members their order, and the last of a repeated key is the one found.
class JsonText {
 public:
  using Items = JsonTextItems;

  /// Requires: `text` is valid JSON.
  explicit JsonText(std::string_view text);

  /// Throws: kBadValue for an escape that stands for no character of a text, such as `\u0000`.
  /// What reads keys or strings must call this first.
  void CheckEscapes() const;

  [[nodiscard]] JsonKind kind() const;
  [[nodiscard]] std::string_view AsValue() const { return text_; }
  [[nodiscard]] std::optional<std::string_view> AsText(std::string& scratch) const;
  [[nodiscard]] std::size_t size() const;

  [[nodiscard]] std::optional<JsonText> Member(std::string_view key) const;
  [[nodiscard]] std::optional<JsonText> Element(std::int64_t index) const;

 private:
  std::string_view text_;
};

class JsonTextItems {
 public:
  explicit JsonTextItems(JsonText container);

  bool Next();
  /// Lasts until the next move.
  [[nodiscard]] std::string_view key() const { return key_; }
  [[nodiscard]] JsonText value() const { return JsonText(value_); }

 private:
  JsonScanner scanner_;
  std::string key_;
  std::string_view value_;
};

}  // namespace orrery
