#include "engine/expression/lenient_casts.h"

#include <algorithm>
#include <utility>

#include "engine/expression/cast_kernel.h"
#include "engine/expression/evaluator.h"
#include "engine/expression/folding.h"
#include "engine/expression/json_extraction.h"
#include "engine/expression/row_kernel.h"
#include "proto/types/array.h"
#include "proto/types/error.h"
#include "proto/types/value_text.h"
#include "runtime/task_scope.h"

// Texts, numbers, jsonb and arrays are converted without exceptions, which cost a hundred times as
// much as a row.

namespace orrery {
namespace {

Column ParseOrNull(const Operand& argument, Type type, const Call& call) {
  const Column texts = argument.Expanded(call.rows);
  Column result(type);
  result.Reserve(call.rows);
  WorkMeter meter;
  for (std::size_t row = 0; row < call.rows; ++row) {
    const std::string_view text = texts.values<std::string_view>()[row];
    meter.Add(text.size());
    if (texts.IsNull(row) || !AppendParsedValue(text, call.zone, result)) {
      result.AppendNull();
    }
  }
  return result;
}

std::optional<Column> TryToEvaluate(const Evaluator& cast, const Column& values) {
  try {
    return cast.Evaluate({values.size(), {values}});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kBadValue) {
      throw;
    }
    return std::nullopt;
  }
}

/// For any other cast: a batch that fails is tried again, a row at a time.
Column EvaluateOrNull(const Evaluator& cast, const Call& call) {
  const Column values = call.arguments[0].Expanded(call.rows);
  if (std::optional<Column> all = TryToEvaluate(cast, values)) {
    return *std::move(all);
  }
  Column result(call.type);
  for (std::size_t row = 0; row < call.rows; ++row) {
    TaskScope::Check();
    const std::optional<Column> one = TryToEvaluate(cast, values.Slice(row, 1));
    one ? result.AppendColumn(*one) : result.AppendNull();
  }
  return result;
}

/// An array fails if one of its elements does.
Column ElementsOrNull(const Kernel& of_elements, const Call& call) {
  const Column arrays = call.arguments[0].Expanded(call.rows);
  FlatArrays flat = Flatten(arrays);
  const Operand before{flat.elements};
  flat.elements =
      before.column.empty()
          ? Column(call.type.element())
          : of_elements({{&before, 1}, before.column.size(), call.type.element(), call.zone});
  Column result = Nest(flat).WithType(call.type);
  result.AddNullsOf(arrays);
  for (std::size_t row = 0; row < call.rows; ++row) {
    for (std::uint32_t element = flat.starts[row]; element < flat.starts[row + 1]; ++element) {
      if (flat.elements.IsNull(element) && !before.column.IsNull(element)) {
        result.mutable_nulls()[row] = 1;
      }
    }
  }
  return result;
}

Kernel LenientKernel(Type from, Type to, const ExpressionContext& context) {
  if (from.is_array() && to.is_array()) {
    return [of_elements = LenientKernel(from.element(), to.element(), context)](const Call& call) {
      return ElementsOrNull(of_elements, call);
    };
  }
  // A cast cuts a text that is too long, where reading it would fail.
  if ((from.is_string() && !to.is_string() && to.max_length == 0 &&
       !to.element().is_object_name()) ||
      (from == kJsonType && to == kJsonbType)) {
    return [](const Call& call) { return ParseOrNull(call.arguments[0], call.type, call); };
  }
  if (from == kJsonbType && (to.is_number() || to == kBooleanType)) {
    return TryCastJsonbScalars;
  }
  if (from.is_number() && to.is_number() && to != kOidType) {
    return [](const Call& call) {
      return Convert(call.arguments[0].Expanded(call.rows), call.type, OutOfRange::kNull);
    };
  }
  return
      [evaluator = Evaluator(MakeCast(MakeColumn(ColumnId{}, from), to, context), FirstColumns(1))](
          const Call& call) { return EvaluateOrNull(evaluator, call); };
}

}  // namespace

ExpressionPtr MakeTryCast(ExpressionPtr argument, Type type, const ExpressionContext& context) {
  if (argument->untyped && !(argument->inferred_type && argument->constant.is_null())) {
    try {
      return MakeWrittenCast(argument, type, context);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kBadValue && error.code() != ErrorCode::kNotFound) {
        throw;
      }
    }
  }
  argument = SettleType(std::move(argument));
  const ExpressionPtr cast = MakeWrittenCast(MakeColumn(ColumnId{}, argument->type), type, context);
  if (cast->kind == ExpressionKind::kColumn) {
    return argument;
  }
  Kernel kernel = LenientKernel(argument->type, cast->type, context);
  return FoldCall({"try_cast", std::move(kernel), context.zone}, {std::move(argument)}, cast->type);
}

ExpressionPtr MakeInputTest(ExpressionPtr text, Type type, const ExpressionContext& context) {
  const auto test = [type](const Call& call) {
    const Column values = ParseOrNull(call.arguments[0], type, call);
    ResultWriter writer(call, ResultWriter::Nulls::kFromArguments);
    for (std::size_t row = 0; row < call.rows; ++row) {
      writer.Write(row, !values.IsNull(row));
    }
    return writer.Finish();
  };
  return FoldCall({"pg_input_is_valid", test, context.zone},
                  {std::move(text), MakeConstant(Value::Text(type.ToString()))}, kBooleanType);
}

}  // namespace orrery
