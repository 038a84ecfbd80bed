// The functions that make json and jsonb of SQL's values.

#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/functions/json_functions.h"
#include "proto/types/array.h"
#include "proto/types/error.h"
#include "proto/types/json_conversion.h"
#include "proto/types/json_scanner.h"

namespace orrery {
namespace {

constexpr std::string_view kPrettySeparator = ",\n ";

/// Writes one array or object after another, as json or as jsonb.
class ContainerWriter {
 public:
  explicit ContainerWriter(const Call& call) : zone_(call.zone), is_text_(call.type == kJsonType) {}

  /// The two marks matter only to json.
  void Begin(JsonKind kind, std::string_view comma = ", ", std::string_view colon = " : ") {
    is_object_ = kind == JsonKind::kObject;
    comma_ = comma;
    colon_ = colon;
    text_ = is_object_ ? "{" : "[";
    builder_.Clear();
    is_object_ ? builder_.BeginObject() : builder_.BeginArray();
  }

  void Key(const Column& column, std::size_t row) {
    const std::string_view key = AsJsonKey(column, row, zone_, scratch_);
    if (is_text_) {
      Separate();
      AppendJsonString(key, text_);
      text_ += colon_;
    } else {
      builder_.Key(key);
    }
  }

  void Value(const Column& column, std::size_t row) {
    if (!is_text_) {
      AddAsJsonb(column, row, zone_, builder_);
    } else {
      if (!is_object_) {
        Separate();
      }
      AppendNestedAsJson(column, row, zone_, text_);
    }
    CheckTextSize(text_.size() + builder_.byte_count());
  }

  const std::string& End() {
    builder_.End();
    return is_text_ ? text_ += is_object_ ? '}' : ']' : text_.assign(builder_.Finish());
  }

 private:
  void Separate() { text_ += text_.size() > 1 ? comma_ : ""; }

  absl::TimeZone zone_;
  bool is_text_;
  bool is_object_ = false;
  std::string_view comma_;
  std::string_view colon_;
  std::string text_;
  std::string scratch_;
  JsonbBuilder builder_;
};

void AddArguments(std::span<const Operand> arguments, std::size_t row, JsonKind kind,
                  ContainerWriter& writer) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Operand& argument = arguments[i];
    kind == JsonKind::kObject&& i % 2 == 0
        ? writer.Key(argument.column, argument.PositionOf(row))
        : writer.Value(argument.column, argument.PositionOf(row));
  }
}

template <JsonKind kKind>
Column BuildContainers(const Call& call) {
  if (kKind == JsonKind::kObject && call.arguments.size() % 2 != 0) {
    Fail(ErrorCode::kInvalidArgument,
         "An object is built of keys and values in turn, so the arguments must be even in number.");
  }
  ContainerWriter writer(call);
  const auto build = [&](std::size_t row) -> const std::string& {
    writer.Begin(kKind);
    AddArguments(call.arguments, row, kKind, writer);
    return writer.End();
  };
  return MapRowNumbers(call, build, ResultWriter::Nulls::kNone);
}

/// The arguments are whether to break lines, and then names and fields in turn.
Column BuildRows(const Call& call) {
  ContainerWriter writer(call);
  const auto build = [&](std::size_t row) -> const std::string& {
    const bool pretty = ArgumentAt<std::int64_t>(call, 0, row) != 0;
    writer.Begin(JsonKind::kObject, pretty ? kPrettySeparator : ",", ":");
    AddArguments(call.arguments.subspan(1), row, JsonKind::kObject, writer);
    return writer.End();
  };
  Column rows = MapRowNumbers(call, build, ResultWriter::Nulls::kNone);
  rows.AddNullsOf(call.arguments[0].Expanded(call.rows));
  return rows;
}

/// Of one array of keys and values in turn, or of an array of each.
Column ObjectsOfTexts(const Call& call) {
  const Operand& keys = call.arguments.front();
  const Operand& values = call.arguments.back();
  const bool alternate = call.arguments.size() == 1;
  const FlatArrays flat_keys = Flatten(keys.column);
  const FlatArrays flat_values = alternate ? flat_keys : Flatten(values.column);
  ContainerWriter writer(call);
  return MapRowNumbers(call, [&](std::size_t row) -> const std::string& {
    const std::uint32_t* key_bounds = &flat_keys.starts[keys.PositionOf(row)];
    const std::uint32_t* value_bounds = &flat_values.starts[values.PositionOf(row)];
    const std::size_t count = key_bounds[1] - key_bounds[0];
    if (alternate ? count % 2 != 0 : count != value_bounds[1] - value_bounds[0]) {
      Fail(ErrorCode::kBadValue, "An object needs as many values as keys.");
    }
    writer.Begin(JsonKind::kObject);
    for (std::size_t i = 0; i < count; i += alternate ? 2 : 1) {
      writer.Key(flat_keys.elements, key_bounds[0] + i);
      writer.Value(flat_values.elements, value_bounds[0] + i + (alternate ? 1 : 0));
    }
    return writer.End();
  });
}

