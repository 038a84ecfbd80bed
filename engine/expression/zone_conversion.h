#pragma once

#include <absl/time/time.h>

#include <cstdint>

#include "engine/expression/bound_function.h"

namespace orrery {

/// Reads a zone's wall clock for many instants. It remembers the offset of the last day.
///
/// Thread safety: one thread at a time.
class WallClock {
 public:
  explicit WallClock(absl::TimeZone zone) : zone_(zone), is_utc_(zone == absl::UTCTimeZone()) {}

  /// Keeps infinities.
  [[nodiscard]] std::int64_t ToLocal(std::int64_t instant) {
    return is_utc_ ? instant : Shifted(instant);
  }
  /// As `LocalToInstant`.
  [[nodiscard]] std::int64_t ToInstant(std::int64_t local);

 private:
  std::int64_t Shifted(std::int64_t instant);

  absl::TimeZone zone_;
  bool is_utc_;
  /// The instants from `steady_from_` up to `steady_to_` have the offset `offset_micros_`.
  std::int64_t steady_from_ = 0;
  std::int64_t steady_to_ = 0;
  std::int64_t offset_micros_ = 0;
  std::int64_t last_day_ = kTimeInfinity;
  /// The last answer of `ToInstant`, since truncated times repeat.
  std::int64_t last_local_ = kTimeInfinity;
  std::int64_t last_instant_ = kTimeInfinity;
};

/// The zone in which a value of `type` is read: `zone` for a timestamptz, and else UTC.
[[nodiscard]] absl::TimeZone ZoneFor(Type type, absl::TimeZone zone);

/// Kernels that convert their first argument.
[[nodiscard]] Column LocalTimes(const Call& call, absl::TimeZone zone);
[[nodiscard]] Column Instants(const Call& call, absl::TimeZone zone);

}  // namespace orrery
