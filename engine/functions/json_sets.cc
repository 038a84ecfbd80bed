// The functions that give a row for each part of a JSON value.

#include <absl/strings/ascii.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "engine/functions/json_functions.h"
#include "engine/functions/set_function.h"
#include "proto/types/array.h"
#include "proto/types/error.h"
#include "proto/types/json_text.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

template <typename Document>
Document OfKind(JsonKind kind, Document value) {
  if (value.kind() != kind) {
    Fail(ErrorCode::kBadValue, "A JSON {} is needed here, but the value is a JSON {}.",
         KindName(kind), KindName(value.kind()));
  }
  return value;
}

template <typename Document>
Document ReadableDocument(JsonKind kind, const Call& call, std::size_t row) {
  const Document document = OfKind(kind, Document(ArgumentAt(call, 0, row)));
  if constexpr (std::is_same_v<Document, JsonText>) {
    document.CheckEscapes();
  }
  return document;
}

void AppendOrNull(const std::optional<std::string_view>& text, Column& column) {
  text ? column.Append(*text) : column.AppendNull();
}

/// An array gives a column of values. An object gives one of keys, and perhaps one of values.
template <typename Document, JsonKind kKind>
auto StartItems(const Call& call, std::size_t row) {
  const bool copies_text = kKind == JsonKind::kArray && call.type == kJsonType;
  const Document document = copies_text ? OfKind(kKind, Document(ArgumentAt(call, 0, row)))
                                        : ReadableDocument<Document>(kKind, call, row);
  return [items = typename Document::Items(document),
          scratch = std::string()](std::span<Column> columns) mutable {
    if (!items.Next()) {
      return false;
    }
    if (kKind == JsonKind::kObject) {
      columns[0].Append(items.key());
    }
    for (Column& values : columns.subspan(kKind == JsonKind::kObject ? 1 : 0)) {
      AppendOrNull(
          values.type().is_json() ? items.value().AsValue() : items.value().AsText(scratch),
          values);
    }
    return true;
  };
}

/// As in PostgreSQL, a string is escaped afresh.
std::string_view WrittenJson(JsonText value, std::string& scratch) {
  if (value.kind() != JsonKind::kString) {
    return value.AsValue();
  }
  std::string characters;
  AppendJsonString(value.AsText(characters).value_or(""), scratch);
  return scratch;
}

std::string_view WrittenJson(Jsonb value, std::string& scratch) {
  value.AppendText(scratch);
  return scratch;
}

/// Reads a part as a value of the column's type. JSON's null is NULL.
template <typename Document>
void AppendField(Document value, absl::TimeZone zone, Column& column) {
  const Type type = column.type();
  if (value.kind() == JsonKind::kNull) {
    return column.AppendNull();
  }
  std::string scratch;
  if (type.is_array() && value.kind() != JsonKind::kString) {
    Column element(type.element());
    for (typename Document::Items items(OfKind(JsonKind::kArray, value)); items.Next();) {
      if (items.value().kind() == JsonKind::kArray) {
        Fail(ErrorCode::kUnsupported, "Arrays have one dimension. Declare the column as jsonb.");
      }
      AppendField(items.value(), zone, element);
      AppendElement(element, element.size() - 1, scratch);
    }
    return column.Append<std::string_view>(scratch);
  }
  const std::string_view text =
      type.is_json() ? WrittenJson(value, scratch) : value.AsText(scratch).value_or("");
  if (!AppendParsedValue(text, zone, column)) {
    FailToParse(text, type);
  }
}

/// A name's key is as it is spelt, or else in lower case.
template <typename Document>
void AppendRecord(Document object, const Schema& fields, absl::TimeZone zone,
                  std::span<Column> columns) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    TaskScope::Check();
    std::optional<Document> value = object.Member(fields[i].name);
    if (const std::string lower = absl::AsciiStrToLower(fields[i].name);
        !value && lower != fields[i].name) {
      value = object.Member(lower);
    }
    value ? AppendField(*value, zone, columns[i]) : columns[i].AppendNull();
  }
}

template <typename Document>
void BindRecord(SetCall& bound, const ExpressionContext& /*context*/) {
  bound.strict = false;
  bound.kernel = RowByRow([fields = bound.columns](const Call& call, std::size_t row) {
    return [&fields, &call, row, is_given = false](std::span<Column> columns) mutable {
      if (std::exchange(is_given, true)) {
        return false;
      }
      if (call.arguments[0].IsNull(row)) {
        std::ranges::for_each(columns, &Column::AppendNull);
      } else {
        AppendRecord(ReadableDocument<Document>(JsonKind::kObject, call, row), fields, call.zone,
                     columns);
      }
      return true;
    };
  });
}

template <typename Document>
void BindRecords(SetCall& bound, const ExpressionContext& /*context*/) {
  bound.kernel = RowByRow([fields = bound.columns](const Call& call, std::size_t row) {
    typename Document::Items items(ReadableDocument<Document>(JsonKind::kArray, call, row));
    return [&fields, &call, items](std::span<Column> columns) mutable {
      const bool has_record = items.Next();
      if (has_record) {
        AppendRecord(OfKind(JsonKind::kObject, items.value()), fields, call.zone, columns);
      }
      return has_record;
    };
  });
}

}  // namespace

void AddJsonSets(FunctionRegistry& registry) {
  using namespace parameters;
  using enum JsonKind;
  const Field key{"key", kTextType};
  const Field text{"value", kTextType};

  const SetKernel json_elements = RowByRow(StartItems<JsonText, kArray>);
  const SetKernel json_members = RowByRow(StartItems<JsonText, kObject>);
  registry.AddSet("json_array_elements", {kJson}, {{"value", kJsonType}}, json_elements);
  registry.AddSet("json_array_elements_text", {kJson}, {text}, json_elements);
  registry.AddSet("json_each", {kJson}, {key, {"value", kJsonType}}, json_members);
  registry.AddSet("json_each_text", {kJson}, {key, text}, json_members);
  registry.AddSet("json_object_keys", {kJson}, {{"", kTextType}}, json_members);
  registry.AddBoundSet("json_to_record", {kJson}, BindRecord<JsonText>).gives_records = true;
  registry.AddBoundSet("json_to_recordset", {kJson}, BindRecords<JsonText>).gives_records = true;

  const SetKernel elements = RowByRow(StartItems<Jsonb, kArray>);
  const SetKernel members = RowByRow(StartItems<Jsonb, kObject>);
  registry.AddSet("jsonb_array_elements", {kJsonb}, {{"value", kJsonbType}}, elements);
  registry.AddSet("jsonb_array_elements_text", {kJsonb}, {text}, elements);
  registry.AddSet("jsonb_each", {kJsonb}, {key, {"value", kJsonbType}}, members);
  registry.AddSet("jsonb_each_text", {kJsonb}, {key, text}, members);
  registry.AddSet("jsonb_object_keys", {kJsonb}, {{"", kTextType}}, members);
  registry.AddBoundSet("jsonb_to_record", {kJsonb}, BindRecord<Jsonb>).gives_records = true;
  registry.AddBoundSet("jsonb_to_recordset", {kJsonb}, BindRecords<Jsonb>).gives_records = true;
}

}  // namespace orrery
