#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "proto/types/column.h"

// A block's Bloom filter, for values that its bounds say nothing about: random ids, UUIDs and URLs.

namespace orrery {

/// Whether blocks of the type may have a filter.
[[nodiscard]] constexpr bool MayHaveValueFilter(Type type) {
  return type.id == TypeId::kBigInt || type.id == TypeId::kUuid || type.is_string();
}

/// Empty unless the values look like ones that are sought singly, and a filter that is small beside
/// their `block_bytes` would rule out most others.
[[nodiscard]] std::vector<std::uint64_t> MakeValueFilter(const Column& values,
                                                         std::size_t block_bytes);

/// How many of the values that are not NULL pass. An empty filter passes all.
[[nodiscard]] std::size_t CountPassing(std::span<const std::uint64_t> filter, const Column& values);

}  // namespace orrery
