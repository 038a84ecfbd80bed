#include "engine/expression/zone_conversion.h"

#include <utility>

#include "engine/expression/row_kernel.h"
#include "proto/types/calendar.h"

namespace orrery {
namespace {

std::int64_t Checked(std::int64_t time) {
  return IsFiniteTime(time) ? CheckedTimestamp(time) : time;
}

}  // namespace

std::int64_t WallClock::Shifted(std::int64_t instant) {
  if (instant >= steady_from_ && instant < steady_to_) {
    return instant + offset_micros_;
  }
  const std::int64_t local = InstantToLocal(instant, zone_);
  // Only a day that comes twice in a row is worth the two further look-ups.
  const std::int64_t day = TimestampToDate(instant);
  if (IsFiniteTime(instant) && day == std::exchange(last_day_, day)) {
    const std::int64_t first = day * kMicrosPerDay;
    const std::int64_t last = first + kMicrosPerDay - 1;
    const std::int64_t offset = local - instant;
    if (InstantToLocal(first, zone_) == first + offset &&
        InstantToLocal(last, zone_) == last + offset) {
      steady_from_ = first;
      steady_to_ = last + 1;
      offset_micros_ = offset;
    }
  }
  return local;
}

std::int64_t WallClock::ToInstant(std::int64_t local) {
  if (is_utc_) {
    return local;
  }
  if (local != last_local_) {
    last_instant_ = LocalToInstant(local, zone_);
    last_local_ = local;
  }
  return last_instant_;
}

absl::TimeZone ZoneFor(Type type, absl::TimeZone zone) {
  return type.id == TypeId::kTimestampTz ? zone : absl::UTCTimeZone();
}

Column LocalTimes(const Call& call, absl::TimeZone zone) {
  WallClock clock(zone);
  return MapRows<std::int64_t>(call,
                               [&](std::int64_t time) { return Checked(clock.ToLocal(time)); });
}

Column Instants(const Call& call, absl::TimeZone zone) {
  WallClock clock(zone);
  return MapRows<std::int64_t>(call,
                               [&](std::int64_t time) { return Checked(clock.ToInstant(time)); });
}

}  // namespace orrery
