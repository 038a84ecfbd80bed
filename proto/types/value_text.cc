#include "proto/types/value_text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "proto/types/array_text.h"
#include "proto/types/bytea.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/enum_type.h"
#include "proto/types/error.h"
#include "proto/types/floating_decimal.h"
#include "proto/types/interval.h"
#include "proto/types/json_scanner.h"
#include "proto/types/jsonb.h"
#include "proto/types/jsonb_builder.h"
#include "proto/types/object_name.h"
#include "proto/types/sql_states.h"
#include "proto/types/text_cursor.h"
#include "proto/types/time_text.h"
#include "proto/types/utf8.h"
#include "proto/types/uuid.h"

namespace orrery {
namespace {

/// The shortest text that reads back as `value`, with an exponent where PostgreSQL writes one.
template <typename Float>
void AppendFloat(Float value, Float exponent_from, std::string& text) {
  if (!std::isfinite(value)) {
    text += std::isnan(value) ? "NaN" : (value > 0 ? "Infinity" : "-Infinity");
    return;
  }
  const Float size = std::abs(value);
  const bool plain = size == 0 || (size >= static_cast<Float>(1e-4) && size < exponent_from);
  std::array<char, 40> digits{};
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value, format).ptr);
}

void AppendText(std::int64_t value, Type type, absl::TimeZone zone, std::string& text) {
  switch (type.id) {
    case TypeId::kBoolean:
      text += value != 0 ? "true" : "false";
      return;
    case TypeId::kDate:
      return AppendDate(value, text);
    case TypeId::kTimestamp:
      return AppendTimestamp(value, text);
    case TypeId::kTimestampTz:
      return AppendTimestampTz(value, zone, text);
    case TypeId::kTime:
      return AppendClock(value, text);
    default:
      return AppendDecimal(value, type.scale, text);
  }
}

void AppendText(Int128 value, Type type, absl::TimeZone /*zone*/, std::string& text) {
  if (type.id == TypeId::kInterval) {
    AppendInterval(Interval::Unpack(value), text);
  } else if (type.id == TypeId::kUuid) {
    AppendUuid(value, text);
  } else if (type.is_floating_decimal()) {
    FloatingDecimal::Unpack(value).AppendTo(text);
  } else {
    AppendDecimal(value, type.scale, text);
  }
}

void AppendText(double value, Type type, absl::TimeZone /*zone*/, std::string& text) {
  if (type.id == TypeId::kReal) {
    AppendFloat(static_cast<float>(value), 1e6F, text);
  } else {
    AppendFloat(value, 1e15, text);
  }
}

void AppendText(std::string_view value, Type type, absl::TimeZone zone, std::string& text) {
  switch (type.id) {
    case TypeId::kBytea:
      text += "\\x";
      return AppendHex(value, text);
    case TypeId::kChar:
      text += value;
      text.append(type.max_length - std::min<std::size_t>(type.max_length, CountCharacters(value)),
                  ' ');
      return;
    case TypeId::kJsonb:
      return Jsonb(value).AppendText(text);
    case TypeId::kArray:
      return AppendArrayText(value, type, zone, text);
    case TypeId::kEnum:
      text += EnumType::LabelOf(value);
      return;
    case TypeId::kObjectName:
      text += ShownNameOf(value);
      return;
    default:
      text += value;
  }
}

std::optional<std::int64_t> ParseBoolean(std::string_view text) {
  text = TrimSpaces(text);
  const auto abbreviates = [&](std::string_view word, std::size_t least = 1) {
    return text.size() >= least && EqualsIgnoringCase(word.substr(0, text.size()), text);
  };
  if (text == "1" || abbreviates("true") || abbreviates("yes") || abbreviates("on", 2)) {
    return 1;
  }
  if (text == "0" || abbreviates("false") || abbreviates("no") || abbreviates("off", 2)) {
    return 0;
  }
  return std::nullopt;
}

template <typename Number>
std::errc ReadNumber(std::string_view text, Number& value) {
  text = TrimSpaces(text);
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  return ReadNumber(text, value) == std::errc{} ? std::optional(value) : std::nullopt;
}

/// As in SQL, spaces past a varchar's length are dropped.
std::optional<std::string_view> FitText(std::string_view text, Type type) {
  if (type.in_postgres == PostgresType::kInternalChar) {
    return FirstCharacters(text, 1);
  }
  if (type.max_length == 0 || text.size() <= type.max_length) {
    return text;
  }
  const std::string_view kept = FirstCharacters(text, type.max_length);
  return text.find_first_not_of(' ', kept.size()) == text.npos ? std::optional(kept) : std::nullopt;
}

