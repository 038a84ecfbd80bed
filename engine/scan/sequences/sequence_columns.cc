#include "engine/scan/sequences/sequence_columns.h"

#include <algorithm>
#include <utility>

#include "engine/aggregates/funnel.h"

namespace orrery::scan {

SequenceColumnReader::Step::Step(Extent whole, const ExpressionPtr& condition)
    : extent(std::move(whole)), chain(extent, ConditionsOf(condition)) {}

SequenceColumnReader::SequenceColumnReader(const Extent& extent, const SequenceColumn& column)
    : value_(column.value) {
  if (column.is_code) {
    coded_ = extent.star().place(column.value->column);
  }
  for (const ExpressionPtr& condition : ConditionsOfSteps(*column.value)) {
    steps_.emplace_back(extent, condition);
  }
}

Column SequenceColumnReader::Read(Frame& frame) {
  if (!coded_) {
    return steps_.empty() ? frame.Evaluate(value_) : ReadSteps(frame);
  }
  const Scratch<Code> room;
  const std::span<Code> codes = room.first(frame.size());
  frame.ReadCodes(*coded_, codes);
  Column column = CodeColumn(codes);
  if (coded_->table != 0 || frame.piece().statistics(coded_->column).null_count > 0) {
    std::ranges::transform(codes, column.mutable_nulls().begin(),
                           [](Code code) { return code == 0 ? 1 : 0; });
  }
  return column;
}

Column SequenceColumnReader::ReadSteps(Frame& frame) {
  Column column = Column::Repeat(Value::BigInt(0), frame.size());
  const auto bits = column.mutable_values<std::int64_t>();
  for (std::int64_t bit = 1; Step& step : steps_) {
    Frame kept(frame, FirstRows(frame.size()));
    if (RowMask mask(kept.size()); step.extent.Has(frame.piece()) && step.chain.Apply(kept, mask)) {
      for (const std::uint32_t row : kept.tags()) {
        bits[row] |= bit;
      }
    }
    bit *= 2;
  }
  return column;
}

Column CodeColumn(Rows codes) {
  Column column = Column::Uninitialized(kBigIntType, codes.size());
  std::ranges::copy(codes, column.mutable_values<std::int64_t>().begin());
  return column;
}

}  // namespace orrery::scan
