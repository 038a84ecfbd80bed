#pragma once

#include <vector>

#include "storage/state/stored_table.h"

namespace orrery {

/// The table's segments, in the groups that may be merged: those that share a parent segment.
[[nodiscard]] std::vector<std::vector<SegmentPtr>> MergeableGroups(const StoredTable& table);

/// The neighbours in `group` that are worth merging in the background, if any.
///
/// A segment joins the newer ones once they hold as many rows as it does. So each merge of a row at
/// least doubles its segment, and a table of n rows has about log2(n) segments at most.
[[nodiscard]] std::vector<SegmentPtr> ChooseTier(const std::vector<SegmentPtr>& group);

}  // namespace orrery
