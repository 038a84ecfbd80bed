#include "proto/types/json_conversion.h"

#include "proto/types/array.h"
#include "proto/types/error.h"
#include "proto/types/json_scanner.h"
#include "proto/types/text_cursor.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

/// As results show it, except that timestamps follow ISO 8601 strictly.
std::string_view ScalarCharacters(const Column& column, std::size_t row, absl::TimeZone zone,
                                  std::string& scratch) {
  if (column.type().id == TypeId::kText) {
    return column.values<std::string_view>()[row];
  }
  scratch.clear();
  AppendValueText(column, row, zone, scratch);
  const std::size_t space = scratch.find(' ');
  if (!column.type().is_timestamp() || space == scratch.npos) {
    return scratch;
  }
  scratch[space] = 'T';
  if (const std::size_t offset = scratch.find_first_of("+-", space);
      offset != scratch.npos && scratch.find(':', offset) == scratch.npos) {
    scratch.insert(offset + std::string_view("+00").size(), ":00");
  }
  return scratch;
}

/// JSON has no NaN or infinity, so those are strings.
bool IsJsonNumber(Type type, std::string_view characters) {
  return type.is_number() && IsDigit(characters.back());
}

Column ElementsAt(const Column& arrays, std::size_t row) {
  Column elements(arrays.type().element());
  UnpackElements(arrays.values<std::string_view>()[row], elements);
  return elements;
}

}  // namespace

void AppendAsJson(const Column& column, std::size_t row, absl::TimeZone zone, std::string& text,
                  std::string_view separator) {
  const Type type = column.type();
  if (column.IsNull(row)) {
    text += "null";
  } else if (type.is_json() || type == kBooleanType) {
    AppendValueText(column, row, zone, text);
  } else if (type.is_array()) {
    const Column elements = ElementsAt(column, row);
    text += '[';
    for (std::size_t element = 0; element < elements.size(); ++element) {
      text += element > 0 ? separator : "";
      AppendNestedAsJson(elements, element, zone, text);
    }
    text += ']';
  } else {
    std::string scratch;
    const std::string_view characters = ScalarCharacters(column, row, zone, scratch);
    if (IsJsonNumber(type, characters)) {
      text += characters;
    } else {
      AppendJsonString(characters, text);
    }
  }
}

void AppendNestedAsJson(const Column& column, std::size_t row, absl::TimeZone zone,
                        std::string& text) {
  const std::size_t start = text.size();
  AppendAsJson(column, row, zone, text);
  if (column.type().element().is_json() && text.size() - start >= 2 * kMaxJsonDepth) {
    for (JsonScanner scanner(std::string_view(text).substr(start));
         scanner.Next() < JsonScanner::Token::kEnd;) {
      CheckJsonDepth(scanner.depth() + 1);
    }
  }
}

void AddAsJsonb(const Column& column, std::size_t row, absl::TimeZone zone, JsonbBuilder& builder) {
  const Type type = column.type();
  if (column.IsNull(row)) {
    builder.Null();
  } else if (type == kBooleanType) {
    builder.Boolean(column.values<std::int64_t>()[row] != 0);
  } else if (type.is_json()) {
    const std::string_view value = column.values<std::string_view>()[row];
    const auto bytes = type == kJsonbType ? value : ParseJsonb(value);
    if (!bytes) {
      FailToParse(value, kJsonbType);
    }
    builder.Copy(Jsonb(*bytes));
  } else if (type.is_array()) {
    const Column elements = ElementsAt(column, row);
    builder.BeginArray();
    for (std::size_t element = 0; element < elements.size(); ++element) {
      AddAsJsonb(elements, element, zone, builder);
    }
    builder.End();
  } else {
    std::string scratch;
    const std::string_view characters = ScalarCharacters(column, row, zone, scratch);
    if (!IsJsonNumber(type, characters)) {
      builder.String(characters);
    } else if (!builder.Number(characters)) {
      Fail(ErrorCode::kBadValue, "The numbers of a jsonb value have too many digits.");
    }
  }
}

std::string_view AsJsonKey(const Column& column, std::size_t row, absl::TimeZone zone,
                           std::string& scratch) {
  if (column.IsNull(row)) {
    Fail(ErrorCode::kBadValue, "The key of a JSON object cannot be NULL.");
  }
  if (column.type().is_json() || column.type().is_array()) {
    Fail(ErrorCode::kBadValue, "The key of a JSON object cannot be of type {}. Cast it to text.",
         column.type().ToString());
  }
  return ScalarCharacters(column, row, zone, scratch);
}

}  // namespace orrery
