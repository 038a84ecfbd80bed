#include "engine/functions/time_reading.h"

#include <algorithm>

#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "proto/types/text_cursor.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

using enum TimePart;

bool IsSeparator(char c) { return c >= ' ' && c < 0x7F && !IsLetter(c) && !IsDigit(c); }

bool StartsWithDigit(const TimeToken& token) {
  return token.part == kLiteral
             ? IsDigit(token.text[0])
             : !token.is_name() && token.part != kZoneHours && token.part != kFixedFormat;
}

bool IsOfIsoWeeks(TimePart part) {
  return part == kIsoYear || part == kIsoWeek || part == kIsoWeekday || part == kIsoDayOfYear;
}

bool IsOfMonths(TimePart part) {
  return part >= kDay && part <= kYearWithComma && !IsOfIsoWeeks(part) && part != kWeekdayName &&
         part != kJulianDay && part != kQuarter;
}

/// A year of fewer than four digits is the one nearest to 2020.
std::int64_t NearestYear(std::int64_t year) {
  return year + (year < 70 || (year >= 100 && year < 520) ? 2000 : (year < 100 ? 1900 : 1000));
}

class PatternReader {
 public:
  explicit PatternReader(std::string_view text) : text_(text), cursor_(text) {}

  ReadFields Read(std::span<const TimeToken> tokens) {
    for (std::size_t i = 0; i < tokens.size() && !cursor_.at_end(); ++i) {
      const TimeToken& token = tokens[i];
      fixed_format_ = fixed_format_ || token.part == kFixedFormat;
      if (i == 0 || token.part != kLiteral) {
        SkipSpaces();
      }
      if (token.part == kLiteral) {
        SkipLiteral(token);
      } else if (token.part != kFixedFormat && !cursor_.at_end()) {
        digits_follow_ = i + 1 < tokens.size() && StartsWithDigit(tokens[i + 1]);
        ReadField(token);
        surplus_ = 0;
        SkipSpaces();
      }
    }
    if (fields_.iso_weeks && has_months_) {
      Fail(ErrorCode::kBadValue,
           "A pattern cannot mix the fields of ISO weeks (IYYY, IW, ID and IDDD) with those of "
           "years, months and days.");
    }
    return fields_;
  }

 private:
  struct Number {
    std::int64_t value = 0;
    int digits = 0;
  };

  [[noreturn]] void FailAt(const TimeToken& token) const {
    Fail(sqlstate::kInvalidDatetime, "\"{}\" has no valid value for {} at \"{}\".",
         FirstCharacters(text_, 80), token.text, FirstCharacters(cursor_.rest(), 20));
  }

  void SkipSpaces() { surplus_ += fixed_format_ ? 0 : std::ssize(cursor_.TakeWhile(IsSpace)); }

  void SkipCharacter() { cursor_.Take(FirstCharacters(cursor_.rest(), 1).size()); }

  /// A separator matches any one separator or none. Other text matches any character, unless a
  /// space that was passed over already stands for it.
  void SkipLiteral(const TimeToken& token) {
    const auto separates = [](char c) { return IsSeparator(c) || IsSpace(c); };
    if (fixed_format_) {
      SkipCharacter();
    } else if (!token.quoted && separates(token.text[0])) {
      surplus_ -= cursor_.TakeWhile(separates, 1).empty() ? 1 : 0;
    } else if (surplus_ > 0) {
      --surplus_;
    } else {
      SkipCharacter();
    }
  }

