#include "client/sources/values/type_evidence.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ranges>
#include <string>

#include "client/sources/values/date_spelling.h"
#include "client/sources/values/number_spelling.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/text_cursor.h"
#include "proto/types/time_text.h"
#include "proto/types/value_loss.h"

namespace orrery::sources {
namespace {

/// So many digits always survive a double, and a program prints at most so many of one.
constexpr int kSafeDoubleDigits = 15;
constexpr int kDoubleDigits = 17;
constexpr int kSafeDoubleExponent = 300;
/// More decimal places than this come from floating point, not from money or measures.
constexpr int kMaxUsualScale = 9;

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return EqualsIgnoringCase(text, word); });
}

/// Digits without a leading zero, which are most of what is ever examined.
bool IsPlainInteger(std::string_view text) {
  return !text.empty() && text.size() <= kMaxInt64Digits &&
         (text.front() != '0' || text.size() == 1) && std::ranges::all_of(text, IsDigit);
}

std::string_view Mantissa(std::string_view number) {
  number = number.substr(0, number.find('e'));
  number.remove_prefix(std::min(number.find_first_not_of("-0."), number.size()));
  return number.substr(0, number.find_last_not_of("0.") + 1);
}

/// Whether the nearest double prints as the same number. Requires: the form of PlainNumber::text.
bool SurvivesDouble(std::string_view text, int whole_digits, int scale) {
  const std::string_view mantissa = Mantissa(text);
  const int digits = static_cast<int>(mantissa.size()) - (mantissa.find('.') != text.npos ? 1 : 0);
  if (digits == 0 ||
      (digits <= kSafeDoubleDigits && std::max(whole_digits, scale) < kSafeDoubleExponent)) {
    return true;
  }
  double value = 0;
  fast_float::from_chars(text.begin(), text.end(), value);
  std::array<char, 64> buffer{};
  const auto prints_back = [&](auto... precision) {
    std::string_view printed(buffer.data(),
                             std::to_chars(buffer.begin(), buffer.end(), value,
                                           std::chars_format::scientific, precision...)
                                 .ptr);
    const auto is_digit = std::views::filter(IsDigit);
    return std::ranges::equal(Mantissa(printed) | is_digit, mantissa | is_digit);
  };
  // NumPy prints 19 digits by default.
  const bool is_printed = digits <= kDoubleDigits || (digits < 20 && text.find('e') != text.npos);
  return is_printed && std::isfinite(value) && (prints_back() || prints_back(digits - 1));
}

/// `-12.5`, which needs none of the work that other spellings do. Gives the digits before the
/// point.
bool IsPlainDecimal(std::string_view text, std::string_view& whole) {
  text.remove_prefix(text.starts_with('-') ? 1 : 0);
  whole = text.substr(0, text.find('.'));
  return IsPlainInteger(whole) && whole.size() + 1 < text.size() &&
         std::ranges::all_of(text.substr(whole.size() + 1), IsDigit);
}

/// Codes and versions such as `4711-5-6`, `2024.1.5` and `2024,1,5`, which would pass for dates.
bool OnlyResemblesDate(std::string_view text) {
  constexpr std::size_t kYearDigits = 4;
  constexpr std::size_t kDateSize = 10;
  const std::size_t digits = std::ranges::find_if_not(text, IsDigit) - text.begin();
  if (digits != kYearDigits || text.size() < kYearDigits + 2 || !IsDigit(text[kYearDigits + 1])) {
    return digits == 3 || (digits > kYearDigits && text.find('T') != 8) ||
           EqualsIgnoringCase(text, "epoch");
  }
  const char separator = text[kYearDigits];
  const bool is_padded = text.size() >= kDateSize && text[7] == separator && IsDigit(text[9]);
  const bool has_usual_year = text >= "1800" && text < "2200";
  return separator == ',' || separator == ' ' ||
         (!is_padded && text.size() < kDateSize && (separator == '.' || !has_usual_year));
}

int WholeDigits(Type type) {
  return type.is_integer() ? kMaxInt64Digits + 1 : type.precision - type.scale;
}

