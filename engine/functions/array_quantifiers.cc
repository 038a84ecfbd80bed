// ANY and ALL of an array.

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/coercion.h"
#include "engine/expression/compare_kernel.h"
#include "engine/expression/evaluator.h"
#include "engine/expression/folding.h"
#include "engine/functions/array_search.h"
#include "proto/types/array.h"
#include "proto/types/error.h"
#include "proto/types/synonyms.h"

namespace orrery {
namespace {

using Text = std::string_view;

/// `= ANY` of an array, and a value as an array.
std::optional<bool> IsMember(Text array, Text value) {
  bool is_unknown = false;
  while (!array.empty()) {
    const Text element = TakeElement(array);
    is_unknown = is_unknown || element == kNullElement || value == kNullElement;
    if (element == value && value != kNullElement) {
      return true;
    }
  }
  return is_unknown ? std::nullopt : std::optional(false);
}

/// An element is copied a few times on its way into an IN list.
constexpr std::size_t kBytesPerElement = 2 * sizeof(Expression);

bool FitsInList(const Value& array) {
  const MemoryBudget* memory = TaskScope::memory();
  return memory == nullptr ||
         CountElements(array.As<Text>()) * kBytesPerElement <= memory->free_bytes() / 4;
}

/// `IsMember` by binary search. Requires: the array is a constant, neither NULL nor empty.
Kernel SearchInConstant(const Value& array) {
  return [sorted = SortedConstant(array)](const Call& call) {
    const std::span<const Text> elements = sorted.values<Text>();
    const Operand values{ComparedValues(call.arguments[1].Expanded(call.rows))};
    return MapRows<Text>({{&values, 1}, call.rows, call.type}, [&](Text value) {
      const bool is_found = value != kNullElement && std::ranges::binary_search(elements, value);
      const bool is_unknown = value == kNullElement || elements.back() == kNullElement;
      return is_found || !is_unknown ? std::optional(is_found) : std::nullopt;
    });
  };
}

ExpressionList ElementsOfConstant(const Value& array) {
  Text rest = array.As<Text>();
  TaskScope::Hold(CountElements(rest) * kBytesPerElement + 2 * rest.size());
  Column elements(array.type().element());
  UnpackElements(rest, elements);
  ExpressionList constants;
  WorkMeter meter;
  for (std::size_t row = 0; row < elements.size(); ++row) {
    meter.Add(kBytesPerElement);
    constants.push_back(MakeConstant(elements.ValueAt(row)));
  }
  return constants;
}

/// Null if there is nothing better than a test of each element.
ExpressionPtr MakeMembership(const ExpressionPtr& value, const ExpressionPtr& array,
                             const ExpressionContext& context) {
  const Type element = array->type.element();
  if (value->type.id != element.id &&
      !(value->type.is_exact_number() && element.is_exact_number())) {
    return nullptr;
  }
  const auto is_known = [](const ExpressionPtr& list) {
    return IsConstant(list) && !IsNullConstant(list);
  };
  if (is_known(array) && !element.has_synonyms() && FitsInList(array->constant)) {
    return MakeIn(value, ElementsOfConstant(array->constant), context);
  }
  ExpressionList arguments = {array, value};
  const Type type =
      UnifyForSearch("ANY", arguments, {ArrayRole::kArray, ArrayRole::kElement}, context);
  const bool can_search = is_known(arguments[0]) && !arguments[0]->constant.As<Text>().empty();
  if (!can_search && type.has_synonyms()) {
    return nullptr;
  }
  const Kernel kernel = can_search ? SearchInConstant(arguments[0]->constant) : RowKernel(IsMember);
  return FoldCall({"has_element", kernel}, std::move(arguments), kBooleanType);
}

/// `test` reads the value as column 0 and an element as column 1.
Column TestElements(const Call& call, const Evaluator& test, Quantifier quantifier) {
  const bool any = quantifier == Quantifier::kAny;
  const Column values = call.arguments[0].Expanded(call.rows);
  const Column arrays = call.arguments[1].Expanded(call.rows);
  Truths results(call.rows, any ? kFalse : kTrue);
  VisitElements(arrays, [&](const Column& elements, std::span<const std::uint32_t> rows) {
    TaskScope::Check();
    const Truths truths = TruthsOf(test.Evaluate({rows.size(), {values.Take(rows), elements}}));
    for (std::size_t place = 0; place < rows.size(); ++place) {
      std::uint8_t& result = results[rows[place]];
      result = any ? std::max(result, truths[place]) : std::min(result, truths[place]);
    }
  });
  Column booleans = BooleansOf(results);
  booleans.AddNullsOf(arrays);
  return booleans;
}

/// The type that the operator gives a quoted literal to the right of `value`.
Type TypeBeside(std::string_view spelling, const ExpressionPtr& value,
                const ExpressionContext& context) {
  const auto inferred = std::make_shared<std::optional<Type>>();
  std::ignore = MakeOperator(spelling, value, MakeUntypedParameter(inferred), context);
  return value->type.id == TypeId::kNumeric ? value->type : inferred->value_or(kTextType);
}

}  // namespace

ExpressionPtr MakeQuantified(std::string_view spelling, Quantifier quantifier, ExpressionPtr value,
                             ExpressionPtr array, const ExpressionContext& context) {
  constexpr std::size_t kMostWrittenOut = 256;
  if (array->untyped) {
    array = TypedLike(array, ArrayTypeOf(TypeBeside(spelling, value, context)), context);
  }
  if (!array->type.is_array()) {
    Fail(ErrorCode::kInvalidArgument, "ANY and ALL take an array or a subquery, not {}.",
         array->type.ToString());
  }
  const bool any = quantifier == Quantifier::kAny;
  const auto test_of = [&](const ExpressionPtr& left, const ExpressionPtr& right) {
    return MakeCondition(MakeOperator(spelling, left, right, context), "ANY or ALL");
  };
  const ExpressionPtr test = test_of(value->untyped ? value : MakeColumn(ColumnId{0}, value->type),
                                     MakeColumn(ColumnId{1}, array->type.element()));
  if (spelling == (any ? "=" : "<>")) {
    value = TypedLike(std::move(value), array->type.element(), context);
    if (ExpressionPtr membership = MakeMembership(value, array, context)) {
      return any ? membership : MakeNot(std::move(membership));
    }
  }
  // Patterns are then prepared once, and bounds can prune blocks.
  if (IsConstant(array) && !IsNullConstant(array) && !IsVolatile(*value) &&
      CountElements(array->constant.As<Text>()) <= kMostWrittenOut) {
    ExpressionList terms = ElementsOfConstant(array->constant);
    for (ExpressionPtr& term : terms) {
      term = test_of(value, term);
    }
    return any ? MakeOr(std::move(terms)) : MakeAnd(std::move(terms));
  }
  const auto kernel = [test = Evaluator(test, FirstColumns(2)), quantifier](const Call& call) {
    return TestElements(call, test, quantifier);
  };
  return FoldCall({.name = fmt::format("{} {}", spelling, any ? "ANY" : "ALL"),
                   .kernel = kernel,
                   .strict = false},
                  {SettleType(std::move(value)), std::move(array)}, kBooleanType);
}

}  // namespace orrery
