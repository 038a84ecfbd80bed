#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/expression/zoned_resolution.h"
#include "engine/plan/plan_tree.h"

namespace orrery::planning {

/// The buckets of a time column, in UTC. Each is made of whole ones of those before it. A date's
/// are never finer than a day. Stored shapes hold these numbers.
enum class Grain : std::uint8_t {
  kExact,
  kSecond,
  kMinute,
  kFiveMinutes,
  kQuarterHour,
  kHour,
  kDay,
  kMonth,
  kYear,
};

[[nodiscard]] std::string_view GrainName(Grain grain);
/// Whether each value of the type has a bucket to itself.
[[nodiscard]] inline bool IsExact(Grain grain, Type type) {
  return grain == Grain::kExact || (grain == Grain::kDay && type.id == TypeId::kDate);
}

/// The start of a time's bucket, and of the next. Times are in the unit of `type`, and finite.
[[nodiscard]] std::int64_t BucketStart(std::int64_t time, Grain grain, Type type);
[[nodiscard]] std::int64_t BucketEnd(std::int64_t time, Grain grain, Type type);
/// The former for a column, whose infinities it keeps.
[[nodiscard]] ExpressionPtr BucketOf(const ExpressionPtr& column, Grain grain);

/// The coarsest grain within whose buckets the expression cannot tell the column's values apart.
[[nodiscard]] Grain GrainSeen(const Expression& expression, const Expression& column,
                              const ZoneStep& zone_step);
/// See `ZoneStep`. The bounds are instants, and may be infinite.
[[nodiscard]] std::int64_t StepOfZone(absl::TimeZone zone, std::int64_t first, std::int64_t last);

/// What comparisons with constants leave of a time column.
struct TimeRange {
  ExpressionPtr column;
  std::optional<std::int64_t> first;
  /// The first that is too late.
  std::optional<std::int64_t> end;
  /// Those comparisons.
  Conditions conditions;

  /// The coarsest grain that has both ends between buckets.
  [[nodiscard]] Grain alignment() const;
};

/// Takes them out of the conditions.
[[nodiscard]] std::vector<TimeRange> TakeTimeRanges(Conditions& conditions);

}  // namespace orrery::planning
