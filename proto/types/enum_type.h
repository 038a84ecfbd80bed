#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/types/type.h"

namespace orrery {

/// One state of an enum's labels. It never changes.
///
/// A value is held as its rank, a space and its label: `1$P PG-13`. So it sorts in the declared
/// order, is shown without its type, and is coded as text is. A rank is a fraction with printable
/// digits, so there is room for a new label between any two and adding one rewrites nothing.
class EnumType {
 public:
  /// The type with these values, which ascend. Equal calls share one definition.
  [[nodiscard]] static Type Make(std::uint64_t id, std::string name,
                                 std::vector<std::string> values);
  [[nodiscard]] static std::vector<std::string> ValuesFor(std::span<const std::string> labels);
  /// Empty for no neighbour on that side.
  [[nodiscard]] static std::string ValueBetween(std::string_view below, std::string_view above,
                                                std::string_view label);
  [[nodiscard]] static std::string_view LabelOf(std::string_view value) {
    return value.substr(value.find(' ') + 1);
  }

  EnumType(std::uint64_t id, std::string name, std::vector<std::string> values);
  EnumType(const EnumType&) = delete;
  EnumType& operator=(const EnumType&) = delete;

  [[nodiscard]] std::uint64_t id() const { return id_; }
  /// As SQL spells it.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<std::string>& values() const { return values_; }
  /// The value that has this label.
  [[nodiscard]] std::optional<std::string_view> Find(std::string_view label) const;
  /// For a message.
  [[nodiscard]] std::string SomeLabels() const;

 private:
  std::uint64_t id_;
  std::string name_;
  std::vector<std::string> values_;
  std::map<std::string_view, std::string_view> by_label_;
};

}  // namespace orrery
