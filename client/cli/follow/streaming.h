#pragma once

#include <vector>

#include "client/cli/follow/follow_record.h"
#include "client/cli/follow/followed_table.h"
#include "client/cli/follow/staged_changes.h"

namespace orrery::cli {

/// Applies the stream in batches of whole transactions, and reports the lag. Returns, with its last
/// batch uncommitted, once the catalog within `scope` is no longer that of `record`.
/// Throws: Error; StaleTable.
void StreamUntilRedefined(const WriteContext& context, const sources::CatalogScope& scope,
                          std::vector<FollowedTable> tables, FollowRecord& record);

}  // namespace orrery::cli
