#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace orrery {

/// From the shortest to the longest.
enum class TimeUnit {
  kMicrosecond,
  kMillisecond,
  kSecond,
  kMinute,
  kHour,
  kDay,
  kWeek,
  kMonth,
  kQuarter,
  kYear,
  kDecade,
  kCentury,
  kMillennium,
};

/// By any of PostgreSQL's spellings, in any case: `hour`, `hours`, `hr`, `h`.
[[nodiscard]] std::optional<TimeUnit> FindTimeUnit(std::string_view name);

/// Requires: a week or less.
[[nodiscard]] std::int64_t MicrosIn(TimeUnit unit);
/// Requires: a month or more.
[[nodiscard]] int MonthsIn(TimeUnit unit);

}  // namespace orrery
