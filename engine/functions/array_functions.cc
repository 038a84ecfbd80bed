// Building arrays, taking them apart, and their sizes.

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/functions/array_arguments.h"
#include "proto/types/array.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

using Context = const ExpressionContext&;
using Integer = std::int64_t;
using Text = std::string_view;
using enum ArrayRole;

[[noreturn]] void RefuseSecondDimension(ErrorCode code) {
  Fail(code, "An array of several dimensions is not supported. Use jsonb.");
}

[[noreturn]] void RefuseLowerBound() {
  Fail(ErrorCode::kBadValue, "An array with a lower bound other than 1 is not supported.");
}

Column Construct(const Call& call) {
  ResultWriter writer(call, ResultWriter::Nulls::kNone);
  std::string array;
  for (std::size_t row = 0; row < call.rows; ++row) {
    array.clear();
    for (const Operand& element : call.arguments) {
      AppendElement(element.column, element.PositionOf(row), array);
    }
    writer.Write(row, array);
  }
  return writer.Finish();
}

/// Takes up to `count` elements from the front of `array`.
Text TakeFront(Text& array, Integer count) {
  const Text whole = array;
  for (; count > 0 && !array.empty(); --count) {
    TakeElement(array);
  }
  return whole.substr(0, whole.size() - array.size());
}

Text SliceOf(Text array, Integer first, Integer last) {
  first = std::max<Integer>(first, 1);
  TakeFront(array, first - 1);
  return last < first ? Text() : TakeFront(array, last - first + 1);
}

/// A short list of choices is unpacked once, and each row picks from it.
Column PickFromConstant(const Call& call) {
  Column elements(call.type);
  UnpackElements(*BytesOrNull(call.arguments[0], 0), elements);
  const ArgumentReader<Integer> indexes(call.arguments[1]);
  std::vector<std::uint32_t> picks(call.rows, Column::kNoRow);
  for (std::size_t row = 0; row < call.rows; ++row) {
    if (!call.arguments[1].IsNull(row) && indexes[row] >= 1 &&
        std::cmp_less_equal(indexes[row], elements.size())) {
      picks[row] = indexes[row] - 1;
    }
  }
  return elements.Take(picks);
}

Column Subscript(const Call& call) {
  constexpr std::size_t kMostUnpackedBytes = std::size_t{1} << 20;
  const Operand& arrays = call.arguments[0];
  if (const std::optional<Text> first = BytesOrNull(arrays, 0);
      arrays.constant && first && first->size() <= kMostUnpackedBytes) {
    return PickFromConstant(call);
  }
  const ArgumentReader<Integer> indexes(call.arguments[1]);
  Column elements(call.type);
  elements.Reserve(call.rows);
  WorkMeter meter;
  for (std::size_t row = 0; row < call.rows; ++row) {
    Text array = BytesOrNull(arrays, row).value_or("");
    meter.Add(array.size());
    const bool may_exist = !call.arguments[1].IsNull(row) && indexes[row] >= 1;
    TakeFront(array, may_exist ? indexes[row] - 1 : 0);
    if (!may_exist || TakeElements(array, 1, elements) == 0) {
      elements.AppendNull();
    }
  }
  return elements;
}

Text Trim(Text array, Integer count) {
  const auto length = static_cast<Integer>(CountElements(array));
  if (count < 0 || count > length) {
    Fail(ErrorCode::kBadValue, "The number of elements to trim must be between 0 and {}.", length);
  }
  return TakeFront(array, length - count);
}

Column Concatenate(const Call& call) {
  return MapAllRows(call, [&](std::size_t row) -> std::optional<std::string> {
    const std::optional<Text> left = BytesOrNull(call.arguments[0], row);
    const std::optional<Text> right = BytesOrNull(call.arguments[1], row);
    if (!left && !right) {
      return std::nullopt;
    }
    CheckArraySize(left.value_or("").size() + right.value_or("").size());
    return std::string(left.value_or("")).append(right.value_or(""));
  });
}

template <ArrayRole kLeft, ArrayRole kRight>
ExpressionPtr ExpandConcatenate(ExpressionList arguments, Context context) {
  const Type type = UnifyAsArrays("Joining arrays", arguments, {kLeft, kRight}, context);
  return FoldCall({.name = "||", .kernel = Concatenate, .strict = false}, std::move(arguments),
                  type);
}

/// A quoted literal is read as an array.
ExpressionPtr ExpandArrayJoin(ExpressionList arguments, Context context) {
  const auto is_element = [&](std::size_t side) {
    return !arguments[side]->untyped && !arguments[side]->type.is_array();
  };
  const Expander expand = is_element(0)   ? ExpandConcatenate<kElement, kArray>
                          : is_element(1) ? ExpandConcatenate<kArray, kElement>
                                          : ExpandConcatenate<kArray, kArray>;
  return expand(std::move(arguments), context);
}