  void Set(const TimeToken& token, TimePart part, std::int64_t value) {
    std::int64_t& field = fields_.values[static_cast<std::size_t>(part)];
    if (field != 0 && field != value) {
      Fail(ErrorCode::kBadValue, "\"{}\" has a value for {} that contradicts an earlier one.",
           FirstCharacters(text_, 80), token.text);
    }
    field = value;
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

  /// Only a number that another follows directly is held to its width.
  Number ReadNumber(const TimeToken& token) {
    const bool fixed = digits_follow_ && token.padded && token.ordinal.empty();
    const int width =
        token.part == kSecondOfDay ? static_cast<int>(token.text.size()) : token.width;
    cursor_.SkipSpaces();
    TextCursor after = cursor_;
    const bool negative = after.AcceptSign();
    const auto wanted = static_cast<int>(width - (cursor_.rest().size() - after.rest().size()));
    Number number;
    number.digits = static_cast<int>(after.ReadDigits(number.value, fixed ? wanted : 9));
    if (number.digits == 0 || (fixed ? number.digits < wanted : IsDigit(after.Peek())) ||
        (token.part == kFraction && number.digits > (LowerAscii(token.text[0]) == 'm' ? 3 : 6))) {
      FailAt(token);
    }
    cursor_ = after;
    number.value = negative ? -number.value : number.value;
    return number;
  }

  void ReadField(const TimeToken& token) {
    fields_.iso_weeks = fields_.iso_weeks || IsOfIsoWeeks(token.part);
    has_months_ = has_months_ || IsOfMonths(token.part);
    fields_.twelve_hour_clock =
        fields_.twelve_hour_clock || token.part == kMeridiem || token.part == kHour12;
    if (token.is_name()) {
      ReadNamedField(token);
      return;
    }
    if (token.part == kZoneHours) {
      // A minus that the pattern has no separator for is the sign.
      const bool skipped_minus = surplus_ > 0 && *(cursor_.rest().data() - 1) == '-';
      fields_.zone_sign = (IsDigit(cursor_.Peek()) ? skipped_minus : cursor_.AcceptSign()) ? -1 : 1;
    }
    ReadNumericField(token);
    for (std::size_t i = 0; i < token.ordinal.size(); ++i) {
      SkipCharacter();
    }
  }

  void ReadNamedField(const TimeToken& token) {
    const auto either = [&](const char* first, const char* second) {
      return ReadName(token, 2, [&](int number) { return number == 1 ? first : second; }) - 1;
    };
    const bool dotted = token.text.ends_with('.');
    switch (token.part) {
      case kMeridiem:
        return Set(token, kMeridiem, dotted ? either("a.m.", "p.m.") : either("am", "pm"));
      case kEra:
        return Set(token, kEra, dotted ? either("a.d.", "b.c.") : either("ad", "bc"));
      case kMonthName:
        return Set(token, kMonth,
                   ReadName(token, 12, [&](int n) { return MonthName(n).substr(0, token.width); }));
      case kRomanMonth:
        return Set(token, kMonth, ReadName(token, 12, RomanMonth));
      default:
        return Set(token, kIsoWeekday, ReadName(token, 7, [&](int n) {
                     return WeekdayName(n).substr(0, token.width);
                   }));
    }
  }

  void ReadYearWithComma(const TimeToken& token) {
    std::int64_t thousands = 0;
    std::int64_t rest = 0;
    if (cursor_.ReadDigits(thousands, 6) == 0 || !cursor_.Accept(',') ||
        cursor_.ReadDigits(rest, 3) == 0) {
      FailAt(token);
    }
    Set(token, kYear, thousands * 1000 + rest);
  }

  void ReadNumericField(const TimeToken& token) {
    if (token.part == kYearWithComma) {
      return ReadYearWithComma(token);
    }
    const auto [value, digits] = ReadNumber(token);
    switch (token.part) {
      case kFraction: {
        const std::int64_t micros = value * static_cast<std::int64_t>(kPowersOfTen[6 - digits]);
        const char first = LowerAscii(token.text[0]);
        fields_.fraction_digits = first == 'f' ? token.width : fields_.fraction_digits;
        // MS and US add up.
        fields_.values[static_cast<std::size_t>(kFraction)] += micros;
        return;
      }
      case kYear:
      case kIsoYear:
        fields_.year_within_century = token.width <= 2;
        return Set(token, kYear, token.width < 4 && digits < 4 ? NearestYear(value) : value);
      case kHour12:
        return Set(token, kHour24, value);
      case kWeekday:
        return Set(token, kIsoWeekday, value == 1 ? 7 : value - 1);
      case kIsoDayOfYear:
        return Set(token, kDayOfYear, value);
      case kIsoWeek:
        return Set(token, kWeekOfYear, value);
      case kQuarter:
        return;
      case kZoneMinutes:
        fields_.zone_sign = fields_.zone_sign.value_or(1);
        [[fallthrough]];
      default:
        Set(token, token.part, value);
    }
  }

  std::string_view text_;
  TextCursor cursor_;
  ReadFields fields_;
  bool fixed_format_ = false;
  bool digits_follow_ = false;
  bool has_months_ = false;
  /// How many more characters were passed over since the last field than the pattern has there.
  std::ptrdiff_t surplus_ = 0;
};

}  // namespace

ReadFields ReadByPattern(std::string_view text, std::span<const TimeToken> tokens) {
  return PatternReader(text).Read(tokens);
}

}  // namespace orrery
