#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/aggregates/aggregate.h"
#include "engine/expression/context.h"

namespace orrery {

/// An aggregate as it is written.
struct AggregateCall {
  std::string name;                      ///< In lower case.
  std::vector<ExpressionPtr> arguments;  ///< None for `count(*)`.
  /// `ORDER BY` within the parentheses, or of `WITHIN GROUP`: one order for each expression.
  std::vector<ExpressionPtr> order_by;
  std::vector<SortOrder> order;
  bool within_group = false;
  bool distinct = false;
  ExpressionPtr filter;  ///< May be null.
  /// Its last argument was written as a whole row, and has become a JSON object.
  bool takes_object = false;
  /// For `count((a, b))`, whose arguments are the fields of the row.
  bool counts_rows = false;
};

/// Checks the types, adds casts, and drops a DISTINCT or ORDER BY that changes nothing.
/// Throws: kInvalidArgument.
[[nodiscard]] Aggregate BindAggregate(AggregateCall call, const ExpressionContext& context);

[[nodiscard]] bool IsAggregateFunction(std::string_view name);
/// For suggesting a near name.
[[nodiscard]] std::vector<std::string> AggregateFunctionNames();

[[nodiscard]] bool SameAggregate(const Aggregate& left, const Aggregate& right);

}  // namespace orrery
