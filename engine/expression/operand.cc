#include "engine/expression/operand.h"

#include <algorithm>

namespace orrery {

Column Operand::Expanded(std::size_t rows) const {
  return constant ? Column::Repeat(column.ValueAt(0), rows) : column;
}

Operand Operand::Widened() const {
  if (type().physical() != Physical::kInt64) {
    return *this;
  }
  Column wide =
      Column::Uninitialized(Type::Numeric(kMaxNumericDigits, type().scale), column.size());
  std::ranges::copy(column.values<std::int64_t>(), wide.mutable_values<Int128>().begin());
  wide.AddNullsOf(column);
  return {std::move(wide), constant};
}

Column StrictResult(Type type, std::size_t rows, std::span<const Operand> operands) {
  Column result = Column::Uninitialized(type, rows);
  for (const Operand& operand : operands) {
    if (!operand.constant) {
      result.AddNullsOf(operand.column);
    } else if (operand.column.IsNull(0)) {
      std::ranges::fill(result.mutable_nulls(), 1);
    }
  }
  return result;
}

Column Narrowed(const Column& wide, Type type) {
  if (type.physical() == Physical::kInt128) {
    return wide.WithType(type);
  }
  Column narrow = Column::Uninitialized(type, wide.size());
  std::ranges::transform(wide.values<Int128>(), narrow.mutable_values<std::int64_t>().begin(),
                         [](Int128 units) { return static_cast<std::int64_t>(units); });
  narrow.AddNullsOf(wide);
  return narrow;
}

}  // namespace orrery
