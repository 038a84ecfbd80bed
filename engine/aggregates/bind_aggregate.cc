#include "engine/aggregates/bind_aggregate.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/funnel.h"
#include "engine/aggregates/sets/code_sets.h"
#include "engine/aggregates/states/stored_states.h"
#include "engine/expression/analysis.h"
#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/expression/json_comparison.h"
#include "engine/expression/number_types.h"
#include "engine/functions/arrays.h"
#include "engine/functions/calls.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"

namespace orrery {
namespace {

/// Casts the arguments as the aggregate needs them and gives its type, or nothing if they do not
/// fit.
using AggregateTyping = std::optional<Type> (*)(ExpressionList&);

std::optional<Type> TypeIf(bool fits, Type type) {
  return fits ? std::optional(type) : std::nullopt;
}

std::optional<Type> CountTyping(ExpressionList& /*arguments*/) { return kBigIntType; }

std::optional<Type> LikeArgument(ExpressionList& arguments) {
  arguments.back() = SettleType(arguments.back());
  return arguments.back()->type;
}

std::optional<Type> LikeFirstArgument(ExpressionList& arguments) {
  arguments[0] = SettleType(arguments[0]);
  return arguments[0]->type;
}

ExpressionPtr TimeAsInterval(const ExpressionPtr& value) {
  return value->type.id == TypeId::kTime ? MakeCast(value, kIntervalType, {}) : value;
}

std::optional<Type> SumTyping(ExpressionList& arguments) {
  arguments[0] = TypedLike(TimeAsInterval(arguments[0]), kDoubleType, {});
  const Type type = arguments[0]->type;
  if (type.id == TypeId::kSmallInt || type.id == TypeId::kInteger) {
    return kBigIntType;
  }
  if (type == kWidenedIntegerType) {
    return kWidenedBigIntType;
  }
  if (type.is_exact_number()) {
    return Type::Numeric(kMaxNumericDigits, type.scale);
  }
  return TypeIf(type.is_number() || type == kIntervalType, type);
}

std::optional<Type> AverageTyping(ExpressionList& arguments) {
  const std::optional<Type> sum = SumTyping(arguments);
  if (!sum || !sum->is_number()) {
    return sum;
  }
  return sum->is_float() ? kDoubleType : kFloatingDecimalType;
}

std::optional<Type> DoubleTyping(ExpressionList& arguments) {
  if (!std::ranges::all_of(
          arguments, [](const ExpressionPtr& x) { return x->untyped || x->type.is_number(); })) {
    return std::nullopt;
  }
  for (ExpressionPtr& argument : arguments) {
    argument = Promote(argument, kDoubleType, {});
  }
  return kDoubleType;
}

std::optional<Type> SpreadTyping(ExpressionList& arguments) {
  return arguments[0]->type.is_exact_number() ? kFloatingDecimalType : DoubleTyping(arguments);
}

std::optional<Type> DiscreteTyping(ExpressionList& arguments) {
  const Type type = *LikeArgument(arguments);
  return arguments[0]->type.is_array() ? TypeIf(!type.is_array(), Type::ArrayOf(type)) : type;
}

std::optional<Type> ContinuousTyping(ExpressionList& arguments) {
  ExpressionList value = {TimeAsInterval(arguments.back())};
  if (value[0]->type != kIntervalType && !DoubleTyping(value)) {
    return std::nullopt;
  }
  arguments.back() = value[0];
  const Type type = value[0]->type == kIntervalType ? kIntervalType : kDoubleType;
  return arguments[0]->type.is_array() ? Type::ArrayOf(type) : type;
}

std::optional<Type> BooleanTyping(ExpressionList& arguments) {
  arguments[0] = TypedLike(arguments[0], kBooleanType, {});
  return TypeIf(arguments[0]->type == kBooleanType, kBooleanType);
}

std::optional<Type> IntegerTyping(ExpressionList& arguments) {
  return TypeIf(arguments[0]->type.is_integer(), arguments[0]->type);
}

std::optional<Type> TextTyping(ExpressionList& arguments) {
  for (ExpressionPtr& argument : arguments) {
    if (argument->type.id == TypeId::kChar) {
      argument = MakeCast(argument, kTextType, {});
    }
  }
  return TypeIf(arguments[0]->type.id == TypeId::kText && arguments[1]->type.id == TypeId::kText,
                kTextType);
}

std::optional<Type> ArrayTyping(ExpressionList& arguments) {
  arguments[0] = MakeArray({arguments[0]}, std::nullopt, {});
  return arguments[0]->type;
}

template <TypeId kResult>
std::optional<Type> JsonTyping(ExpressionList& /*arguments*/) {
  return Type{kResult};
}

enum class RowSensitivity {
  kNone,    ///< Neither repeats nor order change the result.
  kChoice,  ///< The same, as it picks a value by a rule of its own, where ORDER BY would mislead.
  kRepeats,
  kOrder,       ///< And repeats.
  kOrderedSet,  ///< It needs WITHIN GROUP, whose expression is its last argument.
};

struct AggregateDefinition {
  std::string_view name;
  AggregateKind kind;
  std::size_t argument_count;
  AggregateTyping typing;
  AccumulatorFactory factory;
  RowSensitivity sensitivity = RowSensitivity::kRepeats;
};

using enum AggregateKind;

constexpr auto kAggregates = std::to_array<AggregateDefinition>({
    {"count", kCount, 1, CountTyping, MakeCount},
    {"sum", kSum, 1, SumTyping, MakeSum},
    {"avg", kAverage, 1, AverageTyping, MakeSum},
    {"min", kMin, 1, LikeArgument, MakeExtreme, RowSensitivity::kNone},
    {"max", kMax, 1, LikeArgument, MakeExtreme, RowSensitivity::kNone},
    {"any_value", kMin, 1, LikeFirstArgument, MakeExtreme, RowSensitivity::kChoice},
    {"arg_min", kArgMin, 2, LikeFirstArgument, MakeValueAtExtreme, RowSensitivity::kChoice},
    {"min_by", kArgMin, 2, LikeFirstArgument, MakeValueAtExtreme, RowSensitivity::kChoice},
    {"arg_max", kArgMax, 2, LikeFirstArgument, MakeValueAtExtreme, RowSensitivity::kChoice},
    {"max_by", kArgMax, 2, LikeFirstArgument, MakeValueAtExtreme, RowSensitivity::kChoice},
    {"bool_and", kMin, 1, BooleanTyping, MakeExtreme, RowSensitivity::kNone},
    {"every", kMin, 1, BooleanTyping, MakeExtreme, RowSensitivity::kNone},
    {"bool_or", kMax, 1, BooleanTyping, MakeExtreme, RowSensitivity::kNone},
    {"bit_and", kBitAnd, 1, IntegerTyping, MakeBitwise, RowSensitivity::kNone},
    {"bit_or", kBitOr, 1, IntegerTyping, MakeBitwise, RowSensitivity::kNone},
    {"bit_xor", kBitXor, 1, IntegerTyping, MakeBitwise},
    {"string_agg", kStringAgg, 2, TextTyping, MakeStringAgg, RowSensitivity::kOrder},
    {"array_agg", kStringAgg, 1, ArrayTyping, MakeArrayAgg, RowSensitivity::kOrder},
    {"json_agg", kStringAgg, 1, JsonTyping<TypeId::kJson>, MakeJsonArrayAgg,
     RowSensitivity::kOrder},
    {"jsonb_agg", kStringAgg, 1, JsonTyping<TypeId::kJsonb>, MakeJsonArrayAgg,
     RowSensitivity::kOrder},
    {"json_object_agg", kStringAgg, 2, JsonTyping<TypeId::kJson>, MakeJsonObjectAgg,
     RowSensitivity::kOrder},
    {"jsonb_object_agg", kStringAgg, 2, JsonTyping<TypeId::kJsonb>, MakeJsonObjectAgg,
     RowSensitivity::kOrder},
    {"stddev", kSampleDeviation, 1, SpreadTyping, MakeSpread},
    {"stddev_samp", kSampleDeviation, 1, SpreadTyping, MakeSpread},
    {"stddev_pop", kPopulationDeviation, 1, SpreadTyping, MakeSpread},
    {"variance", kSampleVariance, 1, SpreadTyping, MakeSpread},
    {"var_samp", kSampleVariance, 1, SpreadTyping, MakeSpread},
    {"var_pop", kPopulationVariance, 1, SpreadTyping, MakeSpread},
    {"corr", kCorrelation, 2, DoubleTyping, MakeRegression},
    {"covar_samp", kSampleCovariance, 2, DoubleTyping, MakeRegression},
    {"covar_pop", kPopulationCovariance, 2, DoubleTyping, MakeRegression},
    {"regr_count", kCount, 2, CountTyping, MakeCount},
    {"regr_avgx", kMeanOfX, 2, DoubleTyping, MakeRegression},
    {"regr_avgy", kMeanOfY, 2, DoubleTyping, MakeRegression},
    {"regr_slope", kSlope, 2, DoubleTyping, MakeRegression},
    {"regr_intercept", kIntercept, 2, DoubleTyping, MakeRegression},
    {"regr_r2", kDetermination, 2, DoubleTyping, MakeRegression},
    {"regr_sxx", kSquaresOfX, 2, DoubleTyping, MakeRegression},
    {"regr_sxy", kProducts, 2, DoubleTyping, MakeRegression},
    {"regr_syy", kSquaresOfY, 2, DoubleTyping, MakeRegression},
    {"percentile_cont", kContinuousPercentile, 2, ContinuousTyping, MakeOrderedSet,
     RowSensitivity::kOrderedSet},
    {"percentile_disc", kDiscretePercentile, 2, DiscreteTyping, MakeOrderedSet,
     RowSensitivity::kOrderedSet},
    {"mode", kMode, 1, LikeArgument, MakeOrderedSet, RowSensitivity::kOrderedSet},
    {"window_funnel", kFunnelSteps, 0, nullptr, MakeFunnel},
    {"window_funnel_times", kFunnelTimes, 0, nullptr, MakeFunnel},
});

const AggregateDefinition* FindAggregate(std::string_view name) {
  const auto* found = std::ranges::find(kAggregates, name, &AggregateDefinition::name);
  return found == kAggregates.end() ? nullptr : found;
}

bool SameOrAbsent(const ExpressionPtr& left, const ExpressionPtr& right) {
  return left && right ? SameExpression(*left, *right) : left == right;
}

ExpressionPtr CheckedFraction(const ExpressionPtr& argument) {
  if (!IsConstant(argument) || !(argument->untyped || argument->type.element().is_number())) {
    Fail(ErrorCode::kUnsupported,
         "The fraction of a percentile must be a constant number, or an array of them.");
  }
  ExpressionPtr fraction =
      MakeCast(argument, argument->type.is_array() ? Type::ArrayOf(kDoubleType) : kDoubleType, {});
  const Column all = FractionsOf(fraction->constant);
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (const double value = all.values<double>()[index];
        !all.IsNull(index) && !(value >= 0 && value <= 1)) {
      Fail(ErrorCode::kInvalidArgument, "The percentile value {} is not between 0 and 1.", value);
    }
  }
  return fraction;
}

void CheckForm(const AggregateCall& call, const AggregateDefinition& definition) {
  if (call.within_group != (definition.sensitivity == RowSensitivity::kOrderedSet)) {
    Fail(ErrorCode::kInvalidArgument, "{} {} WITHIN GROUP (ORDER BY ...).", call.name,
         call.within_group ? "cannot have" : "needs");
  }
  if (definition.sensitivity == RowSensitivity::kChoice && !call.order_by.empty()) {
    Fail(ErrorCode::kUnsupported,
         "{} takes no ORDER BY. For the first value in an order, use arg_min(value, key).",
         call.name);
  }
  const auto is_argument = [&](const ExpressionPtr& key) {
    return std::ranges::any_of(call.arguments,
                               [&](const ExpressionPtr& x) { return SameExpression(*x, *key); });
  };
  if (call.distinct && !call.within_group && !std::ranges::all_of(call.order_by, is_argument)) {
    Fail(ErrorCode::kInvalidArgument,
         "In an aggregate with DISTINCT, ORDER BY expressions must appear in the argument list.");
  }
}

/// Gives a JSON aggregate the arguments that its accumulator takes.
void WrapJsonItem(AggregateCall& call, Type type, const ExpressionContext& context) {
  ExpressionList& arguments = call.arguments;
  if (call.distinct && arguments.back()->type.element() == kIntervalType) {
    Fail(ErrorCode::kUnsupported,
         "{}(DISTINCT ...) cannot take intervals. Remove their repeats in a subquery.", call.name);
  }
  if (call.distinct && call.order.empty()) {
    call.order_by = arguments;
    call.order.resize(arguments.size());
  }
  const bool has_keys = arguments.size() == 2;
  const bool breaks_lines =
      type == kJsonType && !has_keys && (call.takes_object || arguments[0]->type.is_array());
  arguments = {
      MakeCall(type.ToString() + (has_keys ? "_build_object" : "_build_array"), arguments, context),
      MakeConstant(Value::Text(breaks_lines ? ", \n " : ", "))};
}

}  // namespace

