// to_date and to_timestamp.

#include <array>

#include "engine/functions/registry.h"
#include "engine/functions/time_pattern.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/text_cursor.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

bool IsSeparator(char c) { return c > ' ' && c < 0x7F && !IsLetter(c) && !IsDigit(c); }

/// Reads one text by a pattern. As in PostgreSQL, fields that the text lacks keep their defaults,
/// and text past the pattern's end is ignored.
class PatternReader {
 public:
  PatternReader(std::string_view text, std::span<const TimeToken> tokens)
      : text_(text), cursor_(text) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i].part == TimePart::kLiteral) {
        SkipLiteral(tokens[i].text);
        continue;
      }
      cursor_.SkipSpaces();
      if (!cursor_.at_end()) {
        ReadField(tokens[i], i + 1 < tokens.size() ? &tokens[i + 1] : nullptr);
        cursor_.SkipSpaces();
      }
    }
  }

  [[nodiscard]] std::int64_t Days() const {
    using enum TimePart;
    if (Has(kJulianDay)) {
      return CheckedDate(Get(kJulianDay) + kMinDay);
    }
    const std::int64_t written = Get(kYear, Get(kIsoYear));
    const std::int64_t year = Get(kEra) == 1 && written != 0 ? 1 - written : written;
    const std::int64_t day = Has(kWeekOfMonth) ? Get(kWeekOfMonth) * 7 - 6 : Get(kDay, 1);
    Check(Get(kMonth) <= 12 && day <= 31);
    const CivilDate date{year, static_cast<int>(Get(kMonth, 1)), static_cast<int>(day)};
    Check(IsValidDate(date));
    if (Has(kIsoWeek) || Has(kIsoDayOfYear)) {
      const std::int64_t fourth = DaysFromCivil({year, 1, 4});
      const std::int64_t day_of_year =
          Get(kIsoDayOfYear, Get(kIsoWeek) * 7 - 7 + Get(kIsoWeekday, 1));
      return CheckedDate(fourth - IsoWeekday(fourth) + day_of_year);
    }
    if ((Has(kDayOfYear) || Has(kWeekOfYear)) && !Has(kDay)) {
      const std::int64_t days =
          DaysFromCivil({year, 1, 0}) + Get(kDayOfYear, Get(kWeekOfYear) * 7 - 6);
      Check(CivilFromDays(days).year == year);
      return days;
    }
    return DaysFromCivil(date);
  }

  [[nodiscard]] std::int64_t MicrosOfDay() const {
    using enum TimePart;
    std::int64_t hour = Get(kHour24, Get(kHour12));
    if (Has(kHour12) || Has(kMeridiem)) {
      Check(hour >= 1 && hour <= 12);
      hour = hour % 12 + Get(kMeridiem) * 12;
    }
    Check(hour < 24 && Get(kMinute) < 60 && Get(kSecond) < 60 && Get(kSecondOfDay) < 86'400);
    const std::int64_t seconds = Get(kSecondOfDay, (hour * 60 + Get(kMinute)) * 60 + Get(kSecond));
    return seconds * kMicrosPerSecond + Get(kFraction);
  }

  [[nodiscard]] std::int64_t Instant(absl::TimeZone zone) const {
    using enum TimePart;
    const std::int64_t local = Days() * kMicrosPerDay + MicrosOfDay();
    if (!Has(kZoneHours) && !Has(kZoneMinutes)) {
      return CheckedTimestamp(LocalToInstant(local, zone));
    }
    Check(Get(kZoneHours) <= 15 && Get(kZoneMinutes) < 60);
    const std::int64_t offset = (Get(kZoneHours) * 60 + Get(kZoneMinutes)) * kMicrosPerMinute;
    return CheckedTimestamp(west_ ? local + offset : local - offset);
  }

 private:
  [[nodiscard]] bool Has(TimePart part) const {
    return fields_[static_cast<std::size_t>(part)].has_value();
  }
  [[nodiscard]] std::int64_t Get(TimePart part, std::int64_t otherwise = 0) const {
    return fields_[static_cast<std::size_t>(part)].value_or(otherwise);
  }
  void Set(TimePart part, std::int64_t value) {
    Check(Get(part, value) == value);
    fields_[static_cast<std::size_t>(part)] = value;
  }

  void Check(bool in_range) const {
    if (!in_range) {
      Fail(ErrorCode::kBadValue, "A date or time field is out of range in \"{}\".",
           FirstCharacters(text_, 80));
    }
  }

  [[noreturn]] void FailAt(const TimeToken& token) const {
    Fail(ErrorCode::kBadValue, "\"{}\" has no valid value for {} at \"{}\".",
         FirstCharacters(text_, 80), token.text, FirstCharacters(cursor_.rest(), 20));
  }

  /// A separator matches any one separator or none, and other text matches any characters.
  void SkipLiteral(std::string_view literal) {
    if (literal.size() == 1 && (IsSeparator(literal[0]) || IsSpace(literal[0]))) {
      skipped_minus_ = cursor_.Peek() == '-';
      cursor_.TakeWhile([](char c) { return IsSeparator(c) || IsSpace(c); }, 1);
    } else {
      cursor_.Take(FirstCharacters(cursor_.rest(), CountCharacters(literal)).size());
    }
  }

  /// The number of the name that comes next, from 1.
  template <typename NameOf>
  std::int64_t ReadName(const TimeToken& token, int count, NameOf name_of) {
    // Backwards, so that the Roman VIII is tried before V.
    for (int number = count; number > 0; --number) {
      if (cursor_.AcceptWord(name_of(number))) {
        return number;
      }
    }
    FailAt(token);
  }

  void ReadField(const TimeToken& token, const TimeToken* next) {
    using enum TimePart;
    const auto either = [&](const char* first, const char* second) {
      return ReadName(token, 2, [&](int number) { return number == 1 ? first : second; }) - 1;
    };
    const bool dotted = token.text.ends_with('.');
    switch (token.part) {
      case kMeridiem:
        return Set(kMeridiem, dotted ? either("a.m.", "p.m.") : either("am", "pm"));
      case kEra:
        return Set(kEra, dotted ? either("a.d.", "b.c.") : either("ad", "bc"));
      case kMonthName:
        return Set(kMonth,
                   ReadName(token, 12, [&](int n) { return MonthName(n).substr(0, token.width); }));
      case kRomanMonth:
        return Set(kMonth, ReadName(token, 12, RomanMonth));
      case kWeekdayName:
        return Set(kWeekdayName, ReadName(token, 7, [&](int n) {
                     return WeekdayName(n).substr(0, token.width);
                   }));
      case kZoneHours:
        west_ = IsDigit(cursor_.Peek()) ? skipped_minus_ : cursor_.AcceptSign();
        [[fallthrough]];
      default:
        ReadNumber(token, next);
    }
  }

  void ReadNumber(const TimeToken& token, const TimeToken* next) {
    using enum TimePart;
    // Only a number that another follows directly is held to its width.
    const bool digits_follow =
        next != nullptr && (next->part == kLiteral ? IsDigit(next->text[0]) : !next->is_name());
    const bool fixed = digits_follow && token.padded && token.ordinal.empty();
    std::int64_t number = 0;
    const auto digits = static_cast<int>(cursor_.ReadDigits(number, fixed ? token.width : 9));
    if (digits == 0 || (fixed && digits < token.width) || (!fixed && IsDigit(cursor_.Peek()))) {
      FailAt(token);
    }
    if (token.part == kFraction) {
      Check(digits <= (token.text[0] == 'M' || token.text[0] == 'm' ? 3 : 6));
      number *= static_cast<std::int64_t>(kPowersOfTen[6 - digits]);
    } else if ((token.part == kYear || token.part == kIsoYear) && token.width < 4 && digits < 4) {
      // A short year is the one nearest to 2020.
      number +=
          number < 70 || (number >= 100 && number < 520) ? 2000 : (number < 100 ? 1900 : 1000);
    }
    Set(token.part, number);
    cursor_.TakeWhile(IsLetter, token.ordinal.size());
  }

  std::string_view text_;
  TextCursor cursor_;
  std::array<std::optional<std::int64_t>, static_cast<std::size_t>(TimePart::kLiteral)> fields_;
  bool skipped_minus_ = false;
  bool west_ = false;
};

Prepared PrepareTimeParsing(const Preparation& preparation) {
  const auto tokens = ParseTimePattern(preparation.settings[0].As<std::string_view>());
  for (const TimeToken& token : tokens) {
    using enum TimePart;
    if (token.part == kZoneName || token.part == kZoneOffset || token.part == kCentury ||
        token.part == kYearWithComma) {
      Fail(ErrorCode::kUnsupported, "The pattern {} is supported only in to_char.", token.text);
    }
  }
  return {[=](const Call& call) {
    return MapRows<std::string_view>(call, [&](std::string_view text) {
      const PatternReader reader(text, tokens);
      return call.type == kDateType ? reader.Days() : reader.Instant(call.zone);
    });
  }};
}

}  // namespace

void AddTimeParsing(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddPrepared("to_date", {kText, kTextSetting}, kDateType, PrepareTimeParsing);
  registry.AddPrepared("to_timestamp", {kText, kTextSetting}, kTimestampTzType, PrepareTimeParsing);
}

}  // namespace orrery
