#include "proto/types/time_text.h"

#include <charconv>
#include <cstdlib>

#include "proto/types/calendar.h"
#include "proto/types/text_cursor.h"

namespace orrery {
namespace {

struct WrittenTime {
  std::int64_t days = 0;  ///< May be infinite.
  std::int64_t micros_of_day = 0;
  std::optional<std::int64_t> micros_east;
  std::optional<absl::TimeZone> zone;

  [[nodiscard]] std::int64_t local() const {
    return IsFiniteTime(days) ? days * kMicrosPerDay + micros_of_day : days;
  }
};

bool ReadMonthName(TextCursor& cursor, std::int64_t& month) {
  for (month = 1; month <= 12; ++month) {
    const std::string_view name = MonthName(static_cast<int>(month));
    if (cursor.AcceptWord(name) || cursor.AcceptWord(name.substr(0, 3))) {
      return true;
    }
  }
  return false;
}

void SkipDateSeparators(TextCursor& cursor) {
  cursor.TakeWhile([](char c) { return c == ' ' || c == '-' || c == '/' || c == ',' || c == '.'; },
                   2);
}

bool ReadDate(TextCursor& cursor, CivilDate& date) {
  std::int64_t first = 0;
  std::int64_t month = 0;
  std::int64_t day = 0;
  const std::size_t first_digits = cursor.ReadDigits(first, 8);
  bool complete = true;
  if (first_digits == 8) {
    date.year = first / 10'000;
    month = first / 100 % 100;
    day = first % 100;
  } else if (first_digits >= 3) {
    date.year = first;
    SkipDateSeparators(cursor);
    complete = cursor.ReadDigits(month, 2) > 0 || ReadMonthName(cursor, month);
    complete = complete && !IsDigit(cursor.Peek());
    SkipDateSeparators(cursor);
    complete = complete && cursor.ReadDigits(day, 2) > 0;
  } else {
    day = first;
    if (first_digits > 0) {
      SkipDateSeparators(cursor);
    }
    complete = ReadMonthName(cursor, month);
    SkipDateSeparators(cursor);
    if (first_digits == 0) {
      cursor.ReadDigits(day, 2);
      complete = complete && !IsDigit(cursor.Peek());
      SkipDateSeparators(cursor);
    }
    complete = complete && cursor.ReadDigits(date.year, 6) >= 3;
  }
  date.month = static_cast<int>(month);
  date.day = static_cast<int>(day);
  return complete && date.year > 0 && !IsDigit(cursor.Peek());
}

/// The digits after a second's point, in microseconds. Halves round to even.
std::int64_t ReadFraction(TextCursor& cursor) {
  std::int64_t micros = 0;
  for (std::size_t digits = cursor.ReadDigits(micros, 6); digits < 6; ++digits) {
    micros *= 10;
  }
  const std::string_view excess = cursor.TakeWhile(IsDigit);
  if (excess.empty() || excess.front() < '5') {
    return micros;
  }
  const bool half = excess.front() == '5' && excess.find_first_not_of('0', 1) == excess.npos;
  return micros + (half ? micros % 2 : 1);
}

bool ReadClock(TextCursor& cursor, std::int64_t& micros) {
  std::int64_t hour = 0;
  std::int64_t minute = 0;
  std::int64_t second = 0;
  const std::size_t digits = cursor.ReadDigits(hour, 6);
  bool has_seconds = digits == 6;
  if (digits == 6 || digits == 4) {
    const std::int64_t packed = has_seconds ? hour : hour * 100;
    hour = packed / 10'000;
    minute = packed / 100 % 100;
    second = packed % 100;
  } else if (digits > 2 || !cursor.Accept(':') || cursor.ReadDigits(minute, 2) == 0) {
    return false;
  } else if (has_seconds = cursor.Accept(':'); has_seconds && cursor.ReadDigits(second, 2) == 0) {
    return false;
  }
  const std::int64_t fraction = has_seconds && cursor.Accept('.') ? ReadFraction(cursor) : 0;
  cursor.SkipSpaces();
  if (!cursor.at_end() && !IsLetter(cursor.Peek(2))) {
    const bool afternoon = cursor.AcceptWord("pm");
    if (afternoon || cursor.AcceptWord("am")) {
      if (hour > 12) {
        return false;
      }
      hour = hour % 12 + (afternoon ? 12 : 0);
    }
  }
  micros = ((hour * 60 + minute) * 60 + second) * kMicrosPerSecond + fraction;
  return minute < 60 && second <= 60 && micros <= kMicrosPerDay;
}

bool ReadZone(std::string_view text, WrittenTime& time) {
  if (IsLetter(text.front())) {
    time.zone = text == "Z" ? absl::UTCTimeZone() : FindTimeZone(text);
    return time.zone.has_value();
  }
  time.micros_east = ParseZoneOffset(text);
  return time.micros_east.has_value();
}

std::optional<WrittenTime> ReadSpecialTime(std::string_view text) {
  if (EqualsIgnoringCase(text, "infinity") || EqualsIgnoringCase(text, "+infinity")) {
    return WrittenTime{.days = kTimeInfinity};
  }
  if (EqualsIgnoringCase(text, "-infinity")) {
    return WrittenTime{.days = kTimeMinusInfinity};
  }
  if (EqualsIgnoringCase(text, "epoch")) {
    return WrittenTime{.micros_east = 0};
  }
  return std::nullopt;
}

std::optional<WrittenTime> ReadTime(std::string_view text) {
  text = TrimSpaces(text);
  const std::string_view era = text.substr(text.size() < 3 ? 0 : text.size() - 3);
  bool before_christ = EqualsIgnoringCase(era, " bc");
  if (before_christ || EqualsIgnoringCase(era, " ad")) {
    text = TrimSpaces(text.substr(0, text.size() - era.size()));
  }
  TextCursor cursor(text);
  CivilDate date;
  if (!ReadDate(cursor, date)) {
    return ReadSpecialTime(text);
  }
  // pgjdbc writes a date's era before its zone.
  before_christ = before_christ || cursor.AcceptWord(" bc");
  date.year = before_christ ? 1 - date.year : date.year;
  if (!IsValidDate(date)) {
    return std::nullopt;
  }
  WrittenTime time{.days = DaysFromCivil(date)};
  cursor.SkipSpaces();
  if (IsDigit(cursor.Peek(1))) {
    cursor.AcceptWord("t");
  }
  if (IsDigit(cursor.Peek()) && !ReadClock(cursor, time.micros_of_day)) {
    return std::nullopt;
  }
  cursor.SkipSpaces();
  if (!cursor.at_end() && !ReadZone(cursor.rest(), time)) {
    return std::nullopt;
  }
  return time;
}

void AppendPadded(std::uint64_t number, int width, std::string& text) {
  char digits[20];
  char* end = std::to_chars(digits, digits + sizeof(digits), number).ptr;
  for (auto count = end - digits; count < width; ++count) {
    text += '0';
  }
  text.append(digits, end);
}

/// Appends the date, what `append_rest` adds, and the era.
template <typename AppendRest>
void AppendDay(std::int64_t days, std::string& text, AppendRest append_rest) {
  if (!IsFiniteTime(days)) {
    text += days == kTimeInfinity ? "infinity" : "-infinity";
    return;
  }
  const CivilDate date = CivilFromDays(days);
  AppendPadded(date.year > 0 ? date.year : 1 - date.year, 4, text);
  text += '-';
  AppendPadded(date.month, 2, text);
  text += '-';
  AppendPadded(date.day, 2, text);
  append_rest();
  if (date.year <= 0) {
    text += " BC";
  }
}

}  // namespace

std::optional<std::int64_t> ParseDate(std::string_view text) {
  const std::optional<WrittenTime> time = ReadTime(text);
  return time ? std::optional(time->days) : std::nullopt;
}

std::optional<std::int64_t> ParseTimestamp(std::string_view text) {
  const std::optional<WrittenTime> time = ReadTime(text);
  return time ? std::optional(time->local()) : std::nullopt;
}

std::optional<std::int64_t> ParseTimestampTz(std::string_view text, absl::TimeZone zone) {
  const std::optional<WrittenTime> time = ReadTime(text);
  if (!time) {
    return std::nullopt;
  }
  return time->micros_east ? time->local() - *time->micros_east
                           : LocalToInstant(time->local(), time->zone.value_or(zone));
}

std::optional<std::int64_t> ParseTimeOfDay(std::string_view text) {
  TextCursor cursor(TrimSpaces(text));
  cursor.AcceptWord("t");
  WrittenTime alone;
  if (ReadClock(cursor, alone.micros_of_day) &&
      (cursor.SkipSpaces(), cursor.at_end() || ReadZone(cursor.rest(), alone))) {
    return alone.micros_of_day;
  }
  const std::optional<WrittenTime> time =
      text.find(':') == text.npos ? std::nullopt : ReadTime(text);
  return time ? std::optional(time->micros_of_day) : std::nullopt;
}

std::optional<std::int64_t> ParseZoneOffset(std::string_view text) {
  TextCursor cursor(text);
  if (cursor.Peek() != '+' && cursor.Peek() != '-') {
    return std::nullopt;
  }
  const bool west = cursor.AcceptSign();
  std::int64_t hours = 0;
  std::int64_t minutes = 0;
  std::int64_t seconds = 0;
  const std::size_t digits = cursor.ReadDigits(hours, 4);
  if (digits > 2) {
    minutes = hours % 100;
    hours /= 100;
  } else if (cursor.Accept(':') && cursor.ReadDigits(minutes, 2) > 0 && cursor.Accept(':')) {
    cursor.ReadDigits(seconds, 2);
  }
  if (digits == 0 || hours > 15 || minutes > 59 || seconds > 59 || !cursor.at_end()) {
    return std::nullopt;
  }
  return ((hours * 60 + minutes) * 60 + seconds) * kMicrosPerSecond * (west ? -1 : 1);
}

void AppendDate(std::int64_t days, std::string& text) {
  AppendDay(days, text, [] {});
}

void AppendTimestamp(std::int64_t micros, std::string& text) {
  AppendDay(TimestampToDate(micros), text, [&] {
    text += ' ';
    AppendClock(FloorModulo(micros, kMicrosPerDay), text);
  });
}

void AppendTimestampTz(std::int64_t instant, absl::TimeZone zone, std::string& text) {
  const std::int64_t local = InstantToLocal(instant, zone);
  AppendDay(TimestampToDate(local), text, [&] {
    text += ' ';
    AppendClock(FloorModulo(local, kMicrosPerDay), text);
    AppendZoneOffset(static_cast<int>((local - instant) / kMicrosPerSecond), text);
  });
}

void AppendClock(std::uint64_t micros, std::string& text) {
  AppendPadded(micros / kMicrosPerHour, 2, text);
  text += ':';
  AppendPadded(micros / kMicrosPerMinute % 60, 2, text);
  text += ':';
  AppendPadded(micros / kMicrosPerSecond % 60, 2, text);
  if (micros % kMicrosPerSecond != 0) {
    text += '.';
    AppendPadded(micros % kMicrosPerSecond, 6, text);
    text.erase(text.find_last_not_of('0') + 1);
  }
}

void AppendZoneOffset(int seconds_east, std::string& text) {
  text += seconds_east < 0 ? '-' : '+';
  const int seconds = std::abs(seconds_east);
  AppendPadded(seconds / 3600, 2, text);
  if (seconds % 3600 != 0) {
    text += ':';
    AppendPadded(seconds / 60 % 60, 2, text);
  }
  if (seconds % 60 != 0) {
    text += ':';
    AppendPadded(seconds % 60, 2, text);
  }
}

}  // namespace orrery
