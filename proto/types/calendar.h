#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proto/types/type.h"

// The proleptic Gregorian calendar. Year 0 is 1 BC. A "local" time is microseconds since
// 1970-01-01 00:00 on a wall clock; an "instant" is the same in UTC.

namespace orrery {

inline constexpr std::int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr std::int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
/// The finite dates and timestamps: 4714-11-24 BC, as in PostgreSQL, to 294000-12-31.
inline constexpr std::int64_t kMinDay = -2'440'588;
inline constexpr std::int64_t kMaxDay = 106'662'132;

[[nodiscard]] constexpr bool IsFiniteTime(std::int64_t time) {
  return time != kTimeInfinity && time != kTimeMinusInfinity;
}

/// Rounds down. Requires: `divisor > 0`.
template <typename T>
[[nodiscard]] constexpr T FloorDivide(T value, std::type_identity_t<T> divisor) {
  return value / divisor - static_cast<T>(value % divisor < 0);
}
template <typename T>
[[nodiscard]] constexpr T FloorModulo(T value, std::type_identity_t<T> divisor) {
  const T remainder = value % divisor;
  return remainder < 0 ? remainder + divisor : remainder;
}

struct CivilDate {
  std::int64_t year = 1970;
  int month = 1;
  int day = 1;
};

[[nodiscard]] std::int64_t DaysFromCivil(CivilDate date);
[[nodiscard]] CivilDate CivilFromDays(std::int64_t days);
[[nodiscard]] int DaysInMonth(std::int64_t year, int month);
/// Whether the day exists and lies in the supported range.
[[nodiscard]] bool IsValidDate(CivilDate date);
/// Monday is 1 and Sunday is 7.
[[nodiscard]] int IsoWeekday(std::int64_t days);

struct IsoWeek {
  std::int64_t year;
  int week;
};
[[nodiscard]] IsoWeek IsoWeekOf(std::int64_t days);

/// In English, capitalised. Requires: 1 to 12, and 1 (Monday) to 7.
[[nodiscard]] std::string_view MonthName(int month);
[[nodiscard]] std::string_view WeekdayName(int iso_weekday);

/// These return their argument. Throws: kBadValue outside the finite range.
std::int64_t CheckedDate(Int128 days);
std::int64_t CheckedTimestamp(Int128 micros);

/// These keep infinities.
[[nodiscard]] std::int64_t DateToTimestamp(std::int64_t days);
[[nodiscard]] std::int64_t TimestampToDate(std::int64_t micros);
[[nodiscard]] std::int64_t InstantToLocal(std::int64_t instant, absl::TimeZone zone);
/// As in PostgreSQL, a skipped or repeated time is read as the later of its two instants.
[[nodiscard]] std::int64_t LocalToInstant(std::int64_t local, absl::TimeZone zone);

/// A zone as SQL text names it, in a timestamp or an argument: a common abbreviation such as `PST`
/// or `CET`, which is a fixed offset, an IANA name in any case, or an offset. As in PostgreSQL,
/// `+02:00` and `UTC+2` follow POSIX and lie west of Greenwich.
[[nodiscard]] std::optional<absl::TimeZone> FindTimeZone(std::string_view name);
/// The same. Throws: kInvalidArgument, naming it.
[[nodiscard]] absl::TimeZone TimeZoneArgument(std::string_view name);
/// A request's zone. As in PostgreSQL's setting, `CET` is the IANA zone, with its summer time, and
/// a plain number is hours east of Greenwich. Throws: kInvalidArgument, naming it.
[[nodiscard]] absl::TimeZone TimeZoneNamed(std::string_view name);

/// Keeps the digits of a second that `type`, a timestamp or time, has.
[[nodiscard]] std::int64_t RoundSeconds(std::int64_t micros, Type type);

}  // namespace orrery
