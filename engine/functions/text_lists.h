#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/expression/operand.h"
#include "proto/types/array.h"

namespace orrery {

using TextList = std::span<const std::optional<std::string_view>>;

/// Reads an argument of type text[] by row. A constant is unpacked once.
class TextLists {
 public:
  explicit TextLists(const Operand& arrays)
      : flat_(Flatten(arrays.column)), constant_(arrays.constant) {
    const auto texts = flat_.elements.values<std::string_view>();
    items_.reserve(texts.size());
    for (std::size_t item = 0; item < texts.size(); ++item) {
      items_.push_back(flat_.elements.IsNull(item) ? std::nullopt : std::optional(texts[item]));
    }
  }

  /// Empty for NULL.
  [[nodiscard]] TextList operator[](std::size_t row) const {
    const std::size_t array = constant_ ? 0 : row;
    return {items_.begin() + flat_.starts[array], items_.begin() + flat_.starts[array + 1]};
  }

 private:
  FlatArrays flat_;
  bool constant_;
  std::vector<std::optional<std::string_view>> items_;
};

}  // namespace orrery
