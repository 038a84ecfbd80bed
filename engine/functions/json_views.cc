// The functions that describe a JSON value, or show it another way.

#include "engine/functions/json_functions.h"
#include "proto/types/error.h"
#include "proto/types/json_text.h"
#include "proto/types/jsonb_builder.h"
#include "proto/types/ordered_bytes.h"

namespace orrery {
namespace {

template <typename Document>
std::string_view NameOfKind(std::string_view value) {
  return KindName(Document(value).kind());
}

template <typename Document>
std::int64_t LengthOfJsonArray(std::string_view value) {
  const Document array(value);
  if (array.kind() != JsonKind::kArray) {
    Fail(ErrorCode::kBadValue, "Only an array has a length, and this is a JSON {}.",
         KindName(array.kind()));
  }
  return static_cast<std::int64_t>(array.size());
}

void CopyWithoutNulls(Jsonb value, JsonbBuilder& builder) {
  if (value.kind() < JsonKind::kArray) {
    return builder.Copy(value);
  }
  const bool is_object = value.kind() == JsonKind::kObject;
  is_object ? builder.BeginObject() : builder.BeginArray();
  for (JsonbItems items(value); items.Next();) {
    if (is_object && items.value().kind() == JsonKind::kNull) {
      continue;
    }
    if (is_object) {
      builder.Key(items.key());
    }
    CopyWithoutNulls(items.value(), builder);
  }
  builder.End();
}

std::string StripJsonbNulls(std::string_view value) {
  JsonbBuilder builder;
  CopyWithoutNulls(Jsonb(value), builder);
  return std::string(builder.Finish());
}

/// It also drops all spacing, and writes strings afresh.
std::string StripJsonNulls(std::string_view value) {
  using enum JsonScanner::Token;
  JsonText(value).CheckEscapes();
  JsonScanner scanner(value);
  std::string text;
  for (JsonScanner::Token token = scanner.Next(); token < kEnd; token = scanner.Next()) {
    const std::size_t start = text.size();
    if (token != kEndArray && token != kEndObject && !text.empty() && !text.ends_with('[') &&
        !text.ends_with('{')) {
      text += ',';
    }
    if (token == kKey) {
      AppendJsonString(scanner.Characters(), text);
      text += ':';
      token = scanner.Next();
      if (token == kNull) {
        text.resize(start);
        continue;
      }
    }
    if (token == kString) {
      AppendJsonString(scanner.Characters(), text);
    } else {
      text += scanner.written();
    }
  }
  return text;
}

void AppendIndented(Jsonb value, std::size_t depth, std::string& text) {
  constexpr std::size_t kIndent = 4;
  if (value.kind() < JsonKind::kArray) {
    return value.AppendText(text);
  }
  if (depth == kMaxJsonDepth) {
    FailMalformedBytes();
  }
  const bool is_object = value.kind() == JsonKind::kObject;
  text += is_object ? '{' : '[';
  std::string_view separator = "\n";
  for (JsonbItems items(value); items.Next(); separator = ",\n") {
    text.append(separator).append(kIndent * (depth + 1), ' ');
    if (is_object) {
      AppendJsonString(items.key(), text);
      text += ": ";
    }
    AppendIndented(items.value(), depth + 1, text);
    CheckTextSize(text.size());
  }
  text.append("\n").append(kIndent * depth, ' ').append(is_object ? "}" : "]");
}

std::string IndentedJsonb(std::string_view value) {
  std::string text;
  AppendIndented(Jsonb(value), 0, text);
  return text;
}

}  // namespace

void AddJsonViews(FunctionRegistry& registry) {
  using namespace parameters;
  registry.Add("json_typeof", {kJson}, kTextType, NameOfKind<JsonText>);
  registry.Add("jsonb_typeof", {kJsonb}, kTextType, NameOfKind<Jsonb>);
  registry.Add("json_array_length", {kJson}, kIntegerType, LengthOfJsonArray<JsonText>);
  registry.Add("jsonb_array_length", {kJsonb}, kIntegerType, LengthOfJsonArray<Jsonb>);
  registry.Add("json_strip_nulls", {kJson}, kJsonType, StripJsonNulls);
  registry.Add("jsonb_strip_nulls", {kJsonb}, kJsonbType, StripJsonbNulls);
  registry.Add("jsonb_pretty", {kJsonb}, kTextType, IndentedJsonb);
}

}  // namespace orrery
