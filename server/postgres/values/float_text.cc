#include "server/postgres/values/float_text.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>

#include "proto/types/text_cursor.h"

namespace orrery::postgres {
namespace {

/// Whether it takes exactly one bit more than `Float` has. Requires: a whole number, as `1.5e+20`.
template <typename Float>
bool LiesHalfway(std::string_view scientific) {
  const std::size_t mark = scientific.find('e');
  int power = 0;
  std::from_chars(scientific.data() + mark + 2, scientific.data() + scientific.size(), power);
  std::uint64_t digits = 0;
  for (const char c : scientific.substr(0, mark)) {
    if (IsDigit(c)) {
      power -= digits == 0 ? 0 : 1;
      digits = digits * 10 + (c - '0');
    }
  }
  constexpr int kBits = std::numeric_limits<Float>::digits;
  std::uint64_t odd_part = digits >> std::countr_zero(digits);
  for (; power > 0 && odd_part >> (kBits + 1) == 0; --power) {
    odd_part *= 5;
  }
  return power == 0 && odd_part >> kBits == 1;
}

template <typename Float>
void Respell(Float value, std::size_t start, std::string& text) {
  // Below this, what lies halfway has more digits than any float needs.
  constexpr auto kLeast =
      static_cast<Float>(std::uint64_t{1} << std::numeric_limits<Float>::digits);
  if (std::abs(value) < kLeast || !std::isfinite(value) ||
      !LiesHalfway<Float>(std::string_view(text).substr(start))) {
    return;
  }
  std::array<char, 40> room{};
  for (int decimals = 0;; ++decimals) {
    const std::string_view longer(
        room.data(),
        std::to_chars(room.begin(), room.end(), value, std::chars_format::scientific, decimals)
            .ptr);
    Float read = 0;
    std::from_chars(longer.data(), longer.data() + longer.size(), read);
    if (read == value && !LiesHalfway<Float>(longer)) {
      text.replace(start, text.npos, longer);
      return;
    }
  }
}

}  // namespace

void AvoidHalfwayText(double value, Type type, std::size_t start, std::string& text) {
  type.id == TypeId::kReal ? Respell(static_cast<float>(value), start, text)
                           : Respell(value, start, text);
}

}  // namespace orrery::postgres
