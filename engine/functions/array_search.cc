// Looking for values in arrays: containment, positions and replacement.

#include "engine/functions/array_search.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/coercion.h"
#include "engine/expression/compare_kernel.h"
#include "engine/expression/folding.h"
#include "engine/expression/json_comparison.h"
#include "engine/functions/array_arguments.h"
#include "proto/types/array.h"
#include "proto/types/error.h"
#include "proto/types/synonyms.h"

namespace orrery {
namespace {

using Context = const ExpressionContext&;
using Integer = std::int64_t;
using Text = std::string_view;
using enum ArrayRole;

/// Here NULL equals NULL.
bool IsSameElement(Text left, Text right, Type type) {
  return type.has_synonyms() ? CompareWithoutIdleRuns(left, right) == 0 : left == right;
}

/// The elements of an array, in order.
class SortedElements {
 public:
  explicit SortedElements(Text array) {
    const std::size_t count = CountElements(array);
    if (MemoryBudget* memory = count > kUncountedElements ? TaskScope::memory() : nullptr) {
      reservation_.emplace(*memory, "Searching an array").Resize(count * sizeof(Text));
    }
    elements_.reserve(count);
    while (!array.empty()) {
      elements_.push_back(TakeElement(array));
    }
    WorkMeter meter;
    std::ranges::sort(elements_, [&](Text left, Text right) {
      meter.Add(left.size());
      return left < right;
    });
  }

  [[nodiscard]] std::span<const Text> elements() const { return elements_; }

 private:
  static constexpr std::size_t kUncountedElements = 4096;

