// The operators and functions that take a part of a JSON value.

#include <algorithm>

#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/expression/json_extraction.h"
#include "engine/functions/json_functions.h"
#include "engine/functions/text_lists.h"

namespace orrery {
namespace {

/// Makes a path of a row of the arguments after the document. Nothing if it has a NULL.
using PathReader = std::optional<JsonPath> (*)(std::span<const Operand>, std::size_t row);

template <typename T>
T StepAt(const Operand& step, std::size_t row) {
  return step.column.values<T>()[step.PositionOf(row)];
}

std::optional<JsonPath> ReadArrow(std::span<const Operand> steps, std::size_t row) {
  if (steps[0].IsNull(row)) {
    return std::nullopt;
  }
  return JsonPath{steps[0].type().is_integer()
                      ? JsonStep{.index = StepAt<std::int64_t>(steps[0], row)}
                      : JsonStep{.key = std::string(StepAt<std::string_view>(steps[0], row))}};
}

std::optional<JsonPath> ReadSteps(std::span<const Operand> steps, std::size_t row) {
  JsonPath path;
  for (const Operand& step : steps) {
    if (step.IsNull(row)) {
      return std::nullopt;
    }
    path.push_back(JsonStep::Written(StepAt<std::string_view>(step, row)));
  }
  return path;
}

std::optional<JsonPath> ReadArrayOfSteps(std::span<const Operand> steps, std::size_t row) {
  if (steps[0].IsNull(row)) {
    return std::nullopt;
  }
  const TextLists lists({steps[0].column.Slice(steps[0].PositionOf(row), 1)});
  JsonPath path;
  for (const std::optional<std::string_view>& step : lists[0]) {
    if (!step) {
      return std::nullopt;
    }
    path.push_back(JsonStep::Written(*step));
  }
  return path;
}

Column ExtractByRow(const Call& call, PathReader read) {
  const Operand& documents = call.arguments[0];
  Column result(call.type);
  for (std::size_t row = 0; row < call.rows; ++row) {
    TaskScope::Check();
    if (const std::optional<JsonPath> path = read(call.arguments.subspan(1), row)) {
      result.AppendColumn(
          ExtractJson(documents.column.Slice(documents.PositionOf(row), 1), *path, call.type));
    } else {
      result.AppendNull();
    }
  }
  return result;
}

ExpressionPtr MakeExtraction(std::string name, PathReader read, ExpressionList arguments,
                             Type type) {
  Kernel kernel = [read](const Call& call) { return ExtractByRow(call, read); };
  if (const auto steps = std::span(arguments).subspan(1); std::ranges::all_of(steps, IsConstant)) {
    std::vector<Operand> constants;
    for (const ExpressionPtr& step : steps) {
      constants.push_back({Column::Repeat(step->constant, 1)});
    }
    if (std::optional<JsonPath> path = read(constants, 0)) {
      kernel = JsonExtractor{std::move(*path)};
    }
  }
  return FoldCall({std::move(name), std::move(kernel)}, std::move(arguments), type);
}

template <bool kAsText>
void AddExtractions(FunctionRegistry& registry, Parameter document, std::string_view function) {
  using namespace parameters;
  using Context = const ExpressionContext&;
  static constexpr std::string_view kArrow = kAsText ? "->>" : "->";
  static constexpr std::string_view kPathArrow = kAsText ? "#>>" : "#>";
  static constexpr auto kMake = [](std::string_view name, PathReader read,
                                   ExpressionList arguments) {
    const Type type = kAsText ? kTextType : arguments[0]->type;
    return MakeExtraction(std::string(name), read, std::move(arguments), type);
  };
  for (const Parameter step : {kText, kInteger}) {
    registry.AddExpanded(kArrow, {document, step}, [](ExpressionList arguments, Context) {
      return kMake(kArrow, ReadArrow, std::move(arguments));
    });
  }
  registry.AddExpanded(kPathArrow, {document, kTextArray}, [](ExpressionList arguments, Context) {
    return kMake(kPathArrow, ReadArrayOfSteps, std::move(arguments));
  });
  registry
      .AddExpanded(function, {document, kText},
                   [](ExpressionList arguments, Context) {
                     const std::string name =
                         arguments[0]->type.ToString() + "_extract_path" + (kAsText ? "_text" : "");
                     return kMake(name, ReadSteps, std::move(arguments));
                   })
      .variadic = true;
}

ExpressionPtr ExpandJsonbSubscript(ExpressionList arguments, const ExpressionContext& context) {
  arguments[1] = Promote(arguments[1], kTextType, context);
  return MakeCall("jsonb_extract_path", std::move(arguments), context);
}

}  // namespace

void AddJsonPaths(FunctionRegistry& registry) {
  using namespace parameters;
  AddExtractions<false>(registry, kJsonb, "jsonb_extract_path");
  AddExtractions<true>(registry, kJsonb, "jsonb_extract_path_text");
  AddExtractions<false>(registry, kJson, "json_extract_path");
  AddExtractions<true>(registry, kJson, "json_extract_path_text");
  for (const Parameter subscript : {kText, kInteger}) {
    registry.AddExpanded("[]", {kJsonb, subscript}, ExpandJsonbSubscript);
  }
}

}  // namespace orrery
