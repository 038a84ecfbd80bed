#pragma once

#include <string>
#include <vector>

#include "proto/types/aggregate_query.h"
#include "proto/types/qualified_name.h"

namespace orrery {

/// The SQL that a typed query stands for, so that both get the same plan. Names are quoted and
/// values are parameters: nothing of the query is read as SQL.
struct AggregateSql {
  std::string text;
  std::vector<Value> parameters;
  std::vector<std::string> column_names;
};

/// `table` is what `query.table` means. Throws: kInvalidArgument for a query that is malformed
/// whatever the tables are.
[[nodiscard]] AggregateSql WriteAggregateSql(const AggregateQuery& query,
                                             const QualifiedName& table);

}  // namespace orrery
