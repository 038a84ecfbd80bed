#pragma once

#include <string_view>

#include "proto/types/error.h"

namespace orrery::flight {

/// Refuses Arrow data that breaks the format. `fault` completes "The Arrow data is malformed: ".
inline void CheckWellFormed(bool condition, std::string_view fault) {
  if (!condition) [[unlikely]] {
    Fail(ErrorCode::kInvalidArgument, "The Arrow data is malformed: {}.", fault);
  }
}

}  // namespace orrery::flight
