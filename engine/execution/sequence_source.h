#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/execution/operator.h"
#include "runtime/row_list.h"

// A table's rows for work that goes through each partition in order, with an array of states.
//
// A *slice* is a range of the table's sort key, from all its segments. A *lane* is a share of the
// partitions, in which each has a *slot*. Any worker reads any slice, and then takes it through the
// lanes one after the other, each behind the slice before it.

namespace orrery {

/// The rows that one slice has for one lane, in order.
struct Sequence {
  /// May lack its columns if it has no rows.
  Batch rows;
  RowList slots;
  /// Only if slices hold whole partitions: the keys of each slot.
  Batch partitions;
};

/// What the reader of a source will need.
struct SequenceNeeds {
  std::size_t bytes_per_slot = 0;
  /// How many of a row's texts it keeps for each slot.
  std::size_t texts_per_slot = 0;
  /// That it adds to each row.
  std::size_t column_count = 0;
  /// A power of two.
  std::size_t lane_count = 1;
};

struct SequenceShape {
  std::size_t slice_count = 0;
  /// The table is sorted by a key of the partitions. So each slice has one lane, with slots of its
  /// own, and the two counts below mean nothing.
  bool has_whole_partitions = false;
  std::size_t lane_count = 0;
  std::size_t slots_per_lane = 0;
  /// Ties make a slice many blocks long, and its rows have text, whose size only a sample tells.
  bool has_long_slices_of_text = false;
};

/// Thread safety: after `Open`, safe for different workers.
class SequenceSource {
 public:
  virtual ~SequenceSource() = default;

  [[nodiscard]] virtual const Layout& layout() const = 0;

  /// None if the partitions have no dense codes, or if memory is short. The rows must then be
  /// sorted instead.
  [[nodiscard]] virtual std::optional<SequenceShape> Open(const SequenceNeeds& needs) = 0;

  /// One for each lane. Rows that tie in the first key of the order are in the same slice.
  [[nodiscard]] virtual std::vector<Sequence> Read(std::size_t slice, std::size_t worker) = 0;

  /// The keys of up to a block's worth of slots that rows have had.
  [[nodiscard]] virtual std::vector<Column> Label(std::size_t lane,
                                                  std::span<const std::uint32_t> slots) const = 0;

  [[nodiscard]] virtual ExplainNode Explain(const ColumnNamer& name) const = 0;
};

}  // namespace orrery
