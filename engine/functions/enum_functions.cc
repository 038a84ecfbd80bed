#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/functions/registry.h"
#include "proto/types/array.h"
#include "proto/types/enum_type.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

Column ValuesOfEnum(Type type) {
  if (type.id != TypeId::kEnum) {
    Fail(ErrorCode::kInvalidArgument, "This function takes an enum, not {}.", type.ToString());
  }
  Column values(type);
  for (const std::string& value : type.labels.definition->values()) {
    values.Append<std::string_view>(value);
  }
  return values;
}

// NOLINTBEGIN(performance-unnecessary-value-param): Expander takes its arguments by value.
template <bool kLast>
ExpressionPtr EndOfEnum(ExpressionList arguments, const ExpressionContext& /*context*/) {
  const Column values = ValuesOfEnum(arguments[0]->type);
  if (values.empty()) {
    Fail(ErrorCode::kBadValue, "The type \"{}\" has no labels.", values.type().ToString());
  }
  return MakeConstant(values.ValueAt(kLast ? values.size() - 1 : 0));
}

/// A bound that is NULL is none.
ExpressionPtr RangeOfEnum(ExpressionList bounds, const ExpressionContext& context) {
  const Type type = Unify(bounds, "enum_range", context);
  if (bounds.size() == 1) {
    bounds.assign(2, MakeConstant(Value::Null(type)));
  }
  const auto kernel = [values = ValuesOfEnum(type)](const Call& call) {
    ResultWriter writer(call, ResultWriter::Nulls::kNone);
    const ArgumentReader<std::string_view> lows(call.arguments[0]);
    const ArgumentReader<std::string_view> highs(call.arguments[1]);
    for (std::size_t row = 0; row < call.rows; ++row) {
      std::string array;
      for (std::size_t place = 0; place < values.size(); ++place) {
        const std::string_view value = values.values<std::string_view>()[place];
        if ((call.arguments[0].IsNull(row) || value >= lows[row]) &&
            (call.arguments[1].IsNull(row) || value <= highs[row])) {
          AppendElement(values, place, array);
        }
      }
      writer.Write(row, array);
    }
    return writer.Finish();
  };
  return FoldCall({.name = "enum_range", .kernel = kernel, .strict = false}, std::move(bounds),
                  Type::ArrayOf(type));
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace

void AddEnumFunctions(FunctionRegistry& registry) {
  using parameters::kAny;
  registry.AddExpanded("enum_first", {kAny}, EndOfEnum<false>);
  registry.AddExpanded("enum_last", {kAny}, EndOfEnum<true>);
  registry.AddExpanded("enum_range", {kAny}, RangeOfEnum);
  registry.AddExpanded("enum_range", {kAny, kAny}, RangeOfEnum);
}

}  // namespace orrery
