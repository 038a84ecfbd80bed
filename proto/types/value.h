#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

#include "proto/types/type.h"

namespace orrery {

/// One typed value that owns its text. For constants, parameters and statistics, not for loops.
class Value {
 public:
  /// A NULL of type text.
  Value() = default;

  static Value Null(Type type) { return {type, std::monostate{}}; }
  /// Requires: `T` is the physical type of `type`.
  template <typename T>
  static Value Of(Type type, T physical) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return {type, std::string(physical)};
    } else {
      return {type, Data(std::in_place_type<T>, physical)};
    }
  }
  static Value Boolean(bool value) { return Of<std::int64_t>(kBooleanType, value ? 1 : 0); }
  static Value BigInt(std::int64_t value) { return Of(kBigIntType, value); }
  static Value Double(double value) { return Of(kDoubleType, value); }
  static Value Text(std::string_view value) { return Of(kTextType, value); }

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] bool is_null() const { return std::holds_alternative<std::monostate>(data_); }

  /// Requires: not NULL, and `T` is the physical type. Text lives as long as this value.
  template <typename T>
  [[nodiscard]] T As() const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return std::get<std::string>(data_);
    } else {
      return std::get<T>(data_);
    }
  }

  /// Same type and same value. Here NULL equals NULL, and NaN equals NaN.
  friend bool operator==(const Value& left, const Value& right);

 private:
  using Data = std::variant<std::monostate, std::int64_t, Int128, double, std::string>;

  Value(Type type, Data data) : type_(type), data_(std::move(data)) {}

  Type type_;
  Data data_;
};

/// SQL's order, with NULL last. Requires: the same physical type and scale.
int Compare(const Value& left, const Value& right);

}  // namespace orrery