Type CommonType(Type left, Type right) {
  if (left == right) {
    return left;
  }
  if (left.is_array() && right.is_array()) {
    const Type element = CommonType(left.element(), right.element());
    return element == kTextType ? kJsonbType : Type::ArrayOf(element);
  }
  if (left.element().is_json() || right.element().is_json() || left.is_array() ||
      right.is_array()) {
    return kJsonbType;
  }
  if (left.is_integer() && right.is_integer()) {
    return kBigIntType;
  }
  if (left.is_exact_number() && right.is_exact_number()) {
    const int scale = std::max(left.scale, right.scale);
    const int digits = std::max(WholeDigits(left), WholeDigits(right)) + scale;
    return Type::Numeric(std::min(digits, kMaxNumericDigits), scale);
  }
  if (left.is_number() && right.is_number()) {
    return kDoubleType;
  }
  if (left.is_time() && right.is_time()) {
    return left.id == TypeId::kTimestampTz || right.id == TypeId::kTimestampTz ? kTimestampTzType
                                                                               : kTimestampType;
  }
  return kTextType;
}

}  // namespace

void TypeEvidence::Numbers::Add(std::string_view text, DecimalMark mark) {
  if (!possible) {
    return;
  }
  if (std::string_view whole; mark == DecimalMark::kPoint && IsPlainDecimal(text, whole)) {
    const int before = whole == "0" ? 0 : static_cast<int>(whole.size());
    const int after = static_cast<int>(text.end() - whole.end()) - 1;
    Merge({.has_digits = true,
           .fits_double = fits_double && (before + after <= kSafeDoubleDigits ||
                                          SurvivesDouble(text, before, after)),
           .whole_digits = before,
           .scale = after,
           .least_scale = after,
           .has_unitless = before > 0,
           .is_proven = true});
    return;
  }
  const std::optional<PlainNumber> number = ReadNumber(text, mark);
  if (!number) {
    has_special = true;
    possible = IsOneOf(text, {"nan", "inf", "-inf", "infinity", "-infinity"});
    return;
  }
  const bool is_long_integer = !number->has_exponent && number->written_scale == 0 &&
                               number->whole_digits > kSafeDoubleDigits;
  Merge(
      {.possible = !number->looks_like_code,
       .needs_float = number->has_exponent,
       .has_digits = true,
       .fits_double = !is_long_integer &&
                      SurvivesDouble(number->text, number->whole_digits, number->written_scale),
       .passes_bigint = number->whole_digits > kMaxInt64Digits &&
                        !RangeOf(kBigIntType)
                             .Contains(ParseDecimal(number->text, 0).value_or(kPowersOfTen.back())),
       .whole_digits = number->whole_digits,
       .scale = number->written_scale,
       .least_scale = number->written_scale,
       .unit = number->unit,
       .has_unitless = number->unit.empty() && number->whole_digits > 0,
       .may_be_codes = number->may_be_code,
       .may_be_lists = number->may_be_list,
       .is_proven =
           !number->may_be_code && !number->may_be_list && !std::ranges::all_of(text, IsDigit)});
}

void TypeEvidence::Numbers::Merge(const Numbers& other) {
  possible = possible && other.possible;
  needs_float = needs_float || other.needs_float;
  has_special = has_special || other.has_special;
  has_digits = has_digits || other.has_digits;
  fits_double = fits_double && other.fits_double;
  passes_bigint = passes_bigint || other.passes_bigint;
  whole_digits = std::max(whole_digits, other.whole_digits);
  scale = std::max(scale, other.scale);
  least_scale = std::min(least_scale, other.least_scale);
  if (!other.unit.empty()) {
    units_differ = units_differ || other.units_differ || (!unit.empty() && unit != other.unit);
    unit = other.unit;
  }
  has_unitless = has_unitless || other.has_unitless;
  may_be_codes = may_be_codes || other.may_be_codes;
  may_be_lists = may_be_lists || other.may_be_lists;
  is_proven = is_proven || other.is_proven;
}

