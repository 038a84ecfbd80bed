#include <algorithm>
#include <array>
#include <vector>

#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/functions/characters.h"
#include "engine/functions/quoting.h"
#include "engine/functions/registry.h"
#include "engine/functions/text_search.h"
#include "engine/parse/tokens.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "proto/types/text_cursor.h"
#include "proto/types/utf8.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

using Context = const ExpressionContext&;
using Integer = std::int64_t;
using Text = std::string_view;

Integer Length(Text text) {
  return static_cast<Integer>(IsAscii(text) ? text.size() : CountCharacters(text));
}

Column Lengths(const Call& call) {
  const Operand& texts = call.arguments[0];
  return !texts.constant && AreAscii(texts.column.values<Text>())
             ? MapValues<Text>(call, [](Text text) { return std::ssize(text); })
             : MapRows<Text>(call, Length);
}

Text First(Text text, Int128 count) {
  const Text bytes = text.substr(0, std::clamp<Int128>(count, 0, text.size()));
  return IsAscii(bytes) ? bytes : FirstCharacters(text, bytes.size());
}

Text After(Text text, Int128 count) { return text.substr(First(text, count).size()); }

Text Substring(Text text, Integer start, Integer count) {
  if (count < 0) {
    Fail(sqlstate::kSubstringError, "A negative substring length is not allowed.");
  }
  return After(First(text, Int128{start} - 1 + count), Int128{start} - 1);
}

Text Left(Text text, Integer count) {
  return First(text, count < 0 ? Length(text) + count : count);
}

Text Right(Text text, Integer count) {
  return After(text, count < 0 ? -Int128{count} : Length(text) - count);
}

Integer Position(Text text, Text part) {
  const std::size_t found = FindText(text, part);
  return found == Text::npos ? 0 : Length(text.substr(0, found)) + 1;
}

std::string Overlay(Text text, Text placed, Integer start, Integer count) {
  if (start < 1) {
    Fail(sqlstate::kSubstringError, "The start of overlay must be 1 or more.");
  }
  return fmt::format("{}{}{}", First(text, start - 1), placed,
                     After(text, Int128{start} - 1 + count));
}

std::string Repeat(Text text, Integer count) {
  CheckTextSize(Int128{count} * text.size());
  const std::size_t bytes = std::max<Integer>(count, 0) * text.size();
  std::string result;
  result.reserve(bytes);
  for (result = text.substr(0, bytes); result.size() < bytes;) {
    result.append(result, 0, bytes - result.size());
  }
  return result;
}

std::string Padding(Text text, Integer length, Text fill) {
  if (length <= Length(text) || fill.empty()) {
    return "";
  }
  const Integer missing = length - Length(text);
  return Repeat(fill, missing / Length(fill)).append(First(fill, missing % Length(fill)));
}

std::string Replace(Text text, Text from, Text to) {
  std::string result;
  result.reserve(text.size() + to.size());
  for (std::size_t found = 0; !from.empty() && (found = FindText(text, from)) != Text::npos;) {
    CheckTextSize(result.append(text.substr(0, found)).append(to).size());
    text.remove_prefix(found + from.size());
  }
  result.append(text);
  return result;
}

std::string Reverse(Text text) {
  std::string result(text.size(), '\0');
  while (!text.empty()) {
    const Text character = TakeCharacter(text);
    character.copy(result.data() + text.size(), character.size());
  }
  return result;
}

Text SplitPart(Text text, Text delimiter, Integer number) {
  if (number == 0) {
    Fail(ErrorCode::kBadValue, "The field position of split_part must not be zero.");
  }
  const auto next = [&](Text rest) {
    return delimiter.empty() ? Text::npos : FindText(rest, delimiter);
  };
  if (number < 0) {
    number += 2;
    for (Text rest = text; next(rest) != Text::npos; ++number) {
      rest.remove_prefix(next(rest) + delimiter.size());
    }
  }
  for (std::size_t found = 0; number > 1 && (found = next(text)) != Text::npos; --number) {
    text.remove_prefix(found + delimiter.size());
  }
  return number == 1 ? text.substr(0, next(text)) : Text();
}

std::string Character(Integer code) {
  if (code < 1 || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
    Fail(ErrorCode::kBadValue, "{} is not the code of a character.", code);
  }
  std::string text;
  AppendCodePoint(static_cast<char32_t>(code), text);
  return text;
}

