#include "engine/plan/split_aggregates.h"

#include <algorithm>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/expression/arithmetic.h"
#include "engine/expression/builders.h"
#include "engine/operators/group_table.h"

namespace orrery::planning {
namespace {

// The sum behind an average may pass 38 digits, but a part's may not.
constexpr int kMaxAveragedDigits = 24;

bool IsRepeatable(const Aggregate& aggregate) {
  const auto is_volatile = [](const ExpressionPtr& part) { return part && IsVolatile(*part); };
  return !is_volatile(aggregate.filter) && std::ranges::none_of(aggregate.arguments, is_volatile);
}

bool CanSplit(const NamedAggregate& named) {
  using enum AggregateKind;
  const Aggregate& aggregate = named.aggregate;
  if (aggregate.collects_rows()) {
    return false;
  }
  if (aggregate.Is(kAverage)) {
    const ExpressionPtr& argument = aggregate.arguments[0];
    // Its sum and its count must see the same values.
    return argument->type.is_number() && argument->type.precision <= kMaxAveragedDigits &&
           IsRepeatable(aggregate);
  }
  return aggregate.Is(kSum) ? aggregate.type != kRealType
                            : aggregate.Is(kCount, kMin, kMax, kBitAnd, kBitOr, kBitXor);
}

class AggregateSplitter {
 public:
  explicit AggregateSplitter(ColumnRegistry& columns) : columns_(columns) {}

  void Add(const NamedAggregate& named) {
    const Aggregate& aggregate = named.aggregate;
    ExpressionPtr result;
    if (aggregate.Is(AggregateKind::kAverage)) {
      const ExpressionPtr& value = aggregate.arguments[0];
      const ExpressionPtr sum = PartFor(
          "sum", value->type.is_float() ? MakeCast(value, kDoubleType, {}) : value, aggregate);
      result = MakeArithmetic(ArithmeticOp::kDivide, MakeCast(sum, aggregate.type, {}),
                              MakeCast(PartFor("count", value, aggregate), aggregate.type, {}));
    } else {
      result = AddPart(named);
    }
    if (aggregate.Is(AggregateKind::kCount)) {
      // The total of no groups.
      result = MakeCoalesce({result, MakeConstant(Value::BigInt(0))}, {});
    }
    split_.results.push_back({named.id, std::move(result)});
  }

  SplitAggregates Release() { return std::move(split_); }

 private:
  ExpressionPtr PartFor(std::string name, ExpressionPtr value, const Aggregate& whole) {
    const Aggregate part = BindAggregate(
        {.name = std::move(name), .arguments = {std::move(value)}, .filter = whole.filter}, {});
    std::string text = AggregateText(part, [&](ColumnId id) { return columns_[id].name; });
    return AddPart({columns_.Add(std::move(text), part.type), part});
  }

  ExpressionPtr AddPart(const NamedAggregate& named) {
    const Aggregate& part = named.aggregate;
    for (const NamedAggregate& earlier : split_.parts) {
      if (SameAggregate(earlier.aggregate, part) && IsRepeatable(part)) {
        return MakeColumn(earlier.id, part.type);
      }
    }
    ExpressionPtr column = MakeColumn(named.id, part.type);
    split_.parts.push_back(named);
    split_.merges.push_back({named.id, MergeOfResults(part, column)});
    return column;
  }

  ColumnRegistry& columns_;
  SplitAggregates split_;
};

}  // namespace

Aggregate MergeOfResults(const Aggregate& part, ExpressionPtr results) {
  const bool counts = part.Is(AggregateKind::kCount);
  return {.name = counts ? "sum" : part.name,
          .arguments = {std::move(results)},
          .type = part.type,
          .kind = counts ? AggregateKind::kSum : part.kind};
}

std::optional<SplitAggregates> TryToSplit(std::span<const NamedAggregate> aggregates,
                                          ColumnRegistry& columns) {
  if (!std::ranges::all_of(aggregates, CanSplit)) {
    return std::nullopt;
  }
  AggregateSplitter splitter(columns);
  for (const NamedAggregate& named : aggregates) {
    splitter.Add(named);
  }
  return splitter.Release();
}

}  // namespace orrery::planning
