#pragma once

#include <cstddef>
#include <memory>

#include "engine/scan/joins/resolver.h"

namespace orrery::scan {

/// Joins a table on disk by its primary key. It reads the blocks that a frame's keys can be in,
/// which for keys in order is a merge. Once keys have come back to the same blocks often enough,
/// it indexes the table instead. Throws: kUnsupported if its rows are too many to number in 32
/// bits.
[[nodiscard]] std::unique_ptr<Resolver> MakeKeyResolver(const Star& star, std::size_t table);

}  // namespace orrery::scan
