#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "proto/types/value.h"

namespace orrery {

/// A grouped query on one table. proto/orrery/v1/aggregate.proto says what each field means, and
/// its enums have the same numbers.
struct AggregateQuery {
  enum class Op {
    kEqual,
    kNotEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kLike,
    kIn,
    kNotIn,
    kIsNull,
    kIsNotNull,
  };
  enum class Function { kCount, kCountDistinct, kSum, kMin, kMax, kAvg };
  enum class Grain { kNone, kSecond, kMinute, kHour, kDay, kWeek, kMonth, kQuarter, kYear };

  struct Group {
    std::string path;
    std::string name;
  };
  struct Filter {
    std::string path;
    Op op = Op::kEqual;
    std::vector<Value> values;
  };
  struct Measure {
    Function function = Function::kCount;
    std::string path;
    std::string name;
    std::string multiplied_by;
    std::vector<Filter> filters;
  };
  struct TimeRange {
    std::string path;
    /// NULL leaves that side open. `end` itself is left out.
    Value start;
    Value end;
    Grain grain = Grain::kNone;
  };
  struct Order {
    std::string name;
    bool descending = false;
  };

  std::string table;
  std::vector<Group> groups;
  std::vector<Measure> measures;
  std::vector<Filter> filters;
  std::optional<TimeRange> time;
  std::vector<Order> order;
  std::optional<std::uint64_t> limit;
  std::string time_zone;
};

}  // namespace orrery
