#pragma once

#include <cstddef>
#include <vector>

#include "engine/scan/filters/filter.h"

namespace orrery::scan {

/// Tells from a block's minimum, maximum and NULL count what a condition can come to in it.
///
/// Thread safety: safe.
class BlockJudge {
 public:
  /// `condition` must outlive it.
  BlockJudge(const Extent& extent, const Expression& condition);

  [[nodiscard]] Verdict Judge(const Piece& piece) const;
  /// False if no statistics can tell anything about the condition.
  [[nodiscard]] bool is_useful() const { return is_useful_; }

 private:
  struct Outcomes {
    bool is_true = true;
    bool is_false = true;
    bool is_null = true;
  };

  [[nodiscard]] Outcomes Possible(const Piece& piece) const;
  [[nodiscard]] Outcomes OfColumn(const BlockStatistics& statistics) const;
  [[nodiscard]] Outcomes OfTerms(const Piece& piece) const;

  const Expression* condition_;
  bool is_useful_ = false;
  std::vector<BlockJudge> terms_;
  std::size_t column_ = 0;
  std::vector<Value> sorted_list_;
};

}  // namespace orrery::scan
