#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/expression/expression.h"
#include "proto/types/column.h"
#include "runtime/memory_budget.h"
#include "runtime/row_order.h"

namespace orrery {

/// What an aggregate computes. Functions with several names, such as `min` and `bool_and`, have
/// one.
enum class AggregateKind : std::uint8_t {
  kWindowOnly,  ///< Such as `rank`.
  kCount,
  kSum,
  kAverage,
  kMin,
  kMax,
  kArgMin,
  kArgMax,
  kBitAnd,
  kBitOr,
  kBitXor,
  kStringAgg,
  kSampleDeviation,
  kPopulationDeviation,
  kSampleVariance,
  kPopulationVariance,
  kCorrelation,
  kSampleCovariance,
  kPopulationCovariance,
  kMeanOfX,
  kMeanOfY,
  kSlope,
  kIntercept,
  kDetermination,
  kSquaresOfX,
  kProducts,
  kSquaresOfY,
  kContinuousPercentile,
  kDiscretePercentile,
  kMode,
  kFunnelSteps,
  kFunnelTimes,
};

/// One call of an aggregate function.
struct Aggregate {
  /// In lower case. `count` without arguments is `count(*)`.
  std::string name;
  /// The function's own arguments, and then one for each entry of `order`.
  std::vector<ExpressionPtr> arguments;
  std::vector<SortOrder> order;
  bool distinct = false;
  /// May be null. The caller of an accumulator applies it.
  ExpressionPtr filter;
  /// A sum of smallints or integers is a bigint, one of bigints or numerics is numeric(38,s), and
  /// their averages and variances are floating decimals.
  Type type;
  AggregateKind kind = AggregateKind::kWindowOnly;
  /// For `count(DISTINCT (a, b))`. A row is never NULL, so the arguments are TRUE and its fields.
  bool counts_rows = false;

  template <typename... Kinds>
  [[nodiscard]] bool Is(Kinds... kinds) const {
    return ((kind == kinds) || ...);
  }
  [[nodiscard]] bool is_deviation() const {
    return Is(AggregateKind::kSampleDeviation, AggregateKind::kPopulationDeviation);
  }
  [[nodiscard]] bool is_of_population() const {
    return Is(AggregateKind::kPopulationDeviation, AggregateKind::kPopulationVariance,
              AggregateKind::kPopulationCovariance);
  }
  [[nodiscard]] bool is_ordered_set() const {
    return Is(AggregateKind::kContinuousPercentile, AggregateKind::kDiscretePercentile,
              AggregateKind::kMode);
  }
  [[nodiscard]] bool is_funnel() const {
    return Is(AggregateKind::kFunnelSteps, AggregateKind::kFunnelTimes);
  }
  /// Its result shows the order in which rows arrive.
  [[nodiscard]] bool sees_row_order() const {
    return kind == AggregateKind::kStringAgg && !collects_rows();
  }
  /// Its accumulator is a `RowCollector`.
  [[nodiscard]] bool collects_rows() const { return distinct || !order.empty(); }
};

/// The state of one aggregate for groups numbered from 0. It handles DISTINCT and ORDER BY.
///
/// Thread safety: one thread at a time, though the const calls are safe together.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  /// Adds empty groups. Never shrinks. Throws: kResourceExhausted, as the next two do.
  virtual void GrowTo(std::size_t group_count) = 0;

  /// Adds row `i` of `arguments` to group `groups[i]`.
  virtual void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) = 0;

  /// Adds group `from[i]` of `other`, made for the same aggregate, to group `to[i]`.
  virtual void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
                     std::span<const std::uint32_t> to) = 0;

  [[nodiscard]] virtual Column Finish(std::span<const std::uint32_t> groups) const = 0;
};

[[nodiscard]] std::unique_ptr<Accumulator> MakeAccumulator(const Aggregate& aggregate,
                                                           MemoryBudget& memory);

}  // namespace orrery
