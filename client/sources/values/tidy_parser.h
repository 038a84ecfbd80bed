#pragma once

#include <fast_float/fast_float.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "client/sources/values/tidy_values.h"
#include "proto/types/decimal.h"
#include "proto/types/time_text.h"
#include "proto/types/uuid.h"

namespace orrery::sources {

template <typename Float>
bool ParseTidyFloat(std::string_view text, char point, double& value) {
  const char* end = text.data() + text.size();
  Float number = 0;
  const auto result = fast_float::from_chars_advanced(
      text.data(), end, number,
      fast_float::parse_options(fast_float::chars_format::general, point));
  value = number;
  // fast_float does not report underflow. From this size on, it may round a whole number.
  constexpr auto kExactLimit = static_cast<Float>(1LL << std::numeric_limits<Float>::digits);
  return result.ec == std::errc{} && result.ptr == end && std::abs(number) < kExactLimit &&
         (std::isnormal(number) || (number == 0 && text.size() <= 4));
}

/// Calls `use.template operator()<T>(parse)`, where `T` is the physical type of `type` and
/// `parse(text, T& value)` reads its tidy spelling or returns false.
///
/// `point` is the decimal mark, or NUL for none. `utc` says that times without an offset are UTC.
template <typename Use>
void WithTidyParser(Type type, char point, bool utc, Use&& use) {
  using Text = std::string_view;
  const auto use_int64 = [&](auto parse) { use.template operator()<std::int64_t>(parse); };
  if (type.is_integer()) {
    const auto max = static_cast<std::int64_t>(RangeOf(type).max);
    use_int64([max](Text text, std::int64_t& value) {
      return ParseTidyInteger(text, value) && value <= max && value >= -max;
    });
  } else if (type.id == TypeId::kNumeric) {
    const auto parse = [point, type](Text text, auto& value) {
      std::int64_t units = 0;
      const bool valid = ParseTidyDecimal(text, point, type.scale, units);
      value = units;
      return valid &&
             (type.precision > kMaxInt64Digits || std::abs(units) < tidy::kPowers[type.precision]);
    };
    if (type.physical() == Physical::kInt64) {
      use_int64(parse);
    } else {
      use.template operator()<Int128>(parse);
    }
  } else if (type.is_float()) {
    use.template operator()<double>([point, type](Text text, double& value) {
      return type.id == TypeId::kReal ? ParseTidyFloat<float>(text, point, value)
                                      : ParseTidyFloat<double>(text, point, value);
    });
  } else if (type.id == TypeId::kDate) {
    use_int64([](Text text, std::int64_t& value) { return ParseTidyDate(text, value); });
  } else if (type.is_timestamp()) {
    const bool is_instant = type.id == TypeId::kTimestampTz;
    const std::int64_t step = tidy::kPowers[type.dropped_digits];
    use_int64([is_instant, utc, step](Text text, std::int64_t& value) {
      const std::optional<std::int64_t> offset = TakeTidyOffset(text);
      if (!(is_instant ? offset || utc : offset.value_or(0) == 0) ||
          !ParseTidyTimestamp(text, value)) {
        return false;
      }
      value -= offset.value_or(0);
      return step == 1 || value % step == 0;
    });
  } else if (type == kBooleanType) {
    use_int64([](Text text, std::int64_t& value) { return ParseTidyBoolean(text, value); });
  } else if (type.id == TypeId::kTime) {
    use_int64([](Text text, std::int64_t& value) {
      const bool is_plain = text.size() == 8 && text[2] == ':' && text[5] == ':';
      value = is_plain ? ParseTimeOfDay(text).value_or(-1) : -1;
      return value >= 0;
    });
  } else if (type == kUuidType) {
    use.template operator()<Int128>([](Text text, Int128& value) {
      const std::optional<Int128> uuid = ParseUuid(text);
      value = uuid.value_or(0);
      return uuid.has_value();
    });
  } else {
    VisitPhysical(type, [&]<typename T>() {
      use.template operator()<T>([](Text /*text*/, T& /*value*/) { return false; });
    });
  }
}

}  // namespace orrery::sources