std::string Hexadecimal(const Call& call, Integer value) {
  const bool wide = call.arguments[0].type().id == TypeId::kBigInt;
  return fmt::format("{:x}",
                     wide ? static_cast<std::uint64_t>(value) : static_cast<std::uint32_t>(value));
}

/// Unlike a cast, concat and format write a boolean as `t` or `f`. A NULL adds nothing.
void AppendArgument(const Call& call, const Operand& argument, std::size_t row, std::string& text) {
  if (argument.IsNull(row)) {
    return;
  }
  if (argument.type() == kBooleanType) {
    text += argument.column.values<Integer>()[argument.PositionOf(row)] != 0 ? 't' : 'f';
  } else {
    AppendValueText(argument.column, argument.PositionOf(row), call.zone, text);
  }
  CheckTextSize(text.size());
}

/// `build` makes the text of a row from the first argument, unless that is NULL.
template <typename Build>
Column BuildFromFirst(const Call& call, Build build) {
  ResultWriter writer(call, ResultWriter::Nulls::kNone);
  const ArgumentReader<Text> firsts(call.arguments[0]);
  std::string text;
  WorkMeter meter;
  for (std::size_t row = 0; row < call.rows; ++row) {
    meter.Add(firsts[row].size() + call.arguments.size());
    if (call.arguments[0].IsNull(row)) {
      writer.WriteNull(row);
    } else {
      text.clear();
      build(firsts[row], row, text);
      writer.Write(row, text);
    }
  }
  return writer.Finish();
}

Column ConcatWithSeparator(const Call& call) {
  return BuildFromFirst(call, [&](Text separator, std::size_t row, std::string& text) {
    Text before;
    for (const Operand& argument : call.arguments.subspan(1)) {
      if (!argument.IsNull(row)) {
        AppendArgument(call, argument, row, text.append(before));
        before = separator;
      }
    }
  });
}

/// `conversion` is `s`, `I` or `L`.
std::string FormattedArgument(const Call& call, const Operand& argument, std::size_t row,
                              char conversion) {
  std::string value;
  AppendArgument(call, argument, row, value);
  if (conversion == 'L') {
    return argument.IsNull(row) ? "NULL" : QuotedLiteral(value);
  }
  if (conversion == 'I' && argument.IsNull(row)) {
    Fail(ErrorCode::kBadValue, "format cannot write NULL as a name, for %I.");
  }
  return conversion == 'I' ? parser::QuoteUnlessPlain(value) : value;
}

/// Takes `%s`, `%I`, `%L`, `%2$s`, `%-10s` and `%%`.
void AppendFormatted(const Call& call, Text format, std::size_t row, std::string& text) {
  Integer next = 1;
  for (TextCursor cursor(format); !cursor.at_end();) {
    if (!cursor.Accept('%') || cursor.Peek() == '%') {
      text += cursor.Take(1);
      continue;
    }
    TextCursor numbered = cursor;
    if (Integer position = 0; numbered.ReadDigits(position, 9) > 0 && numbered.Accept('$')) {
      next = position;
      cursor = numbered;
    }
    const bool to_left = cursor.Accept('-');
    Integer width = 0;
    cursor.ReadDigits(width, 9);
    const char conversion = cursor.Peek();
    if (!cursor.Accept('s') && !cursor.Accept('I') && !cursor.Accept('L')) {
      Fail(ErrorCode::kBadValue, "format supports only %s, %I, %L and %%, but was given \"{}\".",
           First(format, 80));
    }
    if (next < 1 || next >= std::ssize(call.arguments)) {
      Fail(ErrorCode::kBadValue, "Too few arguments for format: it needs argument {}.", next);
    }
    const std::string value = FormattedArgument(call, call.arguments[next++], row, conversion);
    const std::string padding = Padding(value, width, " ");
    CheckTextSize(text.append(to_left ? value : padding).append(to_left ? padding : value).size());
  }
}

Column Format(const Call& call) {
  return BuildFromFirst(call, [&](Text format, std::size_t row, std::string& text) {
    AppendFormatted(call, format, row, text);
  });
}

Column Join(const Call& call) {
  std::string text;
  return MapRows<Text, Text>(call, [&](Text left, Text right) -> const std::string& {
    text.clear();
    return text.append(left).append(right);
  });
}

