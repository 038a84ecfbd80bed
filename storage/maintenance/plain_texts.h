#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "storage/maintenance/recoding.h"

// A load sees only the texts that have come so far, so it stores without codes some that later turn
// out to repeat. These find such columns.

namespace orrery {

/// Whether the block has values, and no codes for them.
[[nodiscard]] inline bool IsPlain(const BlockEntry& entry) {
  return entry.bytes > 0 && entry.statistics.max_code == 0 && !entry.statistics.all_null();
}

/// The rows in such blocks, by the id of each column that has a dictionary. Reads no block.
[[nodiscard]] std::map<std::uint32_t, std::uint64_t> CountPlainRows(const StoredTable& table);

/// The dictionaries whose columns have plain blocks, and repeat their texts often enough to have
/// codes throughout, with about the size that each would reach. There is memory for all together.
/// One that has a translation counts as that makes it, without its unused texts.
[[nodiscard]] std::map<const KeyStore*, std::size_t> DictionariesToComplete(
    const StoredTable& table, const KeyTranslations& translations, const WriteContext& context);

}  // namespace orrery
