#pragma once

#include <cstdint>
#include <span>

#include "proto/types/column.h"

namespace orrery {

/// A dimension's ordinal or a dictionary's code. 0 stands for NULL.
using Code = std::uint32_t;

/// Numbers the distinct keys of a dimension, or the distinct texts of a column, in order of
/// arrival. Entries are only ever added, and all snapshots share them.
///
/// Thread safety: safe, and readers never wait for a load.
class KeySpace {
 public:
  virtual ~KeySpace() = default;

  /// Every code in the data of a snapshot taken before this call is below it. At least 1.
  [[nodiscard]] virtual Code size() const = 0;

  /// One column of the keys. Code 0 gives NULL. Text is not copied, and the result keeps it alive.
  [[nodiscard]] virtual Column Decode(std::span<const Code> codes,
                                      std::size_t key_column) const = 0;

  /// Gives 0 for a key that is unknown or has a NULL part.
  /// Requires: `keys` has the key's physical types and scales.
  virtual void Find(std::span<const Column> keys, std::span<Code> codes) const = 0;
};

}  // namespace orrery
