#include "client/sources/values/value_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "client/sources/values/date_spelling.h"
#include "client/sources/values/number_spelling.h"
#include "proto/types/array.h"
#include "proto/types/array_text.h"
#include "proto/types/calendar.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/json_scanner.h"
#include "proto/types/time_text.h"
#include "proto/types/utf8.h"
#include "proto/types/value_loss.h"
#include "proto/types/value_text.h"

namespace orrery::sources {
namespace {

std::string ReadAnyNumber(std::string_view text, Conventions& conventions, std::size_t column,
                          Column& values, Spelling spelling) {
  const Type type = values.type();
  const bool has_comma = text.find(',') != text.npos;
  const bool has_mark = has_comma || text.find('.') != text.npos;
  const auto [mark, doubts_points] = has_mark && spelling == Spelling::kAny
                                         ? conventions.FindDecimalMark(column)
                                         : MarkChoice{DecimalMark::kPoint};
  const bool comma = mark == DecimalMark::kComma;
  const auto number = ReadNumber(text, comma ? DecimalMark::kComma : DecimalMark::kPoint);
  const auto other_reading =
      has_mark && (!number || mark == DecimalMark::kUnknown)
          ? ReadNumber(text, comma ? DecimalMark::kPoint : DecimalMark::kComma)
          : std::nullopt;
  if (other_reading && !number) {
    return fmt::format(
        "{} is not a valid {} where the decimal mark is a {}. If the whole file uses the other, "
        "pass --decimal {}.",
        Quoted(text), type.ToString(), comma ? "comma" : "point", comma ? "point" : "comma");
  }
  if (other_reading && (has_comma || doubts_points)) {
    return fmt::format(
        "{} is ambiguous. Pass --decimal point for {}, or --decimal comma for {}.{}", Quoted(text),
        number->text, other_reading->text,
        number->may_be_list
            ? " If it is a list, make the column text: --create --dry-run prints the DDL to edit."
            : "");
  }
  if (!number) {
    // NaN and Infinity.
    return type.is_float() && AppendParsedValue(text, {}, values) ? "" : WhyNotParsed(text, type);
  }
  if (const std::string_view other =
          number->unit.empty() ? "" : conventions.FindOtherUnit(column, number->unit);
      !other.empty()) {
    return fmt::format(
        "{} has {}, but other values of the column have {}. Write them alike, or make the column "
        "text.",
        Quoted(text), number->unit, other);
  }
  if ((type.is_float() || number->needed_scale > type.scale) && !conventions.options().round) {
    if (const std::string loss = WhyInexact(number->text, type, false); !loss.empty()) {
      return fmt::format("{} {}", Quoted(text), loss);
    }
  }
  bool fits = false;
  if (type.is_integer()) {
    const std::optional<Int128> whole = ParseDecimal(number->text, 0);
    fits = whole && RangeOf(type).Contains(*whole);
    if (fits) {
      values.Append(static_cast<std::int64_t>(*whole));
    }
  } else {
    fits = AppendParsedValue(number->text, {}, values);
  }
  return fits ? "" : fmt::format("{} is out of range for {}.", Quoted(text), type.ToString());
}

/// `text` is `written` with its year first.
std::string ReadYearFirstTime(std::string_view text, std::string_view written,
                              const ValueOptions& options, Column& values) {
  const Type type = values.type();
  if (const std::string loss = WhyInexact(text, type, options.round); !loss.empty()) {
    return fmt::format("{} {}", Quoted(written), loss);
  }
  return AppendParsedValue(text, options.zone, values) ? "" : WhyNotParsed(written, type);
}

std::string ReadAnyTime(std::string_view text, Conventions& conventions, std::size_t column,
                        Column& values) {
  const ValueOptions& options = conventions.options();
  const std::optional<LocalDate> date = LocalDate::Read(text);
  if (!date) {
    return ReadYearFirstTime(WithPlainOffset(text), text, options, values);
  }
  if (date->has_short_year() && options.date_order == DateOrder::kUnknown) {
    return fmt::format(
        "{} is ambiguous, as its year has two digits. Pass --date-order dmy, mdy or ymd.",
        Quoted(text));
  }
  const DateOrder shown = date->ShownOrder();
  const DateOrder found = conventions.FindDateOrder(column, date->separator());
  DateOrder order = found;
  if (order == DateOrder::kUnknown) {
    order = date->is_symmetric() ? DateOrder::kDayFirst : shown;
  }
  const bool day_first_fits = ParseDate(date->YearFirst(DateOrder::kDayFirst)).has_value();
  if (order == DateOrder::kUnknown && day_first_fits) {
    return fmt::format(
        "{} is ambiguous, and no other date shows whether the day or the month comes first. Pass "
        "--date-order dmy or --date-order mdy.",
        Quoted(text));
  }
  if (shown != DateOrder::kUnknown && found != DateOrder::kUnknown && found != shown &&
      options.date_order == DateOrder::kUnknown) {
    return fmt::format(
        "{} has the {} first, unlike the dates before it. Write them alike, or pass --date-order.",
        Quoted(text), shown == DateOrder::kDayFirst ? "day" : "month");
  }
  return ReadYearFirstTime(WithPlainOffset(date->YearFirst(order)), text, options, values);
}

/// The text of each element of a JSON array, for an array of `type`. Throws: kBadValue.
Column SplitJsonArray(std::string_view text, Type type) {
  using enum JsonScanner::Token;
  Column texts(kTextType);
  JsonScanner scanner(text);
  scanner.Next();
  for (auto token = scanner.Next(); token != kEndArray && token != kFault; token = scanner.Next()) {
    if (token == kNull) {
      texts.AppendNull();
    } else if (type.element().is_json()) {
      texts.Append(scanner.FinishValue());
    } else if (token == kBeginArray || token == kBeginObject) {
      Fail(ErrorCode::kBadValue,
           "{} holds an array or object, which {} cannot hold. Make the column jsonb.",
           Quoted(text), type.ToString());
    } else {
      texts.Append(token == kString ? scanner.Characters() : scanner.written());
    }
  }
  if (scanner.Next() != kEnd) {
    // PostgreSQL writes an array's bounds in brackets too.
    Fail(ErrorCode::kBadValue, "{} is not a valid {}. {}", Quoted(text), type.ToString(),
         text.find("]={") != text.npos ? WhyNotArray(text, type) : scanner.fault());
  }
  return texts;
}

/// Programs write arrays, as `{1,2}` or `[1, 2]`, so their elements have no local spellings.
/// Throws: kBadValue.
void ReadArray(std::string_view text, const ValueOptions& options, Column& arrays) {
  const std::optional<Column> texts =
      text.starts_with('[') ? SplitJsonArray(text, arrays.type()) : SplitArrayText(text);
  if (!texts) {
    FailToParse(text, arrays.type());
  }
  Column elements(arrays.type().element());
  elements.Reserve(texts->size());
  std::string array;
  for (std::size_t row = 0; row < texts->size(); ++row) {
    if (texts->IsNull(row)) {
      elements.AppendNull();
    } else {
      AppendLoadedText(texts->values<std::string_view>()[row], options.zone, options.round,
                       elements);
    }
    AppendElement(elements, row, array);
  }
  arrays.Append<std::string_view>(array);
}

}  // namespace

std::string Quoted(std::string_view text) {
  constexpr std::size_t kShownCharacters = 80;
  const std::string_view shown = FirstCharacters(text, kShownCharacters);
  return fmt::format("\"{}{}\"", shown, shown.size() == text.size() ? "" : "...");
}

std::string ReadValue(std::string_view text, Conventions& conventions, std::size_t column,
                      Column& values, Spelling spelling) {
  const Type type = values.type();
  if (!TakesAnyText(type) && type != kJsonType) {
    text = TrimPadding(text);
  }
  if (type.is_number()) {
    return ReadAnyNumber(text, conventions, column, values, spelling);
  }
  if (type.is_time()) {
    return ReadAnyTime(text, conventions, column, values);
  }
  const ValueOptions& options = conventions.options();
  try {
    type.is_array() ? ReadArray(text, options, values)
                    : AppendLoadedText(text, options.zone, options.round, values);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace orrery::sources
