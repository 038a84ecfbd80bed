#include "client/sources/values/type_evidence.h"

#include <algorithm>
#include <string>

#include "client/sources/values/date_spelling.h"
#include "client/sources/values/number_spelling.h"
#include "proto/types/decimal.h"
#include "proto/types/text_cursor.h"
#include "proto/types/time_text.h"

namespace orrery::sources {
namespace {

/// The digits that a program prints of a double.
constexpr int kDoubleDigits = 17;
constexpr int kMaxDoubleExponent = 308;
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

int WholeDigits(Type type) {
  return type.is_integer() ? kMaxInt64Digits + 1 : type.precision - type.scale;
}

Type CommonType(Type left, Type right) {
  if (left == right) {
    return left;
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
    return left == kTimestampTzType || right == kTimestampTzType ? kTimestampTzType
                                                                 : kTimestampType;
  }
  return kTextType;
}

}  // namespace

void TypeEvidence::Numbers::Add(std::string_view text, DecimalMark mark) {
  if (!possible) {
    return;
  }
  const std::optional<PlainNumber> number = ReadNumber(text, mark);
  if (!number) {
    needs_float = true;
    possible = IsOneOf(text, {"nan", "inf", "-inf", "infinity", "-infinity"});
    return;
  }
  const std::string_view mantissa =
      std::string_view(number->text).substr(0, number->text.find('e'));
  const std::size_t first = std::min(mantissa.find_first_not_of("-0."), mantissa.size());
  Merge(
      {.possible = !number->looks_like_code,
       .needs_float = number->has_exponent,
       .passes_bigint = number->whole_digits > kMaxInt64Digits &&
                        !RangeOf(kBigIntType)
                             .Contains(ParseDecimal(number->text, 0).value_or(kPowersOfTen.back())),
       .whole_digits = number->whole_digits,
       .scale = number->written_scale,
       .significant_digits =
           static_cast<int>(std::ranges::count_if(mantissa.substr(first), IsDigit))});
}

void TypeEvidence::Numbers::Merge(const Numbers& other) {
  possible = possible && other.possible;
  needs_float = needs_float || other.needs_float;
  passes_bigint = passes_bigint || other.passes_bigint;
  whole_digits = std::max(whole_digits, other.whole_digits);
  scale = std::max(scale, other.scale);
  significant_digits = std::max(significant_digits, other.significant_digits);
}

Type TypeEvidence::Numbers::BestType() const {
  const int digits = whole_digits + scale;
  // Up to 15 digits always survive a double; 16 and 17 do if they were printed from one.
  const bool fits_double = significant_digits <= kDoubleDigits &&
                           whole_digits <= kMaxDoubleExponent + 1 &&
                           (needs_float || whole_digits < 16);
  if (fits_double && (needs_float || scale > kMaxUsualScale)) {
    return kDoubleType;
  }
  if (needs_float || digits > kMaxNumericDigits) {
    return kTextType;
  }
  if (scale == 0 && !passes_bigint) {
    return kBigIntType;
  }
  return Type::Numeric(digits <= kMaxInt64Digits ? kMaxInt64Digits : kMaxNumericDigits, scale);
}

TypeEvidence::TypeEvidence(const ValueOptions& options) : date_order_(options.date_order) {
  with_point_.possible = options.decimal_mark != DecimalMark::kComma;
  with_comma_.possible = options.decimal_mark != DecimalMark::kPoint;
}

void TypeEvidence::AddDeclaration(const SourceColumn& column) {
  if (column.type) {
    declared_ = CommonType(declared_.value_or(*column.type), *column.type);
  }
  has_undeclared_ = has_undeclared_ || !column.type;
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
    with_point_.Merge({.whole_digits = digits, .significant_digits = digits});
    with_comma_.Merge({.whole_digits = digits, .significant_digits = digits});
    return;
  }
  text = TrimPadding(text);
  if (text.empty() || text == "NULL" || text == "\\N") {
    return;
  }
  has_values_ = true;
  may_be_boolean_ = may_be_boolean_ && IsOneOf(text, {"true", "false", "yes", "no"});
  with_point_.Add(text, DecimalMark::kPoint);
  with_comma_.Add(text, DecimalMark::kComma);
  if (may_be_time_) {
    AddTime(text);
  }
}

void TypeEvidence::AddTime(std::string_view text) {
  std::string year_first(text);
  if (const std::optional<LocalDate> date = LocalDate::Read(text)) {
    DateOrder order = date_order_;
    if (order == DateOrder::kUnknown) {
      // `1.2.10` is as likely a version, and `10-12-14` a sort code.
      may_be_time_ = !date->has_short_year() || text.find('/') != text.npos ||
                     std::ranges::any_of(text, IsLetter);
      order = ParseDate(date->YearFirst(DateOrder::kDayFirst)) ? DateOrder::kDayFirst
                                                               : DateOrder::kMonthFirst;
    }
    year_first = date->YearFirst(order);
  } else if (const auto digits = std::ranges::find_if_not(text, IsDigit) - text.begin();
             digits == 3 || (digits > 4 && text.find('T') != 8) ||
             EqualsIgnoringCase(text, "epoch")) {
    may_be_time_ = false;  // Such as the part number `123-4-5`.
  }
  const std::optional<std::int64_t> instant = ParseTimestampTz(year_first, absl::UTCTimeZone());
  may_be_time_ = may_be_time_ && instant;
  if (may_be_time_ &&
      (text.find(':') != text.npos || text.find('T') == 8 || text.find('T') == 10)) {
    static const absl::TimeZone kElsewhere = absl::FixedTimeZone(3600);
    has_clock_ = true;
    has_zone_ = has_zone_ || instant == ParseTimestampTz(year_first, kElsewhere);
  }
}

void TypeEvidence::Merge(const TypeEvidence& other) {
  has_values_ = has_values_ || other.has_values_;
  may_be_boolean_ = may_be_boolean_ && other.may_be_boolean_;
  may_be_time_ = may_be_time_ && other.may_be_time_;
  has_clock_ = has_clock_ || other.has_clock_;
  has_zone_ = has_zone_ || other.has_zone_;
  with_point_.Merge(other.with_point_);
  with_comma_.Merge(other.with_comma_);
}

DecimalMark TypeEvidence::shown_mark() const {
  if (with_point_.possible == with_comma_.possible) {
    return DecimalMark::kUnknown;
  }
  return with_point_.possible ? DecimalMark::kPoint : DecimalMark::kComma;
}

Type TypeEvidence::TypeOfTexts(DecimalMark usual_mark) const {
  if (may_be_boolean_) {
    return kBooleanType;
  }
  if (with_comma_.possible && (!with_point_.possible || usual_mark == DecimalMark::kComma)) {
    return with_comma_.BestType();
  }
  if (with_point_.possible) {
    return with_point_.BestType();
  }
  if (may_be_time_) {
    return has_zone_ ? kTimestampTzType : (has_clock_ ? kTimestampType : kDateType);
  }
  return kTextType;
}

Type TypeEvidence::BestType(DecimalMark usual_mark) const {
  if (!has_undeclared_ || !has_values_) {
    return declared_.value_or(kTextType);
  }
  const Type found = TypeOfTexts(usual_mark);
  return CommonType(declared_.value_or(found), found);
}

}  // namespace orrery::sources
