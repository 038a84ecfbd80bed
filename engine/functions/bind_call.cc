#include <fmt/format.h>

#include <algorithm>

#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/expression/number_types.h"
#include "engine/expression/operator_names.h"
#include "engine/functions/prepared_call.h"
#include "engine/functions/registry.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

using Role = Parameter::Role;

const FunctionRegistry::Entries& Functions() {
  static const FunctionRegistry functions = [] {
    FunctionRegistry registry;
    // First, so that the `||` of arrays wins over that of text.
    for (const auto add :
         {AddArrayFunctions, AddArraySearches, AddArrayStringFunctions, AddSetFunctions}) {
      add(registry);
    }
    for (const auto add :
         {AddGeneralFunctions, AddMathFunctions,  AddTextFunctions,    AddCharacterSetFunctions,
          AddLikeFunctions,    AddRegexFunctions, AddTimeArithmetic,   AddTimeConstructors,
          AddTimeFields,       AddTimeBuckets,    AddTimeFormatting,   AddTimeParsing,
          AddNumberFormatting, AddJsonFunctions,  AddByteFunctions,    AddPaddedFunctions,
          AddClockFunctions,   AddEnumFunctions,  AddNumberParsing,    AddOverlaps,
          AddQuotingFunctions, AddToolFunctions,  AddCatalogFunctions, AddTypeModifierFunctions}) {
      add(registry);
    }
    return registry;
  }();
  return functions.entries();
}

const Parameter& ParameterAt(const Function& function, std::size_t index) {
  return function.parameters[std::min(index, function.parameters.size() - 1)];
}

/// What an implicit cast costs. As in PostgreSQL, double precision and timestamptz are preferred.
std::optional<int> CastCost(Type from, Type to) {
  if (from.is_array() && to.is_array()) {
    return CastCost(from.element(), to.element());
  }
  if (from.id == to.id || (from.is_integer() && to.is_integer())) {
    return 0;
  }
  if ((from.is_number() && to.id == TypeId::kDouble) ||
      (from.id == TypeId::kChar && to.id == TypeId::kText) ||
      (from.is_time() && to.id == TypeId::kTimestampTz)) {
    return 4;
  }
  if ((from.is_integer() && to.id == TypeId::kNumeric) ||
      (from.id == TypeId::kTime && to.id == TypeId::kInterval) ||
      (from.id == TypeId::kDate && to.id == TypeId::kTimestamp)) {
    return 5;
  }
  if ((from.is_object_name() && to == kOidType) ||
      ((from.is_integer() || from.is_string()) && to.is_object_name())) {
    return 5;
  }
  // A sum of integers is a numeric, and should go where an integer goes.
  if (from.is_exact_number() && from.scale == 0 && to.is_integer()) {
    return 6;
  }
  return std::nullopt;
}

/// A quoted literal is text if it can be, or else like another argument.
int LiteralCost(Type to, const ExpressionList& arguments) {
  if (to.id == TypeId::kText) {
    return 0;
  }
  if (to.is_array()) {
    return 4;
  }
  if (std::ranges::any_of(arguments, [&](const ExpressionPtr& other) {
        return !other->untyped && other->type.id == to.id;
      })) {
    return 1;
  }
  return to.id == TypeId::kDouble || to.id == TypeId::kTimestampTz ? 2 : 3;
}

std::optional<int> CallCost(const Function& function, const ExpressionList& arguments) {
  if (arguments.size() + function.defaults.size() < function.parameters.size() ||
      (arguments.size() > function.parameters.size() && !function.variadic)) {
    return std::nullopt;
  }
  int total = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = ParameterAt(function, i);
    if (parameter.role == Role::kAnyType) {
      continue;
    }
    if (parameter.role == Role::kAnyArray && arguments[i]->type.is_array()) {
      continue;
    }
    const std::optional<int> cost = arguments[i]->untyped
                                        ? LiteralCost(parameter.type, arguments)
                                        : CastCost(arguments[i]->type, parameter.type);
    if (!cost) {
      return std::nullopt;
    }
    total += *cost;
  }
  return total;
}

std::string SignatureText(std::string_view name, const Function& function) {
  ExpressionList samples;
  for (const Parameter& parameter : function.parameters) {
    samples.push_back(parameter.role == Role::kAnyType ? MakeUntypedNull()
                                                       : MakeColumn(ColumnId{}, parameter.type));
  }
  return fmt::format("{}({}{})", name, TypeNames(samples), function.variadic ? ", ..." : "");
}

[[noreturn]] void FailNoMatch(std::string_view name, const ExpressionList& arguments) {
  if (IsOperatorName(name)) {
    FailNoOperator(name, arguments);
  }
  std::string known;
  for (auto [entry, end] = Functions().equal_range(name); entry != end; ++entry) {
    known += (known.empty() ? " There is " : ", ") + SignatureText(name, entry->second);
  }
  Fail(sqlstate::kNoSuchSignature, "The function {}({}) does not exist.{}{}", name,
       TypeNames(arguments), known, known.empty() ? "" : ".");
}

