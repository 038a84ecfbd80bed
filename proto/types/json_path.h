#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/types/json_text.h"
#include "proto/types/jsonb.h"

namespace orrery {

/// One step into a JSON value: by `key` from an object, and by `index` from an array. `-> 'a'` has
/// only a key and `-> 0` only an index. A step of `#>` or a subscript has both if it is a number.
struct JsonStep {
  std::optional<std::string> key;
  /// From 0, or back from -1. Without a key, it also takes a jsonb scalar for an array of itself.
  std::optional<std::int64_t> index;

  /// A step of `#>`.
  [[nodiscard]] static JsonStep Written(std::string_view text);

  friend bool operator==(const JsonStep&, const JsonStep&) = default;
};
using JsonPath = std::vector<JsonStep>;

/// The index that an item of a path stands for in an array, if it is an integer.
[[nodiscard]] std::optional<std::int64_t> ParseJsonIndex(std::string_view text);

/// Nothing if the path leads nowhere.
[[nodiscard]] std::optional<Jsonb> Follow(Jsonb value, std::span<const JsonStep> path);
[[nodiscard]] std::optional<JsonText> Follow(JsonText value, std::span<const JsonStep> path);

}  // namespace orrery
