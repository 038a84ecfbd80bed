// Functions that choose among values of any type, and those that describe the request.

#include <algorithm>

#include "engine/expression/coercion.h"
#include "engine/expression/compare_kernel.h"
#include "engine/expression/folding.h"
#include "engine/expression/json_comparison.h"
#include "engine/functions/registry.h"

namespace orrery {
namespace {

using Context = const ExpressionContext&;

Column NullIfEqual(const Call& call) {
  Column result = call.arguments[0].Expanded(call.rows);
  const Truths equal = CompareRows(CompareOp::kEqual, {result}, call.arguments[1], call.rows);
  std::ranges::transform(
      equal, result.mutable_nulls(), result.mutable_nulls().begin(),
      [](std::uint8_t truth, std::uint8_t null) { return null | truth / kTrue; });
  return result;
}

/// NULLs are passed over.
Column Extreme(const Call& call, CompareOp beats) {
  Column best = call.arguments[0].Expanded(call.rows);
  for (const Operand& rival : call.arguments.subspan(1)) {
    const Truths wins = CompareRows(beats, rival, {best}, call.rows);
    const auto nulls = best.may_have_nulls() ? best.mutable_nulls() : std::span<std::uint8_t>();
    VisitPhysical(call.type, [&]<typename T>() {
      const auto values = best.mutable_values<T>();
      const auto rivals = rival.column.values<T>();
      if (nulls.empty()) {
        const std::size_t step = rival.constant ? 0 : 1;
        for (std::size_t row = 0; row < values.size(); ++row) {
          values[row] = *(wins[row] == kTrue ? &rivals[row * step] : &values[row]);
        }
        return;
      }
      for (std::size_t row = 0; row < call.rows; ++row) {
        const bool fills = wins[row] == kUnknown && !rival.IsNull(row);
        values[row] = wins[row] == kTrue || fills ? rivals[rival.PositionOf(row)] : values[row];
        if (fills) {
          nulls[row] = 0;
        }
      }
    });
    best.ShareTextOf(rival.column);
  }
  return best;
}

ExpressionPtr CallUnified(std::string_view name, Kernel kernel, ExpressionList arguments,
                          Context context) {
  const Type type = Unify(arguments, name, context);
  RefuseJsonText(type, name);
  return FoldCall({.name = std::string(name), .kernel = std::move(kernel), .strict = false},
                  std::move(arguments), type);
}

template <CompareOp kBeats>
ExpressionPtr ExpandExtreme(ExpressionList arguments, Context context) {
  return CallUnified(
      kBeats == CompareOp::kGreater ? "greatest" : "least",
      [](const Call& call) { return Extreme(call, kBeats); }, std::move(arguments), context);
}

ExpressionPtr ExpandNullIf(ExpressionList arguments, Context context) {
  // Beside a char(n), a varchar(n) is compared without its trailing spaces, but keeps them.
  const Type left = arguments[0]->type;
  const Type right = arguments[1]->type;
  if ((left.id == TypeId::kChar || right.id == TypeId::kChar) && left.max_length != 0 &&
      right.max_length != 0) {
    return MakeCase(
        {{MakeCompare(CompareOp::kEqual, arguments[0], arguments[1], context), MakeUntypedNull()}},
        arguments[0], context);
  }
  return CallUnified("nullif", NullIfEqual, std::move(arguments), context);
}

template <bool kNull>
Column CountNulls(const Call& call) {
  ResultWriter writer(call, ResultWriter::Nulls::kNone);
  for (std::size_t row = 0; row < call.rows; ++row) {
    writer.Write(row, std::ranges::count_if(call.arguments, [&](const Operand& argument) {
                   return argument.IsNull(row) == kNull;
                 }));
  }
  return writer.Finish();
}

ExpressionPtr TextConstant(std::string_view text) { return MakeConstant(Value::Text(text)); }

ExpressionPtr Now(Type type, Context context) {
  return MakeCast(MakeConstant(Value::Of(kTimestampTzType, context.now_micros)), type, context);
}

// NOLINTBEGIN(performance-unnecessary-value-param): Expander takes its arguments by value.
void AddRequestFunctions(FunctionRegistry& registry) {
  using Unused = ExpressionList;
  registry.AddExpanded("now", {},
                       [](Unused, Context context) { return Now(kTimestampTzType, context); });
  for (const char* alias : {"current_timestamp", "statement_timestamp", "transaction_timestamp"}) {
    registry.AddAlias(alias, "now");
  }
  registry.AddExpanded("localtimestamp", {},
                       [](Unused, Context context) { return Now(kTimestampType, context); });
  registry.AddExpanded("localtime", {},
                       [](Unused, Context context) { return Now(kTimeType, context); });
  registry.AddExpanded("current_date", {},
                       [](Unused, Context context) { return Now(kDateType, context); });
  registry.AddExpanded("current_user", {},
                       [](Unused, Context context) { return TextConstant(context.user); });
  for (const char* alias : {"current_role", "session_user", "user"}) {
    registry.AddAlias(alias, "current_user");
  }
  registry.AddExpanded("current_catalog", {},
                       [](Unused, Context) { return TextConstant("orrery"); });
  registry.AddAlias("current_database", "current_catalog");
  // Clients choose their queries by the number after "PostgreSQL".
  registry.AddExpanded("version", {}, [](Unused, Context) {
    return TextConstant("PostgreSQL 15.0 (Orrery " ORRERY_VERSION ")");
  });
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace

void AddGeneralFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddExpanded("coalesce", {kAny}, MakeCoalesce).variadic = true;
  registry.AddExpanded("nullif", {kAny, kAny}, ExpandNullIf);
  registry.AddExpanded("greatest", {kAny}, ExpandExtreme<CompareOp::kGreater>).variadic = true;
  registry.AddExpanded("least", {kAny}, ExpandExtreme<CompareOp::kLess>).variadic = true;
  for (Function* function :
       {&registry.AddKernel("num_nulls", {kAny}, kIntegerType, CountNulls<true>),
        &registry.AddKernel("num_nonnulls", {kAny}, kIntegerType, CountNulls<false>)}) {
    function->variadic = true;
    function->strict = false;
  }
  registry.AddExpanded("pg_typeof", {kAny}, [](ExpressionList arguments, Context) {
    return TextConstant(arguments[0]->type.ToString());
  });
  AddRequestFunctions(registry);
}

}  // namespace orrery
