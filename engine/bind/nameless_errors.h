#pragma once

#include "engine/bind/rights.h"
#include "proto/types/error.h"

// Locks and shards know nothing of rights, so their errors may name what only a view or a policy
// reads.

namespace orrery {

/// With `(hidden)` for each name in double quotes.
[[nodiscard]] Error WithoutNames(const Error& error);

/// Takes the names out of a limited caller's error, unless it is about a name that the caller gave.
template <typename Step>
auto HidingNames(const Rights& rights, const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    if (!rights.is_limited() || error.code() == ErrorCode::kNotFound) {
      throw;
    }
    throw WithoutNames(error);
  }
}

}  // namespace orrery
