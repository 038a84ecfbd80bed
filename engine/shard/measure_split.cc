#include "engine/shard/measure_split.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"
#include "engine/expression/row_kernel.h"
#include "engine/functions/calls.h"
#include "proto/types/error.h"
#include "proto/types/floating_decimal.h"
#include "proto/types/value_text.h"

namespace orrery::shard {
namespace {

ExpressionPtr Integer(std::int64_t value) { return MakeConstant(Value::BigInt(value)); }

ExpressionPtr CastTo(Type type, const ExpressionPtr& value) {
  return value->type == type ? value : MakeCast(value, type, {});
}

/// Wide enough that the sum over all shards overflows only where one server's would.
Type TotalType(Type type) {
  if (type.is_floating_decimal()) {
    return type;
  }
  return type.is_float() ? kDoubleType : Type::Numeric(kMaxNumericDigits, type.scale);
}

/// The sum is NULL wherever the count is 0.
ExpressionPtr Mean(const ExpressionPtr& sum, const ExpressionPtr& count) {
  return MakeOperator("/", sum,
                      CastTo(sum->type.is_float() ? kDoubleType : kFloatingDecimalType, count), {});
}

/// The sum, min or max of the decimals in a text that separates them by commas.
ExpressionPtr ReduceList(const std::string& name, const ExpressionPtr& list) {
  const auto combine = [name](Int128 a, Int128 b) {
    if (name == "sum") {
      return (FloatingDecimal::Unpack(a) + FloatingDecimal::Unpack(b)).Pack();
    }
    return name == "min" ? std::min(a, b) : std::max(a, b);
  };
  const auto kernel = [combine](const Call& call) {
    return MapRows<std::string_view>(call, [&](std::string_view text) {
      std::optional<Int128> result;
      for (const absl::string_view item :
           absl::StrSplit(absl::string_view(text.data(), text.size()), ',')) {
        const auto value =
            ParseValue({item.data(), item.size()}, kFloatingDecimalType).As<Int128>();
        result = result ? combine(*result, value) : value;
      }
      return result.value_or(0);
    });
  };
  return FoldCall({.name = name + "_of_list", .kernel = kernel}, {list}, kFloatingDecimalType);
}

/// One text that tells rows of these fields apart.
ExpressionPtr TextOfRow(std::span<const ExpressionPtr> fields) {
  ExpressionList parts;
  for (const ExpressionPtr& field : fields) {
    // Adding zero makes one text of 0 and -0.
    const ExpressionPtr text = CastTo(
        kTextType, field->type.is_float() ? MakeOperator("+", field, Integer(0), {}) : field);
    parts.insert(parts.end(),
                 {MakeCall("octet_length", {text}, {}), MakeConstant(Value::Text(":")), text});
  }
  return MakeCall("concat", std::move(parts), {});
}

class MeasureSplitter {
 public:
  MeasureSplitter(const Spread& input, ColumnRegistry& columns, MeasureSplit& split)
      : input_(input), columns_(columns), split_(split) {}

  ExpressionPtr Finish(const Aggregate& aggregate) {
    using enum AggregateKind;
    const std::string& name = aggregate.name;
    const bool by_value = aggregate.distinct && !input_.IsKey(*aggregate.arguments[0]);
    if (aggregate.Is(kCount)) {
      return by_value ? Merged("count_distinct", {DistinctValue(aggregate)}, kBigIntType)
                      : Merged("sum", {Partial(name, aggregate)}, kBigIntType);
    }
    if (aggregate.Is(kSum, kAverage) && aggregate.type.is_number()) {
      return by_value ? DistinctSumOrMean(aggregate) : SumOrMean(aggregate);
    }
    const bool sorts_as_it_travels = !aggregate.type.is_array() && !aggregate.type.is_json() &&
                                     aggregate.type.id != TypeId::kEnum;
    if (aggregate.Is(kMin, kMax) && sorts_as_it_travels) {
      return Merged(aggregate.Is(kMin) ? "min" : "max", {Partial(name, aggregate)}, aggregate.type);
    }
    if (aggregate.Is(kArgMin, kArgMax) && !aggregate.type.is_floating_decimal() &&
        !aggregate.arguments[1]->type.is_floating_decimal()) {
      return ValueAtExtremeKey(aggregate);
    }
    if (!by_value && aggregate.Is(kBitAnd, kBitOr, kBitXor)) {
      return Merged(name, {Partial(name, aggregate)}, aggregate.type);
    }
    if (!by_value &&
        (aggregate.Is(kSampleVariance, kPopulationVariance) || aggregate.is_deviation())) {
      return VarianceOrDeviation(aggregate);
    }
    Fail(ErrorCode::kUnsupported,
         "{}({}{}) cannot be merged from shards. Also group by the shard key of \"{}\", or query "
         "the rows and aggregate them in Spark.",
         name, aggregate.distinct ? "DISTINCT " : "", aggregate.arguments.back()->type.ToString(),
         input_.split_table);
  }

 private:
  ExpressionPtr SumOrMean(Aggregate aggregate) {
    ExpressionPtr& argument = aggregate.arguments[0];
    if (argument->type.is_float()) {
      argument = CastTo(kDoubleType, argument);
    }
    const ColumnId partial = Partial("sum", aggregate);
    if (aggregate.kind == AggregateKind::kSum) {
      return Merged("sum", {partial}, columns_[partial].type);
    }
    const ExpressionPtr sum = Merged("sum", {partial}, TotalType(argument->type));
    return Mean(sum, Merged("sum", {Partial("count", aggregate)}, kBigIntType));
  }

