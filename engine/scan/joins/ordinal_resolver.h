#pragma once

#include <algorithm>

#include "engine/scan/joins/resolver.h"
#include "storage/table/table.h"

namespace orrery::scan {

/// Joins a dimension, or the current versions of one.
class OrdinalResolver final : public Resolver {
 public:
  OrdinalResolver(const Star& star, std::size_t table);

  /// A declared foreign key has them stored. Any other key is looked up.
  void ReadOrdinals(Frame& frame, std::span<Code> ordinals) const;
  [[nodiscard]] std::optional<std::size_t> stored_column() const { return stored_column_; }

  void Resolve(Frame& frame, std::span<std::uint32_t> rows) override;
  [[nodiscard]] std::optional<Reach> ReachOf(const Piece& block) const override;
  [[nodiscard]] std::optional<std::size_t> ordinal_column() const override;

 private:
  const Star& star_;
  const std::size_t table_;
  const Table& target_;
  const bool is_plain_dimension_;
  std::optional<std::size_t> stored_column_;
};

/// The row of the ordinal's version that is in effect at `time`, or 0.
inline std::uint32_t RowAt(const VersionIndex& versions, Code ordinal, std::int64_t time) {
  if (std::size_t{ordinal} + 1 >= versions.starts.size()) {
    return 0;
  }
  const auto first = versions.times.begin() + versions.starts[ordinal];
  auto after = versions.times.begin() + versions.starts[ordinal + 1];
  if (after != first && time < versions.change_times.back()) {
    after = std::upper_bound(first, after, time);
  }
  return after == first ? 0 : versions.rows[after - versions.times.begin() - 1];
}

}  // namespace orrery::scan