template <typename Physical, typename T>
bool AppendIfPresent(const std::optional<T>& value, Column& column) {
  if (value) {
    column.Append(static_cast<Physical>(*value));
  }
  return value.has_value();
}

bool AppendParsedBigInt(std::string_view text, Column& column) {
  const std::optional<std::int64_t> number = ParseNumber<std::int64_t>(text);
  return number && column.type().in_postgres == PostgresType::kOid
             ? AppendIfPresent<std::int64_t>(OidOfInteger(*number), column)
             : AppendIfPresent<std::int64_t>(number, column);
}

/// A name takes a catalog to read, so only a number will do here.
bool AppendParsedObjectName(std::string_view text, Column& column) {
  const std::optional<std::uint32_t> oid = OidInPlaceOfName(text);
  if (oid) {
    column.Append<std::string_view>(ObjectNameValue(*oid, ""));
  }
  return oid.has_value();
}

bool AppendTime(std::optional<std::int64_t> micros, Column& column) {
  if (micros) {
    column.Append(RoundSeconds(*micros, column.type()));
  }
  return micros.has_value();
}

bool AppendParsedDecimal(std::string_view text, Column& column) {
  const Type type = column.type();
  if (type.is_floating_decimal()) {
    const std::optional<FloatingDecimal> number = FloatingDecimal::Parse(text);
    return number && AppendIfPresent<Int128>(std::optional(number->Pack()), column);
  }
  const std::optional<Int128> units = ParseDecimal(text, type.scale);
  if (!units || !FitsDigits(*units, type.precision)) {
    return false;
  }
  return type.physical() == Physical::kInt64 ? AppendIfPresent<std::int64_t>(units, column)
                                             : AppendIfPresent<Int128>(units, column);
}

bool IsOutOfRange(std::string_view text, Type type) {
  if (type.is_integer()) {
    std::int64_t integer = 0;
    return ReadNumber(text, integer) != std::errc::invalid_argument;
  }
  double number = 0;
  return type.is_number() && ReadNumber(text, number) != std::errc::invalid_argument &&
         std::isfinite(number);
}

std::string Advice(std::string_view text, Type type) {
  switch (type.id) {
    case TypeId::kDate:
      return "Write it as YYYY-MM-DD.";
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return "Write it as YYYY-MM-DD HH:MM:SS.";
    case TypeId::kTime:
      return "Write it as HH:MM:SS.";
    case TypeId::kUuid:
      return "Write it as 32 hexadecimal digits.";
    case TypeId::kBytea:
      return "Write it as \\x and pairs of hexadecimal digits.";
    case TypeId::kJson:
      return WhyNotJson(text);
    case TypeId::kJsonb:
      return WhyNotJsonb(text);
    case TypeId::kArray:
      return WhyNotArray(text, type);
    case TypeId::kEnum:
      return fmt::format("Its labels are {}.", type.labels.definition->SomeLabels());
    default:
      return "";
  }
}

}  // namespace

void AppendValueText(const Column& column, std::size_t row, absl::TimeZone zone,
                     std::string& text) {
  VisitPhysical(column.type(), [&]<typename T>() {
    AppendText(column.values<T>()[row], column.type(), zone, text);
  });
}

std::string ValueText(const Value& value, absl::TimeZone zone) {
  if (value.is_null()) {
    return "NULL";
  }
  std::string text;
  VisitPhysical(value.type(),
                [&]<typename T>() { AppendText(value.As<T>(), value.type(), zone, text); });
  return text;
}

