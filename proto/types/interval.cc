#include "proto/types/interval.h"

#include <cmath>
#include <limits>

#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "proto/types/text_cursor.h"
#include "proto/types/time_text.h"
#include "proto/types/time_unit.h"

namespace orrery {
namespace {

constexpr int kDaysPerMonth = 30;

[[noreturn]] void FailOutOfRange() {
  Fail(sqlstate::kDatetimeOutOfRange,
       "The interval is out of range: the limit is about 292,000 years.");
}

template <typename T>
bool Fits(Int128 value) {
  return value >= -std::numeric_limits<T>::max() && value <= std::numeric_limits<T>::max();
}

Int128 Length(Int128 months, Int128 days, Int128 micros) {
  return (months * kDaysPerMonth + days) * kMicrosPerDay + micros;
}

/// Adds up the amounts in an interval's text, exactly.
class IntervalSum {
 public:
  /// Amounts have this many decimals.
  static constexpr int kScale = 9;
  static constexpr Int128 kOne = kPowersOfTen[kScale];

  void Add(Int128 amount, TimeUnit unit) {
    if (unit >= TimeUnit::kYear) {
      months_ += DivideRounded(amount * MonthsIn(unit), kOne);
    } else if (unit >= TimeUnit::kMonth) {
      amount *= MonthsIn(unit);
      months_ += amount / kOne;
      Add(amount % kOne * kDaysPerMonth, TimeUnit::kDay);
    } else if (unit >= TimeUnit::kDay) {
      amount *= MicrosIn(unit) / kMicrosPerDay;
      days_ += amount / kOne;
      micros_ += DivideRounded(amount % kOne * kMicrosPerDay, kOne);
    } else {
      micros_ += DivideRounded(amount * MicrosIn(unit), kOne);
    }
  }

  [[nodiscard]] Interval Finish(int sign) const {
    return Interval::Checked(sign * months_, sign * days_, sign * micros_);
  }

