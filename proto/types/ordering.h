#pragma once

#include <cmath>
#include <limits>
#include <string_view>

namespace orrery {

/// SQL's order of two values that are not NULL: negative, zero or positive.
template <typename T>
int Compare(const T& left, const T& right) {
  return static_cast<int>(left > right) - static_cast<int>(left < right);
}

/// As in PostgreSQL, NaN equals NaN and is above every number.
inline int Compare(double left, double right) {
  if (std::isnan(left) || std::isnan(right)) [[unlikely]] {
    return static_cast<int>(std::isnan(left)) - static_cast<int>(std::isnan(right));
  }
  return static_cast<int>(left > right) - static_cast<int>(left < right);
}

/// Text sorts by bytes.
inline int Compare(std::string_view left, std::string_view right) { return left.compare(right); }

/// Gives doubles that compare equal the same bits, for hashing.
inline double Canonical(double value) {
  return std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value + 0.0;
}

}  // namespace orrery