bool AppendParsedValue(std::string_view text, absl::TimeZone zone, Column& column) {
  switch (column.type().id) {
    case TypeId::kBoolean:
      return AppendIfPresent<std::int64_t>(ParseBoolean(text), column);
    case TypeId::kSmallInt:
      return AppendIfPresent<std::int64_t>(ParseNumber<std::int16_t>(text), column);
    case TypeId::kInteger:
      return AppendIfPresent<std::int64_t>(ParseNumber<std::int32_t>(text), column);
    case TypeId::kBigInt:
      return AppendParsedBigInt(text, column);
    case TypeId::kReal:
      return AppendIfPresent<double>(ParseNumber<float>(text), column);
    case TypeId::kDouble:
      return AppendIfPresent<double>(ParseNumber<double>(text), column);
    case TypeId::kNumeric:
      return AppendParsedDecimal(text, column);
    case TypeId::kText:
      return AppendIfPresent<std::string_view>(FitText(text, column.type()), column);
    case TypeId::kDate:
      return AppendIfPresent<std::int64_t>(ParseDate(text), column);
    case TypeId::kTimestamp:
      return AppendTime(ParseTimestamp(text), column);
    case TypeId::kTimestampTz:
      return AppendTime(ParseTimestampTz(text, zone), column);
    case TypeId::kTime:
      return AppendTime(ParseTimeOfDay(text), column);
    case TypeId::kUuid:
      return AppendIfPresent<Int128>(ParseUuid(text), column);
    case TypeId::kBytea:
      return AppendIfPresent<std::string_view>(ParseBytea(text), column);
    case TypeId::kChar:
      return AppendIfPresent<std::string_view>(FitText(WithoutPadding(text), column.type()),
                                               column);
    case TypeId::kJson:
      return WhyNotJson(text).empty() &&
             AppendIfPresent<std::string_view>(std::optional(text), column);
    case TypeId::kJsonb:
      return AppendIfPresent<std::string_view>(ParseJsonb(text), column);
    case TypeId::kArray:
      return AppendIfPresent<std::string_view>(ParseArray(text, column.type(), zone), column);
    case TypeId::kEnum:
      return AppendIfPresent<std::string_view>(column.type().labels.definition->Find(text), column);
    case TypeId::kObjectName:
      return AppendParsedObjectName(text, column);
    case TypeId::kNone:
    case TypeId::kInterval:
      break;
  }
  const std::optional<Interval> interval = ParseInterval(text);
  return interval && AppendIfPresent<Int128>(std::optional(interval->Pack()), column);
}

std::string WhyNotParsed(std::string_view text, Type type) {
  constexpr std::size_t kShownCharacters = 80;
  const std::string_view shown = FirstCharacters(text, kShownCharacters);
  const std::string quoted = fmt::format("\"{}{}\"", shown, shown == text ? "" : "...");
  if (type.is_string()) {
    return fmt::format("{} is too long for {}.", quoted, type.ToString());
  }
  if (IsOutOfRange(text, type)) {
    return fmt::format("{} is out of range for {}.", quoted, type.ToString());
  }
  const std::string advice = Advice(text, type);
  return fmt::format("{} is not a valid {}.{}{}", quoted, type.ToString(),
                     advice.empty() ? "" : " ", advice);
}

void FailToParse(std::string_view text, Type type) {
  ErrorKind kind = sqlstate::kInvalidText;
  if (type.is_string()) {
    kind = sqlstate::kStringTooLong;
  } else if (IsOutOfRange(text, type)) {
    kind = sqlstate::kNumberOutOfRange;
  } else if (type.is_time() || type.id == TypeId::kTime || type.id == TypeId::kInterval) {
    // Numbers in their places that are no date, as February 30, are a class of their own.
    const bool has_only_fields = text.find_first_of("-:") != text.npos &&
                                 text.find_first_not_of("0123456789-:. T") == text.npos;
    kind = has_only_fields ? sqlstate::kDatetimeOutOfRange : sqlstate::kInvalidDatetime;
  }
  throw Error(kind, WhyNotParsed(text, type));
}

Value ParseValue(std::string_view text, Type type, absl::TimeZone zone) {
  Column column(type);
  if (!AppendParsedValue(text, zone, column)) {
    FailToParse(text, type);
  }
  return column.ValueAt(0);
}

Column FormatColumn(const Column& column, absl::TimeZone zone) {
  Column result = Column::Uninitialized(kTextType, column.size());
  const auto texts = result.mutable_values<std::string_view>();
  std::string text;
  for (std::size_t row = 0; row < column.size(); ++row) {
    text.clear();
    if (!column.IsNull(row)) {
      AppendValueText(column, row, zone, text);
    }
    texts[row] = result.StoreText(text);
  }
  result.AddNullsOf(column);
  return result;
}

Column ParseColumn(const Column& texts, Type type, absl::TimeZone zone) {
  Column result(type);
  result.Reserve(texts.size());
  for (std::size_t row = 0; row < texts.size(); ++row) {
    const std::string_view text = texts.values<std::string_view>()[row];
    if (texts.IsNull(row)) {
      result.AppendNull();
    } else if (!AppendParsedValue(text, zone, result)) {
      FailToParse(text, type);
    }
  }
  return result;
}

}  // namespace orrery
