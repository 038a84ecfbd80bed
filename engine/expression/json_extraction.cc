#include "engine/expression/json_extraction.h"

#include <optional>
#include <type_traits>

#include "engine/expression/work_meter.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

template <typename Document>
Column ExtractParts(const Column& documents, const JsonPath& path, Type type) {
  Column result = Column::Uninitialized(type, documents.size());
  result.ShareTextOf(documents);
  const auto parts = result.mutable_values<std::string_view>();
  const auto nulls = result.mutable_nulls();
  std::string scratch;
  WorkMeter meter;
  const auto extract = [&](std::string_view bytes) -> std::optional<std::string_view> {
    meter.Add(bytes.size());
    const Document document(bytes);
    if constexpr (std::is_same_v<Document, JsonText>) {
      document.CheckEscapes();
    }
    const std::optional<Document> part = Follow(document, path);
    if (!part) {
      return std::nullopt;
    }
    const auto text = type.is_json() ? part->AsValue() : part->AsText(scratch);
    return text && text->data() == scratch.data() ? result.StoreText(*text) : text;
  };
  const auto values = documents.values<std::string_view>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    const auto part = documents.IsNull(row) ? std::nullopt : extract(values[row]);
    parts[row] = part.value_or("");
    nulls[row] = part ? 0 : 1;
  }
  return result;
}

bool AppendRounded(std::string_view number, Column& integers) {
  const std::optional<Int128> rounded = ParseDecimal(number, 0);
  const bool fits = rounded && RangeOf(integers.type()).Contains(*rounded);
  if (fits) {
    integers.Append(static_cast<std::int64_t>(*rounded));
  }
  return fits;
}

Column ReadJsonbScalars(const Call& call, bool is_lenient) {
  const Column documents = call.arguments[0].Expanded(call.rows);
  const JsonKind wanted = call.type.is_number() ? JsonKind::kNumber : JsonKind::kBoolean;
  Column result(call.type);
  result.Reserve(call.rows);
  std::string text;
  for (std::size_t row = 0; row < call.rows; ++row) {
    const auto bytes = documents.values<std::string_view>()[row];
    if (documents.IsNull(row) || (is_lenient && Jsonb(bytes).kind() != wanted)) {
      result.AppendNull();
      continue;
    }
    const Jsonb value(bytes);
    if (value.kind() != wanted) {
      Fail(ErrorCode::kBadValue, "Cannot cast a jsonb {} to {}.{}", KindName(value.kind()),
           call.type.ToString(),
           value.kind() <= JsonKind::kString ? " Take it as text first, with ->>." : "");
    }
    text.clear();
    value.AppendText(text);
    if (!(call.type.is_integer() ? AppendRounded(text, result)
                                 : AppendParsedValue(text, call.zone, result))) {
      if (!is_lenient) {
        Fail(sqlstate::kNumberOutOfRange, "The jsonb number {:.80} is out of range for {}.", text,
             call.type.ToString());
      }
      result.AppendNull();
    }
  }
  return result;
}

}  // namespace

Column JsonExtractor::operator()(const Call& call) const {
  return ExtractJson(call.arguments[0].Expanded(call.rows), path, call.type);
}

Column ExtractJson(const Column& documents, const JsonPath& path, Type type) {
  return documents.type() == kJsonbType ? ExtractParts<Jsonb>(documents, path, type)
                                        : ExtractParts<JsonText>(documents, path, type);
}

Column CastJsonbScalars(const Call& call) { return ReadJsonbScalars(call, /*is_lenient=*/false); }

Column TryCastJsonbScalars(const Call& call) { return ReadJsonbScalars(call, /*is_lenient=*/true); }

}  // namespace orrery
