#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <string>

namespace orrery {

/// What one statement's expressions may know of the request. They copy what they need of it.
struct ExpressionContext {
  absl::TimeZone zone = absl::UTCTimeZone();
  std::int64_t now_micros = 0;  ///< The statement's start, since 1970 in UTC.
  std::string user = "orrery";
};

}  // namespace orrery
