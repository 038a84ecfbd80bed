#pragma once

#include <cstddef>
#include <memory>

#include "engine/scan/joins/resolver.h"

namespace orrery::scan {

/// Joins a table on disk that is sorted by a primary key of one integer column. Block bounds lead
/// to the block, and in a block of evenly spaced keys arithmetic leads to the row.
[[nodiscard]] std::unique_ptr<Resolver> MakeIntegerKeyResolver(const Star& star, std::size_t table);

}  // namespace orrery::scan