Type TypeEvidence::Numbers::BestType() const {
  const int digits = whole_digits + scale;
  if (fits_double && (needs_float || has_special ||
                      (scale > kMaxUsualScale && whole_digits <= kSafeDoubleDigits))) {
    return kDoubleType;
  }
  if (has_special || digits > kMaxNumericDigits) {
    return kTextType;
  }
  if (scale == 0 && !passes_bigint) {
    return kBigIntType;
  }
  return Type::Numeric(digits <= kMaxInt64Digits ? kMaxInt64Digits : kMaxNumericDigits, scale);
}

TypeEvidence::TypeEvidence(const ValueOptions& options)
    : date_order_(options.date_order),
      is_mark_given_(options.decimal_mark != DecimalMark::kUnknown) {
  with_point_.possible = options.decimal_mark != DecimalMark::kComma;
  with_comma_.possible = options.decimal_mark != DecimalMark::kPoint;
}

void TypeEvidence::AddDeclaration(const SourceColumn& column) {
  if (column.type) {
    declared_ = CommonType(declared_.value_or(*column.type), *column.type);
  }
  has_undeclared_ = has_undeclared_ || !column.type;
  holds_numbers_ = holds_numbers_ && column.holds_numbers;
  if (column.holds_strings) {
    may_be_boolean_ = with_point_.possible = with_comma_.possible = false;
  }
}

void TypeEvidence::AddTexts(const Column& texts) {
  for (const std::string_view text : texts.values<std::string_view>()) {
    if (!may_be_boolean_ && !may_be_time_ && !with_point_.possible && !with_comma_.possible) {
      return;
    }
    AddText(text);
  }
}

void TypeEvidence::AddText(std::string_view text) {
  if (IsPlainInteger(text)) {
    has_values_ = true;
    may_be_boolean_ = may_be_time_ = false;
    const int digits = static_cast<int>(text.size());
    // A shorter integer than one before it shows nothing new.
    if (digits > longest_integer_ && text != "0") {
      longest_integer_ = digits;
      marks_.has_bare = true;
    } else if (longest_integer_ > 0) {
      return;
    }
    const Numbers integer{.has_digits = true,
                          .fits_double = digits <= kSafeDoubleDigits,
                          .whole_digits = digits,
                          .least_scale = 0,
                          .has_unitless = text != "0"};
    with_point_.Merge(integer);
    with_comma_.Merge(integer);
    return;
  }
  text = TrimPadding(text);
  if (text.empty() || text == "NULL" || text == "\\N") {
    return;
  }
  has_values_ = true;
  may_be_boolean_ = may_be_boolean_ && IsOneOf(text, {"true", "false", "yes", "no"});
  has_only_no_ = has_only_no_ && EqualsIgnoringCase(text, "no");
  if (with_point_.possible || with_comma_.possible) {
    marks_.Add(text);
  }
  with_point_.Add(text, DecimalMark::kPoint);
  with_comma_.Add(text, DecimalMark::kComma);
  if (may_be_time_) {
    AddTime(text);
  }
}

void TypeEvidence::AddTime(std::string_view text) {
  std::string year_first = WithPlainOffset(text);
  if (const std::optional<LocalDate> date = LocalDate::Read(text)) {
    DateOrder order = date_order_;
    if (order == DateOrder::kUnknown) {
      // `1.2.10` is as likely a version, and `10-12-14` a sort code.
      may_be_time_ = !date->has_short_year() || text.find('/') != text.npos ||
                     std::ranges::any_of(text, IsLetter);
      order = ParseDate(date->YearFirst(DateOrder::kDayFirst)) ? DateOrder::kDayFirst
                                                               : DateOrder::kMonthFirst;
    }
    year_first = WithPlainOffset(date->YearFirst(order));
  } else if (OnlyResemblesDate(text)) {
    may_be_time_ = false;
  }
  const std::optional<std::int64_t> instant = ParseTimestampTz(year_first, absl::UTCTimeZone());
  may_be_time_ = may_be_time_ && instant;
  if (may_be_time_ &&
      (text.find(':') != text.npos || text.find('T') == 8 || text.find('T') == 10)) {
    static const absl::TimeZone kElsewhere = absl::FixedTimeZone(3600);
    has_clock_ = true;
    has_zone_ = has_zone_ || instant == ParseTimestampTz(year_first, kElsewhere);
  } else if (may_be_time_ && IsFiniteTime(*instant) && *instant % kMicrosPerDay != 0) {
    may_be_time_ = false;  // Such as the order number `2024-01-05-03`.
  }
}

