#pragma once

#include <span>

#include "storage/segment/write_context.h"
#include "storage/state/database_state.h"
#include "storage/write/write_options.h"

namespace orrery {

/// The rows that one load has put into a table: segments, or pieces in stored form.
struct LoadedRows {
  const TableLayout& layout;
  std::span<const SegmentPtr> segments;
  std::span<const Batch> pieces;
};

/// Counts the rows whose foreign key has no NULL part and names a row that `state` lacks.
[[nodiscard]] UnknownKeys CountUnknownKeys(const LoadedRows& rows, const ForeignKey& key,
                                           const DatabaseState& state, const WriteContext& context);

}  // namespace orrery