const Function& Choose(std::string_view name, const ExpressionList& arguments) {
  const Function* best = nullptr;
  int least_cost = 0;
  for (auto [entry, end] = Functions().equal_range(name); entry != end; ++entry) {
    const std::optional<int> cost = CallCost(entry->second, arguments);
    if (cost && (best == nullptr || *cost < least_cost)) {
      best = &entry->second;
      least_cost = *cost;
    }
  }
  if (best == nullptr) {
    FailNoMatch(name, arguments);
  }
  return *best;
}

/// Nothing if a name is unknown or fills a place twice, or if a place without a default is empty.
std::optional<ExpressionList> Placed(const Function& function, const ExpressionList& arguments,
                                     std::span<const std::string> names) {
  if (arguments.size() > function.names.size()) {
    return std::nullopt;
  }
  ExpressionList placed(arguments.begin(), arguments.end() - std::ssize(names));
  placed.resize(function.names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::size_t place = std::ranges::find(function.names, names[i]) - function.names.begin();
    if (place == placed.size() || placed[place]) {
      return std::nullopt;
    }
    placed[place] = arguments[arguments.size() - names.size() + i];
  }
  const std::size_t required = placed.size() - function.defaults.size();
  for (std::size_t place = 0; place < placed.size(); ++place) {
    if (!placed[place]) {
      if (place < required) {
        return std::nullopt;
      }
      placed[place] = MakeConstant(function.defaults[place - required]);
    }
  }
  return placed;
}

ExpressionPtr FitArgument(ExpressionPtr argument, const Parameter& parameter,
                          const ExpressionContext& context) {
  if (parameter.role == Role::kAnyType ||
      (parameter.role == Role::kAnyArray && !argument->untyped)) {
    return argument;
  }
  argument = TypedLike(std::move(argument), parameter.type, context);
  const Type type =
      parameter.type == parameters::kNumeric.type ? NumericTypeOf(*argument) : parameter.type;
  return Promote(std::move(argument), type, context);
}

/// Chooses the signature, and makes the arguments fit it.
const Function& Resolve(std::string_view name, ExpressionList& arguments,
                        const ExpressionContext& context) {
  const Function& function = Choose(name, arguments);
  while (arguments.size() < function.parameters.size()) {
    arguments.push_back(
        MakeConstant(*(function.defaults.end() - (function.parameters.size() - arguments.size()))));
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = FitArgument(std::move(arguments[i]), ParameterAt(function, i), context);
  }
  return function;
}

}  // namespace

SetCall MakeSetCall(std::string_view name, ExpressionList arguments, Schema declared,
                    const ExpressionContext& context) {
  const Function& function = Resolve(name, arguments, context);
  if (function.gives_records && declared.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "{0}() gives records, so FROM must list their columns: {0}(...) AS t (a integer, b text).",
         name);
  }
  if (!function.gives_records && !declared.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "{}() has columns of its own, so it takes their names only, without types.", name);
  }
  SetCall call{.name = std::string(name),
               .arguments = std::move(arguments),
               .columns = std::move(declared),
               .zone = context.zone,
               .strict = function.strict};
  function.bind_set(call, context);
  return call;
}

bool IsSetFunction(std::string_view name) {
  const auto found = Functions().find(name);
  return found != Functions().end() && found->second.bind_set;
}

ExpressionPtr MakeCall(std::string_view name, ExpressionList arguments,
                       const ExpressionContext& context) {
  const Function& function = Resolve(name, arguments, context);
  if (function.expand != nullptr) {
    return function.expand(std::move(arguments), context);
  }
  if (function.prepare != nullptr) {
    return MakePreparedCall(name, function, std::move(arguments), context);
  }
  std::ranges::transform(arguments, arguments.begin(), SettleType);
  const Type type =
      function.result == kWidenedIntegerType ? IntegerResultType(arguments) : function.result;
  return FoldCall({.name = std::string(name),
                   .kernel = function.kernel,
                   .zone = context.zone,
                   .strict = function.strict,
                   .is_volatile = function.is_volatile},
                  std::move(arguments), type);
}

ExpressionList PlaceNamedArguments(std::string_view name, const ExpressionList& arguments,
                                   std::span<const std::string> names) {
  std::string known;
  for (auto [entry, end] = Functions().equal_range(name); entry != end; ++entry) {
    const Function& function = entry->second;
    if (std::optional<ExpressionList> placed = Placed(function, arguments, names)) {
      return *std::move(placed);
    }
    if (!function.names.empty()) {
      known = fmt::format("{}", fmt::join(function.names, ", "));
    }
  }
  if (known.empty()) {
    Fail(ErrorCode::kInvalidArgument, "The arguments of {}() have no names. Pass them by position.",
         name);
  }
  Fail(ErrorCode::kInvalidArgument,
       "These arguments do not fit {}({}): one is unknown, missing or given twice.", name, known);
}

bool IsScalarFunction(std::string_view name) {
  return Functions().contains(name) && !IsSetFunction(name);
}

std::vector<std::string> ScalarFunctionNames() {
  std::vector<std::string> names;
  for (const auto& [name, function] : Functions()) {
    if (!IsOperatorName(name) && (names.empty() || names.back() != name)) {
      names.emplace_back(name);
    }
  }
  return names;
}

}  // namespace orrery
