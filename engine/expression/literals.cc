#include <algorithm>
#include <charconv>

#include "engine/expression/builders.h"
#include "engine/expression/coercion.h"
#include "proto/types/decimal.h"
#include "proto/types/text_cursor.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

/// The decimals that the text shows, once its exponent is applied.
std::int64_t WrittenScale(std::string_view text) {
  TextCursor cursor(text);
  cursor.TakeWhile([](char c) { return c != '.' && LowerAscii(c) != 'e'; });
  const std::int64_t decimals = cursor.Accept('.') ? std::ssize(cursor.TakeWhile(IsDigit)) : 0;
  std::int64_t exponent = 0;
  cursor.AcceptWord("e");
  const bool shrinks = cursor.AcceptSign();
  cursor.ReadDigits(exponent, 9);
  return std::max<std::int64_t>(decimals + (shrinks ? exponent : -exponent), 0);
}

ExpressionPtr MakeUntyped(Value value, std::shared_ptr<std::optional<Type>> inferred) {
  return std::make_shared<const Expression>(Expression{.type = kTextType,
                                                       .constant = std::move(value),
                                                       .untyped = true,
                                                       .inferred_type = std::move(inferred)});
}

}  // namespace

ExpressionPtr MakeColumn(ColumnId column, Type type) {
  return std::make_shared<const Expression>(
      Expression{.kind = ExpressionKind::kColumn, .type = type, .column = column});
}

ExpressionPtr MakeConstant(Value value) {
  return std::make_shared<const Expression>(
      Expression{.type = value.type(), .constant = std::move(value)});
}

std::optional<Value> ParseExactNumber(std::string_view text) {
  const std::int64_t scale = WrittenScale(text);
  const std::optional<Int128> units =
      scale <= kMaxNumericDigits ? ParseDecimal(text, static_cast<int>(scale)) : std::nullopt;
  if (!units) {
    return std::nullopt;
  }
  const Type type = Type::Numeric(std::max<int>(DigitsOf(*units), scale), static_cast<int>(scale));
  return ExactValue(type, *units);
}

ExpressionPtr MakeNumberLiteral(std::string_view digits) {
  std::int64_t integer = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), integer);
  if (error == std::errc{} && end == digits.data() + digits.size()) {
    return MakeConstant(
        Value::Of(RangeOf(kIntegerType).Contains(integer) ? kIntegerType : kBigIntType, integer));
  }
  const std::optional<Value> exact = ParseExactNumber(digits);
  return MakeConstant(exact ? *exact : ParseValue(digits, kFloatingDecimalType));
}

ExpressionPtr MakeUntypedLiteral(std::string_view text) {
  return MakeUntyped(Value::Text(text), nullptr);
}

ExpressionPtr MakeUntypedList(const Value& texts) {
  return std::make_shared<const Expression>(
      Expression{.type = kTextType,
                 .constant = texts.is_null() ? Value() : Value::Text(ValueText(texts)),
                 .list = {texts},
                 .untyped = true});
}

ExpressionPtr MakeUntypedNull() { return MakeUntyped(Value(), nullptr); }

ExpressionPtr MakeUntypedParameter(std::shared_ptr<std::optional<Type>> inferred) {
  return MakeUntyped(Value(), std::move(inferred));
}

}  // namespace orrery