ExpressionPtr ExpandJoin(ExpressionList arguments, Context context) {
  if (FindCommonType(arguments) == kByteaType) {
    Unify(arguments, "||", context);
    return FoldCall({"||", Join}, std::move(arguments), kByteaType);
  }
  if (FindCommonType(arguments) == kJsonbType) {
    return MakeCall("jsonb_concat", std::move(arguments), context);
  }
  if (!arguments[0]->type.is_string() && !arguments[1]->type.is_string()) {
    FailNoOperator("||", arguments);
  }
  return FoldCall(
      {"||", Join},
      {Promote(arguments[0], kTextType, context), Promote(arguments[1], kTextType, context)},
      kTextType);
}

void AddJoining(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddExpanded("||", {kAny, kAny}, ExpandJoin);
  Function& format = registry.AddKernel("format", {kText, kAny}, kTextType, Format);
  format.defaults = {Value()};
  for (Function* function :
       {&format, &registry.AddKernel("concat_ws", {kText, kAny}, kTextType, ConcatWithSeparator)}) {
    function->variadic = true;
    function->strict = false;
  }
  registry
      .AddExpanded("concat", {kAny},
                   [](ExpressionList arguments, Context context) {
                     arguments.insert(arguments.begin(), MakeConstant(Value::Text("")));
                     return MakeCall("concat_ws", std::move(arguments), context);
                   })
      .variadic = true;
}

void AddParts(FunctionRegistry& registry) {
  using namespace parameters;
  const std::vector<Value> space = {Value::Text(" ")};
  registry.Add("substr", {kText, kInteger, kInteger}, kTextType, Substring);
  registry.Add("substr", {kText, kInteger}, kTextType,
               [](Text text, Integer start) { return After(text, Int128{start} - 1); });
  registry.AddAlias("substring", "substr");
  registry.Add("left", {kText, kInteger}, kTextType, Left);
  registry.Add("right", {kText, kInteger}, kTextType, Right);
  registry.Add("split_part", {kText, kText, kInteger}, kTextType, SplitPart);
  registry
      .Add("lpad", {kText, kInteger, kText}, kTextType,
           [](Text text, Integer length, Text fill) {
             return Padding(text, length, fill).append(First(text, length));
           })
      .defaults = space;
  registry
      .Add("rpad", {kText, kInteger, kText}, kTextType,
           [](Text text, Integer length, Text fill) {
             return Padding(text, length, fill).insert(0, First(text, length));
           })
      .defaults = space;
  registry.Add("overlay", {kText, kText, kInteger, kInteger}, kTextType, Overlay);
  registry.Add("overlay", {kText, kText, kInteger}, kTextType,
               [](Text text, Text placed, Integer start) {
                 return Overlay(text, placed, start, Length(placed));
               });
}

}  // namespace

void AddTextFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddKernel("length", {kText}, kIntegerType, Lengths);
  registry.AddAlias("char_length", "length");
  registry.AddAlias("character_length", "length");
  registry.Add("octet_length", {kText}, kIntegerType, [](Text text) { return std::ssize(text); });
  registry.Add("bit_length", {kText}, kBigIntType, [](Text text) { return std::ssize(text) * 8; });
  registry.Add("strpos", {kText, kText}, kIntegerType, Position);
  registry.AddAlias("position", "strpos");
  registry.Add("starts_with", {kText, kText}, kBooleanType,
               [](Text text, Text start) { return text.starts_with(start); });
  registry.AddAlias("^@", "starts_with");
  registry.Add("lower", {kText}, kTextType, ToLowerCase);
  registry.Add("upper", {kText}, kTextType, ToUpperCase);
  registry.Add("initcap", {kText}, kTextType, TitleCase);
  registry.Add("reverse", {kText}, kTextType, Reverse);
  registry.Add("repeat", {kText, kInteger}, kTextType, Repeat);
  registry.Add("replace", {kText, kText, kText}, kTextType, Replace);
  registry.Add("ascii", {kText}, kIntegerType, [](Text text) {
    return text.empty() ? 0 : Integer{CodePointOf(TakeCharacter(text))};
  });
  registry.Add("chr", {kInteger}, kTextType, Character);
  registry.Add("to_hex", {kInteger}, kTextType, Hexadecimal);
  AddParts(registry);
  AddJoining(registry);
}

}  // namespace orrery
