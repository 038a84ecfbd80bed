#pragma once

#include <optional>
#include <string_view>

#include "engine/functions/arrays.h"
#include "engine/functions/registry.h"

// A value that meets an array becomes an array of one, so that kernels only handle bytes.

namespace orrery {

enum class ArrayRole { kArray, kElement };

/// Makes the first arguments, one for each role, arrays of one type, and returns that type.
Type UnifyAsArrays(std::string_view name, ExpressionList& arguments,
                   std::initializer_list<ArrayRole> roles, const ExpressionContext& context);

/// Reads an argument whose physical type is text.
[[nodiscard]] inline std::optional<std::string_view> BytesOrNull(const Operand& operand,
                                                                 std::size_t row) {
  return operand.IsNull(row)
             ? std::nullopt
             : std::optional(operand.column.values<std::string_view>()[operand.PositionOf(row)]);
}

/// Like `MapRows`, for a function of the row's number that deals with NULL itself.
template <typename RowFunction>
Column MapAllRows(const Call& call, RowFunction function) {
  ResultWriter writer(call, ResultWriter::Nulls::kNone);
  WorkMeter meter;
  for (std::size_t row = 0; row < call.rows; ++row) {
    meter.Add(BytesOrNull(call.arguments[0], row).value_or("").size());
    writer.Write(row, function(row));
  }
  return writer.Finish();
}

}  // namespace orrery
