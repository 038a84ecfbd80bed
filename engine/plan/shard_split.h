#pragma once

#include <span>
#include <string>

#include "engine/plan/logical_plan.h"

namespace orrery {

/// A column whose equal values all lie on one shard.
struct ShardKey {
  std::string table;
  std::string column;
};

/// One shard's part of `SELECT groups, measures FROM ... WHERE ... GROUP BY groups`.
///
/// Each column of the result is named `POSITION:STEP`. The position, from 1, is that of the column
/// of the whole answer that it serves. The step says how to merge the rows of all shards:
///
/// - `key`: group by it.
/// - `sum`, `min`, `max`: that aggregate. `count`: its sum, or 0 for no rows.
/// - `avg_sum` and `avg_count`: the sum of one, as a double, divided by the sum of the other.
/// - `count_distinct`, `sum_distinct`, `avg_distinct`: that aggregate of its distinct values. These
///   come in rows of their own, whose other measures are NULL.
///
/// Throws: kUnsupported for a query of another form, or an aggregate that has no merge step.
[[nodiscard]] Query PartialQuery(Query query, std::span<const ShardKey> keys);

}  // namespace orrery