Aggregate BindAggregate(AggregateCall call, const ExpressionContext& context) {
  if (call.name == "median" && call.arguments.size() == 1 && !call.within_group) {
    call.name = "percentile_cont";
    call.order_by = std::exchange(call.arguments, {MakeConstant(Value::Double(0.5))});
    call.order = {SortOrder{}};
    call.within_group = true;
  }
  const AggregateDefinition* definition = FindAggregate(call.name);
  if (definition != nullptr && definition->factory == MakeFunnel) {
    return BindFunnel(std::move(call), definition->kind, context);
  }
  ExpressionList& arguments = call.arguments;
  if (definition != nullptr) {
    CheckForm(call, *definition);
  }
  if (call.within_group) {
    std::ranges::transform(arguments, arguments.begin(), CheckedFraction);
    arguments.insert(arguments.end(), call.order_by.begin(), call.order_by.end());
  }
  if (call.counts_rows && call.distinct) {
    arguments.insert(arguments.begin(), MakeConstant(Value::Boolean(true)));
  } else if (call.counts_rows) {
    // Never NULL, yet it reads the fields, which tell whose aggregate this is.
    std::ranges::transform(arguments, arguments.begin(), MakeIsNull);
    arguments = {MakeOr(std::move(arguments))};
  }
  const std::string given = TypeNames(arguments);
  const bool fits = definition != nullptr && (!call.within_group || call.order_by.size() == 1) &&
                    (arguments.size() == definition->argument_count || call.counts_rows ||
                     (call.name == "count" && arguments.empty()));
  const std::optional<Type> type = fits ? definition->typing(arguments) : std::nullopt;
  if (!type) {
    Fail(sqlstate::kNoSuchSignature, "The function {}({}) does not exist.", call.name, given);
  }
  const bool compares =
      call.distinct || call.within_group || definition->sensitivity == RowSensitivity::kNone;
  for (const ExpressionPtr& argument : arguments) {
    if (compares && !call.takes_object) {
      RefuseJsonText(argument->type, call.distinct ? "DISTINCT" : call.name);
    }
  }
  if (definition->kind == kArgMin || definition->kind == kArgMax) {
    arguments[1] = AsSortKey(arguments[1]);
  }
  if (definition->factory == MakeJsonArrayAgg || definition->factory == MakeJsonObjectAgg) {
    WrapJsonItem(call, *type, context);
  }
  std::ranges::transform(call.order_by, call.order_by.begin(), AsSortKey);
  if (definition->sensitivity == RowSensitivity::kOrder) {
    if (call.distinct && call.order.empty()) {
      // PostgreSQL removes repeats by sorting, and users have come to expect that order.
      call.order_by = {arguments[0]};
      call.order = {SortOrder{}};
    }
    arguments.insert(arguments.end(), call.order_by.begin(), call.order_by.end());
  } else if (!call.within_group) {
    call.order.clear();
  }
  std::ranges::transform(arguments, arguments.begin(), SettleType);
  if (call.name == "count" && !call.distinct && !arguments.empty() && IsConstant(arguments[0]) &&
      !IsNullConstant(arguments[0])) {
    arguments.clear();
  }
  return {.name = std::move(call.name),
          .arguments = std::move(arguments),
          .order = std::move(call.order),
          .distinct = call.distinct && definition->sensitivity >= RowSensitivity::kRepeats,
          .filter = call.filter ? MakeCondition(call.filter, "FILTER") : nullptr,
          .type = *type,
          .kind = definition->kind,
          .counts_rows = call.counts_rows && call.distinct};
}