 private:
  Int128 months_ = 0;
  Int128 days_ = 0;
  Int128 micros_ = 0;
};

/// Unsigned, and short enough that no sum overflows.
std::optional<Int128> ReadAmount(TextCursor& cursor) {
  const std::optional<Int128> amount = ParseDecimal(
      cursor.TakeWhile([](char c) { return IsDigit(c) || c == '.'; }), IntervalSum::kScale);
  return amount && FitsDigits(*amount, 19 + IntervalSum::kScale) ? amount : std::nullopt;
}

bool ReadIsoInterval(TextCursor& cursor, IntervalSum& sum) {
  bool in_time = false;
  do {
    in_time = cursor.Accept('T') || in_time;
    const int sign = cursor.AcceptSign() ? -1 : 1;
    const std::optional<Int128> amount = ReadAmount(cursor);
    const std::string_view letter = cursor.Take(1);
    const auto unit = letter == "M" && !in_time ? TimeUnit::kMonth : FindTimeUnit(letter);
    if (!amount || !unit || in_time != (*unit < TimeUnit::kDay)) {
      return false;
    }
    sum.Add(sign * *amount, *unit);
  } while (!cursor.at_end());
  return true;
}

/// What follows the `first` number of `04:05`, `04:05:06` or, in minutes and seconds, `05:06.5`.
bool ReadClockPart(TextCursor& cursor, int sign, Int128 first, IntervalSum& sum) {
  const std::string_view rest = cursor.rest();
  const std::size_t second_end = rest.find_first_not_of("0123456789", 1);
  const bool has_hours = second_end == rest.npos || rest[second_end] != '.';
  sum.Add(sign * first, has_hours ? TimeUnit::kHour : TimeUnit::kMinute);
  for (const TimeUnit unit : {TimeUnit::kMinute, TimeUnit::kSecond}) {
    if ((has_hours || unit == TimeUnit::kSecond) && cursor.Accept(':')) {
      const std::optional<Int128> amount = ReadAmount(cursor);
      if (!amount || *amount >= (unit == TimeUnit::kMinute ? 60 : 61) * IntervalSum::kOne) {
        return false;
      }
      sum.Add(sign * *amount, unit);
    }
  }
  return has_hours || first < 60 * IntervalSum::kOne;
}

bool ReadIntervalPart(TextCursor& cursor, std::string_view bare_unit, IntervalSum& sum) {
  const int sign = cursor.AcceptSign() ? -1 : 1;
  cursor.SkipSpaces();
  const std::optional<Int128> amount = ReadAmount(cursor);
  if (!amount) {
    return false;
  }
  if (cursor.Peek() == ':') {
    return ReadClockPart(cursor, sign, *amount, sum);
  }
  if (std::int64_t months = 0; cursor.Accept('-')) {
    const bool valid = cursor.ReadDigits(months, 2) > 0 && months < 12 &&
                       (cursor.at_end() || IsSpace(cursor.Peek()));
    sum.Add(sign * (*amount * 12 + months * IntervalSum::kOne), TimeUnit::kMonth);
    return valid;
  }
  cursor.SkipSpaces();
  std::string_view name = cursor.TakeWhile(IsLetter);
  if (name.empty()) {
    // A bare number before a time of day counts days.
    name = cursor.at_end() ? bare_unit : (cursor.rest().find(':') != name.npos ? "day" : "");
  }
  const std::optional<TimeUnit> unit = FindTimeUnit(name);
  if (unit) {
    sum.Add(sign * *amount, *unit);
  }
  return unit.has_value();
}

}  // namespace

Interval Interval::Checked(Int128 months, Int128 days, Int128 micros) {
  if (!Fits<std::int32_t>(months) || !Fits<std::int32_t>(days) || !Fits<std::int64_t>(micros) ||
      !Fits<std::int64_t>(Length(months, days, micros))) {
    FailOutOfRange();
  }
  return {static_cast<std::int32_t>(months), static_cast<std::int32_t>(days),
          static_cast<std::int64_t>(micros)};
}

Interval Interval::Unpack(Int128 packed) {
  const auto months = static_cast<std::int32_t>(packed >> 32);
  const auto days = static_cast<std::int32_t>(packed);
  return {months, days,
          static_cast<std::int64_t>(IntervalLength(packed) - Length(months, days, 0))};
}

Int128 Interval::Pack() const {
  const Int128 length = Length(months, days, micros);
  if (!Fits<std::int64_t>(length)) {
    FailOutOfRange();
  }
  return length << 64 | Int128{static_cast<std::uint32_t>(months)} << 32 |
         static_cast<std::uint32_t>(days);
}

Interval IntervalFromFractions(double months, double days, double micros) {
  constexpr double kBound = 1e19;
  if (!(std::abs(months) < kBound && std::abs(days) < kBound && std::abs(micros) < kBound)) {
    FailOutOfRange();
  }
  // Rounding to millionths lets a third of a month be exactly 10 days.
  const auto tidy = [](double value) { return std::rint(value * 1e6) / 1e6; };
  const double carried_days = tidy((months - std::trunc(months)) * kDaysPerMonth);
  const double day_fraction = days - std::trunc(days) + carried_days - std::trunc(carried_days);
  const double seconds = tidy(day_fraction * 86'400);
  const double whole_days = std::trunc(seconds / 86'400);
  return Interval::Checked(
      static_cast<Int128>(months),
      static_cast<Int128>(std::trunc(days) + std::trunc(carried_days) + whole_days),
      static_cast<Int128>(std::rint(micros + (seconds - whole_days * 86'400) * 1e6)));
}

std::optional<Interval> ParseInterval(std::string_view text, std::string_view bare_unit) {
  TextCursor cursor(TrimSpaces(text));
  IntervalSum sum;
  if (cursor.Accept('P')) {
    return ReadIsoInterval(cursor, sum) ? std::optional(sum.Finish(1)) : std::nullopt;
  }
  cursor.Accept('@');
  do {
    cursor.SkipSpaces();
    if (!ReadIntervalPart(cursor, bare_unit, sum)) {
      return std::nullopt;
    }
    cursor.Accept(',');
    if (EqualsIgnoringCase(TrimSpaces(cursor.rest()), "ago")) {
      return sum.Finish(-1);
    }
  } while (!cursor.at_end());
  return sum.Finish(1);
}

void AppendInterval(Interval interval, std::string& text) {
  const std::size_t start = text.size();
  bool after_negative = false;
  const auto begin_part = [&](bool negative) {
    text += text.size() > start ? " " : "";
    text += negative ? "-" : (after_negative ? "+" : "");
    after_negative = negative;
  };
  const auto append_count = [&](int count, std::string_view unit) {
    if (count != 0) {
      begin_part(count < 0);
      text += fmt::format("{} {}{}", std::abs(std::int64_t{count}), unit, count == 1 ? "" : "s");
    }
  };
  append_count(interval.months / 12, "year");
  append_count(interval.months % 12, "mon");
  append_count(interval.days, "day");
  if (interval.micros != 0 || text.size() == start) {
    begin_part(interval.micros < 0);
    const auto micros = static_cast<std::uint64_t>(interval.micros);
    AppendClock(interval.micros < 0 ? -micros : micros, text);
  }
}

}  // namespace orrery