void TypeEvidence::Merge(const TypeEvidence& other) {
  has_values_ = has_values_ || other.has_values_;
  may_be_boolean_ = may_be_boolean_ && other.may_be_boolean_;
  has_only_no_ = has_only_no_ && other.has_only_no_;
  may_be_time_ = may_be_time_ && other.may_be_time_;
  has_clock_ = has_clock_ || other.has_clock_;
  has_zone_ = has_zone_ || other.has_zone_;
  marks_.Merge(other.marks_);
  with_point_.Merge(other.with_point_);
  with_comma_.Merge(other.with_comma_);
}

MarkEvidence TypeEvidence::marks() const {
  return has_undeclared_ && (with_point_.possible || with_comma_.possible) ? marks_
                                                                           : MarkEvidence();
}

DecimalMark TypeEvidence::FindMark(const MarkEvidence& others, DecimalMark usual_mark) const {
  if (with_point_.possible != with_comma_.possible) {
    return with_point_.possible ? DecimalMark::kPoint : DecimalMark::kComma;
  }
  return holds_numbers_ ? DecimalMark::kPoint
                        : ChooseMark(marks_, others, usual_mark, Places::kAny).mark;
}

std::string_view TypeEvidence::WhyNotNumbers(const MarkEvidence& others,
                                             DecimalMark usual_mark) const {
  const DecimalMark mark = FindMark(others, usual_mark);
  const Numbers& numbers = mark == DecimalMark::kComma ? with_comma_ : with_point_;
  if (!numbers.possible || !has_undeclared_ || !has_values_ || holds_numbers_) {
    return {};
  }
  if (numbers.units_differ || (numbers.unit == "%" && numbers.has_unitless)) {
    return "its values differ in their currency or percent sign";
  }
  if (!numbers.has_digits) {
    return "it has only words such as NaN";
  }
  if (numbers.may_be_codes && !numbers.is_proven) {
    return "values such as 12E3, 12- and (12) may be codes";
  }
  if (!numbers.may_be_lists || numbers.is_proven || is_mark_given_) {
    return {};
  }
  // Decimal commas are usual beside semicolons and tabs, and two places in each value are prices.
  const bool has_usual_decimals =
      numbers.scale > 0 &&
      (usual_mark != DecimalMark::kPoint || (numbers.least_scale == 2 && numbers.scale == 2));
  if (mark == DecimalMark::kComma && !has_usual_decimals) {
    return "its values may be lists. If they are numbers, pass --decimal comma";
  }
  return mark == DecimalMark::kPoint
             ? "its values may be lists. If they are numbers, pass --decimal point"
             : "";
}

Type TypeEvidence::TypeOfTexts() const {
  return TypeWith(with_point_.possible ? DecimalMark::kPoint : DecimalMark::kComma);
}

Type TypeEvidence::TypeWith(DecimalMark mark) const {
  if (may_be_boolean_) {
    return kBooleanType;
  }
  if (const Numbers& numbers = mark == DecimalMark::kComma ? with_comma_ : with_point_;
      numbers.possible) {
    return numbers.BestType();
  }
  if (may_be_time_) {
    return has_zone_ ? kTimestampTzType : (has_clock_ ? kTimestampType : kDateType);
  }
  return kTextType;
}

Type TypeEvidence::BestType(const MarkEvidence& others, DecimalMark usual_mark) const {
  if (!has_undeclared_ || !has_values_) {
    return declared_.value_or(kTextType);
  }
  const Type found = WhyNotNumbers(others, usual_mark).empty() && !(may_be_boolean_ && has_only_no_)
                         ? TypeWith(FindMark(others, usual_mark))
                         : kTextType;
  return CommonType(declared_.value_or(found), found);
}

}  // namespace orrery::sources