bool IsAggregateFunction(std::string_view name) {
  return name == "median" || FindAggregate(name) != nullptr;
}

std::vector<std::string> AggregateFunctionNames() {
  std::vector<std::string> names = {"median"};
  for (const AggregateDefinition& definition : kAggregates) {
    names.emplace_back(definition.name);
  }
  return names;
}

bool SameAggregate(const Aggregate& left, const Aggregate& right) {
  const auto same_order = [](SortOrder a, SortOrder b) {
    return a.descending == b.descending && a.nulls_first == b.nulls_first;
  };
  return left.name == right.name && left.type == right.type && left.distinct == right.distinct &&
         SameOrAbsent(left.filter, right.filter) &&
         std::ranges::equal(left.arguments, right.arguments, SameOrAbsent) &&
         std::ranges::equal(left.order, right.order, same_order);
}

std::unique_ptr<Accumulator> MakeAccumulator(const Aggregate& aggregate, MemoryBudget& memory) {
  if (GivesState(aggregate)) {
    return MakeStateAccumulator(aggregate, memory);
  }
  if (AccumulatorPtr sets = TryMakeSetAccumulator(aggregate, memory)) {
    return sets;
  }
  const AggregateDefinition* definition = FindAggregate(aggregate.name);
  Require(definition != nullptr, "an aggregate was bound");
  const bool replays = aggregate.collects_rows() && !aggregate.is_ordered_set();
  return replays ? MakeReplay(aggregate, memory, definition->factory)
                 : definition->factory(aggregate, memory);
}

}  // namespace orrery
