#pragma once

#include "engine/scan/groups/group_keys.h"
#include "engine/scan/star_query.h"
#include "engine/scan/star_scan.h"

namespace orrery::scan {

/// Has `general` group the rows of an open scan, with one number in place of all the groups that
/// `keys` stand for. Those get their labels last, after the pruning.
///
/// Requires: `scan` and `keys` outlive the result. The keys are those of `node.groups` for the
/// scan's extent, and stand for at least one.
[[nodiscard]] OperatorPtr MakeKeyedAggregate(StarScan& scan, const GroupKeys& keys,
                                             const AggregateNode& node, const GroupPruning& pruning,
                                             GeneralAggregate general);

[[nodiscard]] Layout ColumnsReadBy(const AggregateNode& node);

/// As `GroupKeys::Label` takes them.
[[nodiscard]] std::vector<std::optional<Type>> UnreadTypes(const AggregateNode& node,
                                                           const GroupPruning& pruning);

}  // namespace orrery::scan