/// The one number in a list of dimensions or of lower bounds.
std::optional<Integer> OnlyDimension(const Operand& lists, std::size_t row) {
  std::optional<Text> list = BytesOrNull(lists, row);
  Column numbers(kBigIntType);
  if (list && TakeElements(*list, 2, numbers) > 1) {
    RefuseSecondDimension(ErrorCode::kBadValue);
  }
  if (!list || numbers.may_have_nulls()) {
    Fail(ErrorCode::kBadValue, "The dimensions and bounds of array_fill cannot be NULL.");
  }
  return numbers.empty() ? std::nullopt : std::optional(numbers.values<Integer>()[0]);
}

Column Fill(const Call& call) {
  return MapAllRows(call, [&](std::size_t row) {
    const Text element = *BytesOrNull(call.arguments[0], row);
    const std::optional<Integer> count = OnlyDimension(call.arguments[1], row);
    if (call.arguments.size() > 2) {
      const std::optional<Integer> bound = OnlyDimension(call.arguments[2], row);
      if (bound.has_value() != count.has_value()) {
        Fail(ErrorCode::kBadValue, "array_fill needs as many lower bounds as dimensions.");
      }
      if (bound != 1 && count > 0) {
        RefuseLowerBound();
      }
    }
    if (count.value_or(0) < 0) {
      Fail(ErrorCode::kBadValue, "The length of an array cannot be negative.");
    }
    CheckArraySize(Int128{count.value_or(0)} * element.size());
    std::string array;
    for (Integer filled = 0; filled < count.value_or(0); ++filled) {
      array += element;
    }
    return array;
  });
}

ExpressionPtr ExpandFill(ExpressionList arguments, Context context) {
  arguments[0] = MakeArray({arguments[0]}, std::nullopt, context);
  const Type type = arguments[0]->type;
  return FoldCall({.name = "array_fill", .kernel = Fill, .strict = false}, std::move(arguments),
                  type);
}

/// The array, the new element as an array, and its subscript. A gap is filled with NULLs.
Column AssignElement(const Call& call) {
  const ArgumentReader<Integer> indexes(call.arguments[2]);
  return MapAllRows(call, [&](std::size_t row) {
    if (call.arguments[2].IsNull(row)) {
      Fail(ErrorCode::kBadValue, "The subscript in an assignment cannot be NULL.");
    }
    Text rest = BytesOrNull(call.arguments[0], row).value_or("");
    const Integer index = indexes[row];
    if (index < 1 || (rest.empty() && index > 1)) {
      RefuseLowerBound();
    }
    CheckArraySize(index);
    std::string array(TakeFront(rest, index - 1));
    array.append(index - 1 - CountElements(array), kNullElement[0]);
    TakeFront(rest, 1);
    return array.append(*BytesOrNull(call.arguments[1], row)).append(rest);
  });
}

ExpressionPtr ExpandAssignElement(ExpressionList arguments, Context context) {
  const Type type = arguments[0]->type;
  arguments[1] =
      MakeArray({MakeAssignmentCast(arguments[1], type.element(), context)}, std::nullopt, context);
  return FoldCall({.name = "set_element", .kernel = AssignElement, .strict = false},
                  std::move(arguments), type);
}

/// An empty array has no dimension.
std::optional<Integer> LengthOf(Text array, Integer dimension) {
  return dimension != 1 || array.empty() ? std::nullopt
                                         : std::optional<Integer>(CountElements(array));
}

/// The subscript that the same element has when its array is taken to start at 1.
ExpressionPtr FromOne(const ExpressionPtr& subscript, Type array, Context context) {
  return array.first_subscript() == 1
             ? subscript
             : MakeOperator("+", subscript, MakeNumberLiteral("1"), context);
}

ExpressionPtr ExpandSubscript(ExpressionList arguments, Context context) {
  const Type type = arguments[0]->type;
  arguments[1] = FromOne(arguments[1], type, context);
  return FoldCall({"[]", Subscript}, std::move(arguments), type.element());
}

ExpressionPtr ExpandSlice(ExpressionList arguments, Context context) {
  const Type type = arguments[0]->type;
  for (ExpressionPtr& bound : std::span(arguments).subspan(1)) {
    bound = FromOne(bound, type, context);
  }
  return FoldCall({"[:]", RowKernel(SliceOf)}, std::move(arguments), Type::ArrayOf(type.element()));
}

template <bool kUpper>
Column Bound(const Call& call) {
  const Integer first = call.arguments[0].type().first_subscript();
  return MapRows<Text, Integer>(call, [&](Text array, Integer dimension) -> std::optional<Integer> {
    if (dimension != 1 || array.empty()) {
      return std::nullopt;
    }
    return kUpper ? first + static_cast<Integer>(CountElements(array)) - 1 : first;
  });
}

Column Dimensions(const Call& call) {
  const std::size_t first = call.arguments[0].type().first_subscript();
  return MapRows<Text>(call, [&](Text array) {
    return array.empty()
               ? std::nullopt
               : std::optional(fmt::format("[{}:{}]", first, first + CountElements(array) - 1));
  });
}

