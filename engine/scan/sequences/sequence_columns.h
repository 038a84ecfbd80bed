#pragma once

#include <deque>
#include <optional>

#include "engine/scan/filters/filter_chain.h"
#include "engine/scan/sequences/sequence_scan.h"

namespace orrery::scan {

/// Reads one column of a sequence from the frames of an extent.
///
/// Thread safety: safe for different workers.
class SequenceColumnReader {
 public:
  SequenceColumnReader(const Extent& extent, const SequenceColumn& column);

  [[nodiscard]] Column Read(Frame& frame);

 private:
  struct Step {
    Step(Extent whole, const ExpressionPtr& condition);

    Extent extent;
    FilterChain chain;
  };

  [[nodiscard]] Column ReadSteps(Frame& frame);

  FrameExpression value_;
  std::optional<ColumnPlace> coded_;
  std::deque<Step> steps_;
};

/// As bigints.
[[nodiscard]] Column CodeColumn(Rows codes);

}  // namespace orrery::scan
