#pragma once

#include "engine/scan/joins/resolver.h"
#include "storage/table/table.h"

namespace orrery::scan {

/// Joins a dimension, or the latest versions of one.
class OrdinalResolver final : public Resolver {
 public:
  OrdinalResolver(const Star& star, std::size_t table);

  /// A declared foreign key has them stored. Any other key is looked up.
  void ReadOrdinals(Frame& frame, std::span<Code> ordinals) const;

  void Resolve(Frame& frame, std::span<std::uint32_t> rows) override;
  [[nodiscard]] std::optional<Reach> ReachOf(const Piece& block) const override;
  [[nodiscard]] std::optional<std::size_t> ordinal_column() const override;

 private:
  const Star& star_;
  const std::size_t table_;
  const Table& target_;
  std::optional<std::size_t> stored_column_;
};

/// The row of the ordinal's latest version, or 0.
inline std::uint32_t LatestRow(const VersionIndex& versions, Code ordinal) {
  const bool has_versions = std::size_t{ordinal} + 1 < versions.starts.size() &&
                            versions.starts[ordinal] < versions.starts[ordinal + 1];
  return has_versions ? versions.rows[versions.starts[ordinal + 1] - 1] : 0;
}

}  // namespace orrery::scan