void AddArraySizes(FunctionRegistry& registry) {
  using namespace parameters;
  registry.Add("cardinality", {kAnyArray}, kIntegerType,
               [](Text array) -> Integer { return CountElements(array); });
  registry.Add("array_length", {kAnyArray, kInteger}, kIntegerType, LengthOf);
  registry.AddKernel("array_lower", {kAnyArray, kInteger}, kIntegerType, Bound<false>);
  registry.AddKernel("array_upper", {kAnyArray, kInteger}, kIntegerType, Bound<true>);
  registry.Add("array_ndims", {kAnyArray}, kIntegerType,
               [](Text array) { return array.empty() ? std::nullopt : std::optional<Integer>(1); });
  registry.AddKernel("array_dims", {kAnyArray}, kTextType, Dimensions);
}

}  // namespace

Type ArrayTypeOf(Type element) {
  if (element.is_array()) {
    RefuseSecondDimension(ErrorCode::kUnsupported);
  }
  return Type::ArrayOf(element);
}

ExpressionPtr MakeArray(ExpressionList elements, std::optional<Type> cast_to, Context context) {
  if (elements.empty()) {
    if (!cast_to) {
      Fail(ErrorCode::kInvalidArgument,
           "An empty array needs a type. Cast it, as in ARRAY[]::integer[].");
    }
    return MakeWrittenCast(MakeUntypedLiteral("{}"), *cast_to, context);
  }
  for (ExpressionPtr& element : elements) {
    if (element->type.is_array()) {
      RefuseSecondDimension(ErrorCode::kUnsupported);
    }
    if (cast_to) {
      element = MakeWrittenCast(std::move(element), cast_to->element(), context);
    }
  }
  const bool is_uniform = std::ranges::all_of(elements, [&](const ExpressionPtr& element) {
    return !element->untyped && element->type == elements[0]->type;
  });
  const Type type = is_uniform ? elements[0]->type : Unify(elements, "ARRAY", context);
  return FoldCall({.name = "array", .kernel = Construct, .strict = false}, std::move(elements),
                  Type::ArrayOf(type));
}

Type UnifyAsArrays(std::string_view name, ExpressionList& arguments,
                   std::initializer_list<ArrayRole> roles, Context context) {
  ExpressionList arrays(arguments.begin(), arguments.begin() + std::ssize(roles));
  const auto typed = std::ranges::find(arrays, false, &Expression::untyped);
  const Type element = typed == arrays.end() ? kTextType : (*typed)->type.element();
  for (std::size_t index = 0; const ArrayRole role : roles) {
    ExpressionPtr& array = arrays[index++];
    if (role == kElement) {
      array = MakeArray({TypedLike(array, element, context)}, std::nullopt, context);
    } else if (!array->untyped && !array->type.is_array()) {
      Fail(ErrorCode::kInvalidArgument, "{} needs an array, not {}.", name, array->type.ToString());
    } else {
      array = TypedLike(array, Type::ArrayOf(element), context);
    }
  }
  std::optional<Type> type = FindCommonType(arrays);
  if (!type) {
    Fail(ErrorCode::kInvalidArgument, "{} cannot match the types {}. Add a cast.", name,
         TypeNames(std::span(arguments).first(roles.size())));
  }
  type->array_form = ArrayForm::kPlain;
  std::ranges::transform(arrays, arguments.begin(), [&](const ExpressionPtr& array) {
    return MakeCast(array, *type, context);
  });
  return *type;
}

void AddArrayFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  constexpr Parameter kIntegers{Type::ArrayOf(kBigIntType)};
  registry.AddExpanded("[]", {kAnyArray, kInteger}, ExpandSubscript);
  registry.AddExpanded("[:]", {kAnyArray, kInteger, kInteger}, ExpandSlice);
  registry.AddExpanded("[]=", {kAnyArray, kAny, kInteger}, ExpandAssignElement);
  registry.AddExpanded("trim_array", {kAnyArray, kInteger}, [](ExpressionList parts, Context) {
    const Type type = Type::ArrayOf(parts[0]->type.element());
    return FoldCall({"trim_array", RowKernel(Trim)}, std::move(parts), type);
  });
  registry.AddExpanded("||", {kAnyArray, kAny}, ExpandArrayJoin);
  registry.AddExpanded("||", {kAny, kAnyArray}, ExpandArrayJoin);
  registry.AddExpanded("array_cat", {kAny, kAny}, ExpandConcatenate<kArray, kArray>);
  registry.AddExpanded("array_append", {kAny, kAny}, ExpandConcatenate<kArray, kElement>);
  registry.AddExpanded("array_prepend", {kAny, kAny}, ExpandConcatenate<kElement, kArray>);
  registry.AddExpanded("array_fill", {kAny, kIntegers}, ExpandFill);
  registry.AddExpanded("array_fill", {kAny, kIntegers, kIntegers}, ExpandFill);
  AddArraySizes(registry);
}

}  // namespace orrery