  std::optional<MemoryReservation> reservation_;
  std::vector<Text> elements_;
};

bool HasElement(Text array, Text element) {
  while (!array.empty()) {
    if (TakeElement(array) == element) {
      return true;
    }
  }
  return false;
}

/// Whether `is_found` gives `wanted` for any of the elements. NULL is never found.
template <typename IsFound>
bool AnyLookupGives(bool wanted, Text elements, IsFound is_found) {
  while (!elements.empty()) {
    const Text element = TakeElement(elements);
    if ((element != kNullElement && is_found(element)) == wanted) {
      return true;
    }
  }
  return false;
}

/// The same in `array`, which is scanned for the first few lookups and sorted for the rest.
bool AnyLookupInArrayGives(bool wanted, Text elements, Text array) {
  int scans_left = 8;
  std::optional<SortedElements> sorted;
  return AnyLookupGives(wanted, elements, [&](Text element) {
    if (!sorted && scans_left-- > 0) {
      return HasElement(array, element);
    }
    return std::ranges::binary_search((sorted ? *sorted : sorted.emplace(array)).elements(),
                                      element);
  });
}

/// `&&` wants a lookup of the second array's elements that succeeds, and `@>` none that fails.
ExpressionPtr MakeLookups(bool overlaps, ExpressionList arrays) {
  std::optional<Column> constant;
  if (IsConstant(arrays[0]) && !IsNullConstant(arrays[0])) {
    constant = SortedConstant(arrays[0]->constant);
  }
  const auto kernel = [overlaps, constant](const Call& call) {
    const Operand& first = call.arguments[0];
    const Operand& second = call.arguments[1];
    const std::array compared = {
        Operand{constant ? first.column : ComparedValues(first.column), first.constant},
        Operand{ComparedValues(second.column), second.constant}};
    return MapRows<Text, Text>({compared, call.rows, call.type}, [&](Text array, Text elements) {
      const auto is_in_constant = [&](Text element) {
        return std::ranges::binary_search(constant->values<Text>(), element);
      };
      return (constant ? AnyLookupGives(overlaps, elements, is_in_constant)
                       : AnyLookupInArrayGives(overlaps, elements, array)) == overlaps;
    });
  };
  return FoldCall({overlaps ? "&&" : "@>", kernel}, std::move(arrays), kBooleanType);
}

ExpressionPtr ExpandContains(ExpressionList arrays, Context context) {
  UnifyForSearch("Containment", arrays, {kArray, kArray}, context);
  return MakeLookups(false, std::move(arrays));
}

ExpressionPtr ExpandIsContained(ExpressionList arrays, Context context) {
  std::swap(arrays[0], arrays[1]);
  return ExpandContains(std::move(arrays), context);
}

ExpressionPtr ExpandSharesElement(ExpressionList arrays, Context context) {
  UnifyForSearch("The operator &&", arrays, {kArray, kArray}, context);
  if (IsConstant(arrays[1])) {
    std::swap(arrays[0], arrays[1]);
  }
  return MakeLookups(true, std::move(arrays));
}

/// Calls `visit(position, element, is_sought)` for a row's array, until it returns false. The first
/// two arguments are the array and what is sought. Requires: the array is not NULL.
template <typename Visit>
void SearchRow(const Call& call, std::size_t row, Visit visit) {
  const Type type = call.arguments[0].type();
  const Text sought = *BytesOrNull(call.arguments[1], row);
  Text array = *BytesOrNull(call.arguments[0], row);
  for (Integer position = 1; !array.empty(); ++position) {
    const Text element = TakeElement(array);
    if (!visit(position, element, IsSameElement(element, sought, type))) {
      return;
    }
  }
}

/// Unifies the array and what is sought, and adds the array's first subscript as a last argument.
ExpressionList ForPositions(std::string_view name, ExpressionList arguments, Context context) {
  arguments.push_back(MakeConstant(Value::BigInt(arguments[0]->type.first_subscript())));
  UnifyForSearch(name, arguments, {kArray, kElement}, context);
  return arguments;
}

Integer ShiftOfPositions(const Call& call) {
  return ArgumentReader<Integer>(call.arguments.back())[0] - 1;
}

Column FirstPosition(const Call& call) {
  const ArgumentReader<Integer> starts(call.arguments[2]);
  const Integer shift = ShiftOfPositions(call);
  return MapAllRows(call, [&](std::size_t row) {
    std::optional<Integer> found;
    if (!BytesOrNull(call.arguments[0], row).value_or("").empty()) {
      if (call.arguments[2].IsNull(row)) {
        Fail(ErrorCode::kBadValue, "The start of array_position cannot be NULL.");
      }
      SearchRow(call, row, [&](Integer position, Text, bool is_sought) {
        position += shift;
        found = is_sought && position >= starts[row] ? std::optional(position) : std::nullopt;
        return !found;
      });
    }
    return found;
  });
}

/// `build(row, position, element, is_sought, result)` makes an array from each array.
template <typename Build>
Column Rebuild(const Call& call, Build build) {
  ResultWriter writer(call, ResultWriter::Nulls::kFromArguments);
  WorkMeter meter;
  std::string result;
  for (std::size_t row = 0; row < call.rows; ++row) {
    if (!writer.IsNull(row)) {
      result.clear();
      SearchRow(call, row, [&](Integer position, Text element, bool is_sought) {
        meter.Add(element.size());
        build(row, position, element, is_sought, result);
        CheckArraySize(result.size());
        return true;
      });
      writer.Write(row, result);
    }
  }
  return writer.Finish();
}

Column AllPositions(const Call& call) {
  return Rebuild(call,
                 [&](std::size_t, Integer position, Text, bool is_sought, std::string& found) {
                   if (is_sought) {
                     AppendIntegerElement(position + ShiftOfPositions(call), found);
                   }
                 });
}

/// Without a third argument, it removes.
Column ReplaceElements(const Call& call) {
  return Rebuild(call,
                 [&](std::size_t row, Integer, Text element, bool is_sought, std::string& result) {
                   if (!is_sought || call.arguments.size() > 2) {
                     result += is_sought ? *BytesOrNull(call.arguments[2], row) : element;
                   }
                 });
}

/// How many of the ascending thresholds the value has reached.
Integer BucketAmong(const Call& call, Text thresholds, Text value) {
  const bool has_synonyms = call.arguments[0].type().has_synonyms();
  Integer reached = 0;
  while (!thresholds.empty()) {
    const Text threshold = TakeElement(thresholds);
    if (threshold == kNullElement) {
      Fail(ErrorCode::kBadValue, "The thresholds of width_bucket cannot hold NULL.");
    }
    reached += (has_synonyms ? CompareWithoutIdleRuns(threshold, value) <= 0 : threshold <= value);
  }
  return reached;
}

ExpressionPtr ExpandBucket(ExpressionList arguments, Context context) {
  std::swap(arguments[0], arguments[1]);
  UnifyForSearch("width_bucket", arguments, {kArray, kElement}, context);
  const auto bucket = [](const Call& call, Text thresholds, Text value) {
    return value == kNullElement ? std::nullopt
                                 : std::optional(BucketAmong(call, thresholds, value));
  };
  return FoldCall({"width_bucket", RowKernel(+bucket)}, std::move(arguments), kIntegerType);
}

}  // namespace

Type UnifyForSearch(std::string_view name, ExpressionList& arguments,
                    std::initializer_list<ArrayRole> roles, Context context) {
  const Type type = UnifyAsArrays(name, arguments, roles, context);
  RefuseJsonText(type, name);
  return type;
}

Column SortedConstant(const Value& array) {
  const Column compared = ComparedValues(Column::Repeat(array, 1));
  Column distinct(kByteaType);
  const SortedElements sorted(compared.values<Text>()[0]);
  for (const Text element : sorted.elements()) {
    if (distinct.empty() || distinct.values<Text>().back() != element) {
      distinct.Append(element);
    }
  }
  TaskScope::Hold(distinct.ByteSize());
  return distinct;
}

void AddArraySearches(FunctionRegistry& registry) {
  using namespace parameters;
  for (const auto& [name, expand] : {std::pair<Text, Expander>{"@>", ExpandContains},
                                     {"<@", ExpandIsContained},
                                     {"&&", ExpandSharesElement}}) {
    registry.AddExpanded(name, {kAnyArray, kAny}, expand);
    registry.AddExpanded(name, {kAny, kAnyArray}, expand);
  }
  registry
      .AddExpanded("array_position", {kAny, kAny, kInteger},
                   [](ExpressionList arguments, Context context) {
                     return FoldCall(
                         {.name = "array_position", .kernel = FirstPosition, .strict = false},
                         ForPositions("array_position", std::move(arguments), context),
                         kIntegerType);
                   })
      .defaults = {Value::BigInt(0)};
  registry.AddExpanded("array_positions", {kAny, kAny}, [](ExpressionList parts, Context context) {
    return FoldCall({"array_positions", AllPositions},
                    ForPositions("array_positions", std::move(parts), context),
                    Type::ArrayOf(kIntegerType));
  });
  registry.AddExpanded("array_remove", {kAny, kAny}, [](ExpressionList parts, Context context) {
    const Type type = UnifyForSearch("array_remove", parts, {kArray, kElement}, context);
    return FoldCall({"array_remove", ReplaceElements}, std::move(parts), type);
  });
  registry.AddExpanded(
      "array_replace", {kAny, kAny, kAny}, [](ExpressionList parts, Context context) {
        const Type type =
            UnifyForSearch("array_replace", parts, {kArray, kElement, kElement}, context);
        return FoldCall({"array_replace", ReplaceElements}, std::move(parts), type);
      });
  registry.AddExpanded("width_bucket", {kAny, kAny}, ExpandBucket);
}

}  // namespace orrery
