#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proto/types/type.h"

namespace orrery {

/// Months, days and time stay apart, because their lengths vary.
///
/// A column holds it packed into an Int128: its length, at 30 days a month and 24 hours a day, in
/// the high bits and its months and days below. So packed values sort as intervals do, and
/// `IntervalLength` tells whether two are equal in SQL (`1 day` and `24 hours` are).
struct Interval {
  std::int32_t months = 0;
  std::int32_t days = 0;
  std::int64_t micros = 0;

  /// Throws: kBadValue past about 292,000 years.
  [[nodiscard]] static Interval Checked(Int128 months, Int128 days, Int128 micros);
  [[nodiscard]] static Interval Unpack(Int128 packed);
  /// Throws: as `Checked`.
  [[nodiscard]] Int128 Pack() const;

  friend bool operator==(const Interval&, const Interval&) = default;
};

/// In microseconds, at 30 days a month and 24 hours a day.
[[nodiscard]] constexpr std::int64_t IntervalLength(Int128 packed) {
  return static_cast<std::int64_t>(packed >> 64);
}

/// Carries fractions of a month into days and of a day into time, as PostgreSQL does.
/// Throws: kBadValue.
[[nodiscard]] Interval IntervalFromFractions(double months, double days, double micros);

/// Reads `1 year 2 mons`, `1.5 hours ago`, `3 days 04:05:06`, `1-2` and ISO 8601's `P1DT2H`.
/// A bare number counts `bare_unit`, as in `INTERVAL '3' MONTH`.
[[nodiscard]] std::optional<Interval> ParseInterval(std::string_view text,
                                                    std::string_view bare_unit = "second");
/// As PostgreSQL shows it: `1 year 2 mons 3 days 04:05:06`.
void AppendInterval(Interval interval, std::string& text);

}  // namespace orrery
