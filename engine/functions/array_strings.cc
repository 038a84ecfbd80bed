// From text to arrays, and back.

#include <algorithm>
#include <utility>

#include "engine/functions/array_arguments.h"
#include "engine/functions/characters.h"
#include "engine/functions/text_search.h"
#include "proto/types/array.h"
#include "proto/types/array_text.h"
#include "proto/types/error.h"
#include "proto/types/text_cursor.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

using Text = std::string_view;

/// Without a delimiter, each character is a part.
std::string SplitText(Text text, std::optional<Text> delimiter, std::optional<Text> null_text) {
  std::string array;
  const auto add = [&](Text part) {
    if (part == null_text) {
      array += kNullElement;
    } else {
      AppendTextElement(part, array);
    }
  };
  if (!delimiter) {
    while (!text.empty()) {
      add(TakeCharacter(text));
    }
  } else if (!text.empty()) {
    for (std::size_t end = 0;
         !delimiter->empty() && (end = FindText(text, *delimiter)) != Text::npos;
         text.remove_prefix(end + delimiter->size())) {
      add(text.substr(0, end));
    }
    add(text);
  }
  return array;
}

Column StringToArray(const Call& call) {
  return MapAllRows(call, [&](std::size_t row) {
    const std::optional<Text> text = BytesOrNull(call.arguments[0], row);
    return text ? std::optional(SplitText(*text, BytesOrNull(call.arguments[1], row),
                                          BytesOrNull(call.arguments[2], row)))
                : std::nullopt;
  });
}

Column ArrayToString(const Call& call) {
  return MapAllRows(call, [&](std::size_t row) -> std::optional<std::string> {
    const std::optional<Text> array = BytesOrNull(call.arguments[0], row);
    const std::optional<Text> delimiter = BytesOrNull(call.arguments[1], row);
    const std::optional<Text> null_text = BytesOrNull(call.arguments[2], row);
    if (!array || !delimiter) {
      return std::nullopt;
    }
    std::string joined;
    Text before;
    WorkMeter meter;
    VisitElementTexts(*array, call.arguments[0].type(), call.zone, [&](std::optional<Text> text) {
      if (text || null_text) {
        joined.append(std::exchange(before, *delimiter)).append(text ? *text : *null_text);
        CheckTextSize(joined.size());
      }
      meter.Add(sizeof(Text));
    });
    return joined;
  });
}

/// Nothing unless a name comes next. One without quotes is folded to lower case.
std::optional<std::string> ReadIdentifier(TextCursor& cursor) {
  std::string name;
  if (cursor.Accept('"')) {
    while (name += cursor.TakeWhile([](char c) { return c != '"'; }), cursor.Accept('"')) {
      if (!cursor.Accept('"')) {
        return name.empty() ? std::nullopt : std::optional(name);
      }
      name += '"';
    }
    return std::nullopt;
  }
  const auto may_begin = [](char c) { return IsLetter(c) || c == '_' || (c & 0x80) != 0; };
  if (!may_begin(cursor.Peek())) {
    return std::nullopt;
  }
  name = cursor.TakeWhile([&](char c) { return may_begin(c) || IsDigit(c) || c == '$'; });
  std::ranges::transform(name, name.begin(), LowerAscii);
  return name;
}

std::string ParseIdentifier(Text text, std::int64_t is_strict) {
  std::string array;
  TextCursor cursor(text);
  bool is_valid = true;
  do {
    cursor.SkipSpaces();
    const std::optional<std::string> name = ReadIdentifier(cursor);
    is_valid = name.has_value();
    AppendTextElement(name.value_or(""), array);
    cursor.SkipSpaces();
  } while (is_valid && cursor.Accept('.'));
  if (!is_valid || (is_strict != 0 && !cursor.at_end())) {
    Fail(ErrorCode::kBadValue, "\"{}\" is not a valid identifier.", FirstCharacters(text, 80));
  }
  return array;
}

}  // namespace

void AddArrayStringFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  for (Function* function : {&registry.AddKernel("string_to_array", {kText, kText, kText},
                                                 kTextArrayType, StringToArray),
                             &registry.AddKernel("array_to_string", {kAnyArray, kText, kText},
                                                 kTextType, ArrayToString)}) {
    function->defaults = {Value()};
    function->strict = false;
  }
  registry
      .AddBoundSet("string_to_table", {kText, kText, kText},
                   [](SetCall& call, const ExpressionContext& context) {
                     call = SetOfElements(MakeCall("string_to_array", call.arguments, context));
                   })
      .defaults = {Value()};
  registry.Add("parse_ident", {kText, kBoolean}, kTextArrayType, ParseIdentifier).defaults = {
      Value::Boolean(true)};
}

}  // namespace orrery
