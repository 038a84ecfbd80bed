#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "proto/types/column.h"

namespace orrery {

/// What a sample of a dimension's rows shows of one column, its own or one that it reaches.
class SampledAttribute {
 public:
  static constexpr std::size_t kMaxRows = 16384;

  /// Requires: codes or other 64-bit integers, and from 1 to `kMaxRows` of them.
  explicit SampledAttribute(const Column& sample);

  [[nodiscard]] std::size_t distinct_count() const { return distinct_count_; }
  /// Whether it cuts `row_count` rows into groups: it neither names them nor hardly varies.
  [[nodiscard]] bool MakesGroups(std::size_t row_count) const;
  /// Whether each of its groups lies within one of `coarser`, but for a few stray rows.
  [[nodiscard]] bool Refines(const SampledAttribute& coarser) const;

  /// The runs of equal values, in the sample's own order or in another.
  [[nodiscard]] std::size_t CountRuns() const;
  [[nodiscard]] std::size_t CountRuns(std::span<const std::uint32_t> order) const;
  /// Whether the sample has far fewer runs than chance would give.
  [[nodiscard]] bool IsClustered() const;

 private:
  /// For each row, the number of its value, or 0 for NULL.
  std::vector<std::uint16_t> values_;
  std::size_t distinct_count_ = 0;
  /// The chance that two rows differ, and that two do which are not NULL.
  double diversity_ = 0;
  double diversity_of_values_ = 0;
};

/// At most `SampledAttribute::kMaxRows` of the rows from 0 on, ascending and spread over them all.
[[nodiscard]] std::vector<std::uint32_t> SampleRows(std::size_t row_count);

/// The positions of the longest chain in which each attribute refines the one before it. Of
/// attributes that make the same groups, it has the first.
[[nodiscard]] std::vector<std::size_t> LongestChain(std::span<const SampledAttribute> attributes);

}  // namespace orrery
