#include "proto/types/calendar.h"
#include "proto/types/decimal.h"

#include <array>

#include "proto/types/error.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

// The conversions count years from March, so that a leap day comes last, in eras of 400 years.
constexpr std::int64_t kDaysPerEra = 146'097;
constexpr std::int64_t kDaysFromEraToEpoch = 719'468;

bool IsLeapYear(std::int64_t year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

}  // namespace

std::int64_t DaysFromCivil(CivilDate date) {
  const std::int64_t year = date.year - (date.month <= 2 ? 1 : 0);
  const std::int64_t era = FloorDivide(year, 400);
  const std::int64_t year_of_era = year - era * 400;
  const int day_of_year = (153 * (date.month + (date.month > 2 ? -3 : 9)) + 2) / 5 + date.day - 1;
  return era * kDaysPerEra + year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + day_of_year -
         kDaysFromEraToEpoch;
}

CivilDate CivilFromDays(std::int64_t days) {
  days += kDaysFromEraToEpoch;
  const std::int64_t era = FloorDivide(days, kDaysPerEra);
  const auto day_of_era = static_cast<unsigned>(days - era * kDaysPerEra);
  const unsigned year_of_era =
      (day_of_era - day_of_era / 1460 + day_of_era / 36524 - day_of_era / 146096) / 365;
  const unsigned day_of_year =
      day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
  const unsigned from_march = (5 * day_of_year + 2) / 153;
  const int month = static_cast<int>(from_march < 10 ? from_march + 3 : from_march - 9);
  return {era * 400 + year_of_era + (month <= 2 ? 1 : 0), month,
          static_cast<int>(day_of_year - (153 * from_march + 2) / 5 + 1)};
}

int DaysInMonth(std::int64_t year, int month) {
  static constexpr std::array kDays = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  return month == 2 && IsLeapYear(year) ? 29 : kDays[month - 1];
}

bool IsValidDate(CivilDate date) {
  constexpr std::int64_t kSafeYears = 1'000'000;
  if (date.year < -kSafeYears || date.year > kSafeYears || date.month < 1 || date.month > 12 ||
      date.day < 1 || date.day > DaysInMonth(date.year, date.month)) {
    return false;
  }
  if (date.year > 0 && date.year < 10'000) [[likely]] {
    return true;
  }
  const std::int64_t days = DaysFromCivil(date);
  return days >= kMinDay && days <= kMaxDay;
}

int IsoWeekday(std::int64_t days) { return static_cast<int>(FloorModulo(days + 3, 7)) + 1; }

IsoWeek IsoWeekOf(std::int64_t days) {
  const std::int64_t thursday = days - IsoWeekday(days) + 4;
  const std::int64_t year = CivilFromDays(thursday).year;
  return {year, static_cast<int>((thursday - DaysFromCivil({year, 1, 1})) / 7) + 1};
}

std::string_view MonthName(int month) {
  static constexpr std::array<std::string_view, 12> kNames = {
      "January", "February", "March",     "April",   "May",      "June",
      "July",    "August",   "September", "October", "November", "December"};
  return kNames[month - 1];
}

std::string_view WeekdayName(int iso_weekday) {
  static constexpr std::array<std::string_view, 7> kNames = {
      "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};
  return kNames[iso_weekday - 1];
}

std::int64_t CheckedDate(Int128 days) {
  if (days < kMinDay || days > kMaxDay) {
    Fail(sqlstate::kDatetimeOutOfRange,
         "The date is out of range: dates run from 4714 BC to 294000 AD.");
  }
  return static_cast<std::int64_t>(days);
}

std::int64_t CheckedTimestamp(Int128 micros) {
  if (micros < kMinDay * kMicrosPerDay || micros >= (kMaxDay + 1) * kMicrosPerDay) {
    Fail(sqlstate::kDatetimeOutOfRange,
         "The timestamp is out of range: timestamps run from 4714 BC to 294000 AD.");
  }
  return static_cast<std::int64_t>(micros);
}

std::int64_t DateToTimestamp(std::int64_t days) {
  return IsFiniteTime(days) ? CheckedTimestamp(Int128{days} * kMicrosPerDay) : days;
}

std::int64_t TimestampToDate(std::int64_t micros) {
  return IsFiniteTime(micros) ? FloorDivide(micros, kMicrosPerDay) : micros;
}

std::int64_t RoundSeconds(std::int64_t micros, Type type) {
  if (type.dropped_digits == 0 || !IsFiniteTime(micros)) {
    return micros;
  }
  // PostgreSQL rounds halves away from the year 2000.
  const std::int64_t origin = type.is_timestamp() ? DaysFromCivil({2000, 1, 1}) * kMicrosPerDay : 0;
  const Int128 step = kPowersOfTen[type.dropped_digits];
  return static_cast<std::int64_t>(origin + DivideRounded(Int128{micros} - origin, step) * step);
}

}  // namespace orrery