  ExpressionPtr ValueAtExtremeKey(Aggregate aggregate) {
    const bool greatest = aggregate.kind == AggregateKind::kArgMax;
    const ColumnId value = Partial(aggregate.name, aggregate);
    aggregate.arguments = {MakeCase(
        {{MakeNot(MakeIsNull(aggregate.arguments[0])), aggregate.arguments[1]}}, nullptr, {})};
    return Merged(greatest ? "arg_max" : "arg_min",
                  {value, Partial(greatest ? "max" : "min", aggregate)}, aggregate.type);
  }

  ExpressionPtr DistinctSumOrMean(const Aggregate& aggregate) {
    const ColumnId value = DistinctValue(aggregate);
    const ExpressionPtr sum = Merged("sum_distinct", {value}, TotalType(columns_[value].type));
    return aggregate.kind == AggregateKind::kSum
               ? sum
               : Mean(sum, Merged("count_distinct", {value}, kBigIntType));
  }

  ExpressionPtr VarianceOrDeviation(Aggregate aggregate) {
    aggregate.arguments[0] = CastTo(kDoubleType, aggregate.arguments[0]);
    const ColumnId count = Partial("count", aggregate);
    ExpressionPtr variance =
        Merged("pooled_variance", {Partial("var_pop", aggregate), count, Partial("avg", aggregate)},
               kDoubleType);
    if (!aggregate.is_of_population()) {
      const ExpressionPtr rows = Merged("sum", {count}, kBigIntType);
      const ExpressionPtr freedom =
          MakeCall("nullif", {MakeOperator("-", rows, Integer(1), {}), Integer(0)}, {});
      variance = MakeOperator("*", variance,
                              MakeOperator("/", CastTo(kDoubleType, rows), freedom, {}), {});
    }
    return aggregate.is_deviation() ? MakeCall("sqrt", {variance}, {}) : variance;
  }

  /// `name` over the rows that `original` reads.
  ColumnId Partial(const std::string& name, const Aggregate& original) {
    Aggregate partial = BindAggregate({.name = name,
                                       .arguments = original.arguments,
                                       .distinct = original.distinct,
                                       .filter = original.filter},
                                      {});
    for (const NamedAggregate& earlier : split_.partial_aggregates) {
      if (SameAggregate(earlier.aggregate, partial)) {
        return earlier.id;
      }
    }
    const ColumnId id = columns_.Add(name, partial.type);
    split_.partial_aggregates.push_back({id, std::move(partial)});
    return id;
  }

  ColumnId DistinctValue(const Aggregate& aggregate) {
    for (const ExpressionPtr& argument : aggregate.arguments) {
      CheckTravelsAsKey(argument->type, input_);
    }
    ExpressionPtr value =
        aggregate.counts_rows ? TextOfRow(aggregate.arguments) : aggregate.arguments[0];
    if (aggregate.filter) {
      value = MakeCase({{aggregate.filter, value}}, nullptr, {});
    }
    for (const NamedExpression& earlier : split_.distinct_values) {
      if (SameExpression(*earlier.expression, *value)) {
        return earlier.id;
      }
    }
    split_.distinct_values.push_back({columns_.Add("value", value->type), value});
    return split_.distinct_values.back().id;
  }

  ExpressionPtr Merged(const std::string& function, Layout inputs, Type type) {
    if (type.is_floating_decimal()) {
      const bool is_distinct = function == "sum_distinct";
      return ReduceList(
          is_distinct ? "sum" : function,
          Merged(is_distinct ? "list_distinct" : "list", std::move(inputs), kTextType));
    }
    type = TravellingType(type);
    split_.merges.push_back({function, std::move(inputs), columns_.Add(function, type)});
    return MakeColumn(split_.merges.back().id, type);
  }

  const Spread& input_;
  ColumnRegistry& columns_;
  MeasureSplit& split_;
};

}  // namespace

Type TravellingType(Type type) {
  type.in_postgres = PostgresType::kSame;
  const bool is_known = type.is_exact_number() || type.is_float() || type.is_time() ||
                        type == kBooleanType || type == kByteaType || type == kIntervalType;
  return is_known ? type.unlimited() : kTextType;
}

void CheckTravelsAsKey(Type type, const Spread& input) {
  if (type.has_synonyms() || type.element().is_json()) {
    Fail(ErrorCode::kUnsupported,
         "Values of type {} cannot be matched across shards. Cast them to text, or also group by "
         "the shard key of \"{}\".",
         type.ToString(), input.split_table);
  }
}

MeasureSplit SplitMeasures(const std::vector<NamedAggregate>& aggregates, const Spread& input,
                           ColumnRegistry& columns) {
  MeasureSplit split;
  MeasureSplitter splitter(input, columns, split);
  for (const auto& [id, aggregate] : aggregates) {
    ExpressionPtr finish = CastTo(aggregate.type, splitter.Finish(aggregate));
    split.finishes.push_back({id, std::move(finish)});
  }
  return split;
}

}  // namespace orrery::shard