/// A second argument says whether to break an array's lines.
Column ConvertToJson(const Call& call) {
  const Operand& values = call.arguments[0];
  std::string text;
  return MapRowNumbers(call, [&](std::size_t row) -> const std::string& {
    const bool pretty = call.arguments.size() > 1 && ArgumentAt<std::int64_t>(call, 1, row) != 0;
    text.clear();
    AppendAsJson(values.column, values.PositionOf(row), call.zone, text,
                 pretty ? kPrettySeparator : ",");
    return text;
  });
}

Column ConvertToJsonb(const Call& call) {
  const Operand& values = call.arguments[0];
  JsonbBuilder builder;
  std::string bytes;
  return MapRowNumbers(call, [&](std::size_t row) -> const std::string& {
    builder.Clear();
    AddAsJsonb(values.column, values.PositionOf(row), call.zone, builder);
    return bytes.assign(builder.Finish());
  });
}

ExpressionPtr ExpandArrayToJson(ExpressionList arguments, const ExpressionContext& context) {
  if (!arguments[0]->type.is_array()) {
    Fail(ErrorCode::kInvalidArgument, "array_to_json takes an array, not {}. Use to_json.",
         TypeNames(std::span(arguments).first(1)));
  }
  return FoldCall({"array_to_json", ConvertToJson, context.zone}, std::move(arguments), kJsonType);
}

/// The binder takes the calls that have a row.
// NOLINTNEXTLINE(performance-unnecessary-value-param): Expander takes its arguments by value.
ExpressionPtr ExpandRowToJson(ExpressionList arguments, const ExpressionContext& /*context*/) {
  Fail(ErrorCode::kInvalidArgument,
       "row_to_json takes the name of a table or ROW(...), not {}. Use to_json.",
       TypeNames(std::span(arguments).first(1)));
}

void AddBuilder(FunctionRegistry& registry, std::string_view name, Type type,
                const Kernel& kernel) {
  for (Function* function : {&registry.AddKernel(name, {}, type, kernel),
                             &registry.AddKernel(name, {parameters::kAny}, type, kernel)}) {
    function->variadic = !function->parameters.empty();
    function->strict = false;
  }
}

}  // namespace

ExpressionPtr MakeJsonRow(std::span<const std::string> names, ExpressionList fields, Type type,
                          ExpressionPtr pretty, const ExpressionContext& context) {
  ExpressionList arguments = {std::move(pretty)};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    arguments.push_back(MakeConstant(Value::Text(names[i])));
    arguments.push_back(SettleType(std::move(fields[i])));
  }
  return FoldCall({.name = "row_to_" + type.ToString(),
                   .kernel = BuildRows,
                   .zone = context.zone,
                   .strict = false},
                  std::move(arguments), type);
}

void AddJsonConstructors(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddKernel("to_json", {kAny}, kJsonType, ConvertToJson);
  registry.AddKernel("to_jsonb", {kAny}, kJsonbType, ConvertToJsonb);
  for (Function* function :
       {&registry.AddExpanded("array_to_json", {kAny, kBoolean}, ExpandArrayToJson),
        &registry.AddExpanded("row_to_json", {kAny, kBoolean}, ExpandRowToJson)}) {
    function->defaults = {Value::Boolean(false)};
  }
  AddBuilder(registry, "json_build_array", kJsonType, BuildContainers<JsonKind::kArray>);
  AddBuilder(registry, "jsonb_build_array", kJsonbType, BuildContainers<JsonKind::kArray>);
  AddBuilder(registry, "json_build_object", kJsonType, BuildContainers<JsonKind::kObject>);
  AddBuilder(registry, "jsonb_build_object", kJsonbType, BuildContainers<JsonKind::kObject>);
  for (const Type type : {kJsonType, kJsonbType}) {
    const std::string_view name = type == kJsonType ? "json_object" : "jsonb_object";
    registry.AddKernel(name, {kTextArray}, type, ObjectsOfTexts);
    registry.AddKernel(name, {kTextArray, kTextArray}, type, ObjectsOfTexts);
  }
}

}  // namespace orrery
