#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "proto/types/column.h"
#include "storage/keys/key_space.h"

namespace orrery {

/// The versions of a versioned dimension, arranged for as-of joins. Times are as the time key's
/// type holds them.
struct VersionIndex {
  /// The versions of ordinal `k` are entries `starts[k]` to `starts[k + 1] - 1` of `times` and
  /// `rows`, oldest first. Ordinals from `starts.size() - 1` on have none.
  std::span<const std::uint32_t> starts;
  std::span<const std::int64_t> times;
  std::span<const std::uint32_t> rows;
  /// Every version again, by time: when it takes effect, for which ordinal, and its row.
  std::span<const std::int64_t> change_times;
  std::span<const Code> change_ordinals;
  std::span<const std::uint32_t> change_rows;
};

/// The rows of a resident table, as one snapshot sees them. In a plain dimension a row's number is
/// its key's ordinal; in a versioned one each version is a row. Row 0 is never present. A row that
/// is absent, or at or past `row_limit()`, reads as NULL in every column, and as code 0.
///
/// Thread safety: safe.
class Dimension {
 public:
  virtual ~Dimension() = default;

  [[nodiscard]] virtual std::uint32_t row_limit() const = 0;

  /// These take rows in any order, and are quickest on runs of consecutive rows.
  /// Writes 1 for a row that is present, and else 0.
  virtual void ReadPresence(std::span<const std::uint32_t> rows,
                            std::span<std::uint8_t> present) const = 0;
  [[nodiscard]] virtual Column Read(std::size_t column,
                                    std::span<const std::uint32_t> rows) const = 0;
  /// Requires: the table has a key space for the column.
  virtual void ReadCodes(std::size_t column, std::span<const std::uint32_t> rows,
                         std::span<Code> codes) const = 0;

  /// The rest require a versioned dimension.
  /// The next version's time, or infinity, in the time key's type.
  [[nodiscard]] virtual Column ReadValidTo(std::span<const std::uint32_t> rows) const = 0;
  /// Built on first use. Throws: kResourceExhausted.
  [[nodiscard]] virtual const VersionIndex& versions() const = 0;
};

}  // namespace orrery
