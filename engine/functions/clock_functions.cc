#include <utility>

#include "engine/functions/registry.h"
#include "proto/types/calendar.h"
#include "proto/types/interval.h"

// The type `time`. Elsewhere, as in `extract` and `to_char`, it serves as the interval since
// midnight.

namespace orrery {
namespace {

std::int64_t TurnClock(std::int64_t time, Int128 interval, int sign) {
  return FloorModulo(time + sign * (Interval::Unpack(interval).micros % kMicrosPerDay),
                     kMicrosPerDay);
}

ExpressionPtr AddInTurn(ExpressionList arguments, const ExpressionContext& context) {
  std::swap(arguments[0], arguments[1]);
  return MakeCall("+", std::move(arguments), context);
}

}  // namespace

void AddClockFunctions(FunctionRegistry& registry) {
  using namespace parameters;
  using Micros = std::int64_t;
  registry.Add("+", {kTime, kInterval}, kTimeType,
               [](Micros time, Int128 interval) { return TurnClock(time, interval, 1); });
  registry.Add("-", {kTime, kInterval}, kTimeType,
               [](Micros time, Int128 interval) { return TurnClock(time, interval, -1); });
  registry.Add("-", {kTime, kTime}, kIntervalType,
               [](Micros end, Micros start) { return Interval{.micros = end - start}.Pack(); });
  registry.AddExpanded("+", {kInterval, kTime}, AddInTurn);
  registry.AddExpanded("+", {kTime, kDate}, AddInTurn);
}

}  // namespace orrery
