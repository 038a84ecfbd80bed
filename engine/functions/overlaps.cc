// (start, end) OVERLAPS (start, end), which the grammar gives as a call of four arguments.

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/expression/coercion.h"
#include "engine/expression/folding.h"
#include "engine/functions/registry.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

/// If only one of a period's ends is known, that is its start.
struct Period {
  std::int64_t start;
  std::optional<std::int64_t> end;
};

std::optional<Period> PeriodAt(const Operand& one, const Operand& other, std::size_t row) {
  const auto value = [row](const Operand& end) {
    return end.column.values<std::int64_t>()[end.PositionOf(row)];
  };
  if (one.IsNull(row)) {
    return other.IsNull(row) ? std::nullopt : std::optional(Period{value(other)});
  }
  if (other.IsNull(row)) {
    return Period{value(one)};
  }
  return Period{std::min(value(one), value(other)), std::max(value(one), value(other))};
}

std::optional<bool> PeriodsOverlap(Period first, Period second) {
  if (second.start < first.start) {
    std::swap(first, second);
  }
  if (first.start < second.start && first.end && second.start < *first.end) {
    return true;
  }
  return first.end && second.end ? std::optional(first.start == second.start) : std::nullopt;
}

Column TestOverlaps(const Call& call) {
  ResultWriter writer(call, ResultWriter::Nulls::kNone);
  for (std::size_t row = 0; row < call.rows; ++row) {
    const std::optional<Period> first = PeriodAt(call.arguments[0], call.arguments[1], row);
    const std::optional<Period> second = PeriodAt(call.arguments[2], call.arguments[3], row);
    writer.Write(row, first && second ? PeriodsOverlap(*first, *second) : std::nullopt);
  }
  return writer.Finish();
}

ExpressionPtr ExpandOverlaps(ExpressionList ends, const ExpressionContext& context) {
  ExpressionList moments = ends;
  std::erase_if(moments, [](const ExpressionPtr& end) { return end->type == kIntervalType; });
  std::optional<Type> type = FindCommonType(moments);
  if (type == kDateType) {
    type = kTimestampTzType;
  }
  if (!type || !(type->is_time() || type->id == TypeId::kTime) || ends[0]->type == kIntervalType ||
      ends[2]->type == kIntervalType) {
    Fail(ErrorCode::kInvalidArgument,
         "OVERLAPS takes periods of two times, or of a time and an interval, not ({}).",
         TypeNames(ends));
  }
  for (std::size_t i = 0; i < ends.size(); ++i) {
    if (ends[i]->type == kIntervalType) {
      ends[i] = MakeOperator("+", ends[i - 1], ends[i], context);
    }
    ends[i] = MakeCast(ends[i], type->unlimited(), context);
  }
  return FoldCall({.name = "overlaps", .kernel = TestOverlaps, .strict = false}, std::move(ends),
                  kBooleanType);
}

}  // namespace

void AddOverlaps(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddExpanded("overlaps", {kAny, kAny, kAny, kAny}, ExpandOverlaps);
}

}  // namespace orrery
