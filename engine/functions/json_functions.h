#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "engine/functions/registry.h"

namespace orrery {

// One for each file of JSON's functions.
void AddJsonPaths(FunctionRegistry& registry);
void AddJsonContainment(FunctionRegistry& registry);
void AddJsonEdits(FunctionRegistry& registry);
void AddJsonSets(FunctionRegistry& registry);
void AddJsonViews(FunctionRegistry& registry);
void AddJsonConstructors(FunctionRegistry& registry);

/// A row as an object of `type`, json or jsonb. It is NULL where the boolean `pretty` is.
[[nodiscard]] ExpressionPtr MakeJsonRow(std::span<const std::string> names, ExpressionList fields,
                                        Type type, ExpressionPtr pretty,
                                        const ExpressionContext& context);

template <typename T = std::string_view>
[[nodiscard]] T ArgumentAt(const Call& call, std::size_t argument, std::size_t row) {
  const Operand& operand = call.arguments[argument];
  return operand.column.values<T>()[operand.PositionOf(row)];
}

/// As `MapRows`, for a function that takes the row's number and reads the arguments itself.
template <typename Function>
Column MapRowNumbers(const Call& call, Function function,
                     ResultWriter::Nulls nulls = ResultWriter::Nulls::kFromArguments) {
  ResultWriter writer(call, nulls);
  WorkMeter meter;
  for (std::size_t row = 0; row < call.rows; ++row) {
    if (writer.IsNull(row)) {
      continue;
    }
    for (std::size_t i = 0; i < call.arguments.size(); ++i) {
      meter.Add(call.arguments[i].type().holds_views() ? ArgumentAt(call, i, row).size() : 1);
    }
    writer.Write(row, function(row));
  }
  return writer.Finish();
}

}  // namespace orrery
