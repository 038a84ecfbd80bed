#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "proto/types/column.h"

namespace orrery {

/// Flags the rows from `first` on whose value differs from the one before. Requires: `first > 0`.
void FlagChanges(const Column& column, std::size_t first, std::span<std::uint32_t> flags);

}  // namespace orrery
