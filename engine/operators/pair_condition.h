#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/execution/batch_flow.h"
#include "engine/execution/key_directory.h"

namespace orrery {

struct RowPairs {
  RowList streamed;
  RowList held;
};

/// Applies the part of a join's condition that its keys do not settle.
///
/// Thread safety: safe.
class PairCondition {
 public:
  /// `condition` may be null.
  PairCondition(const ExpressionPtr& condition, const Layout& streamed, const Layout& held,
                const Cancellation& cancellation);

  [[nodiscard]] bool always_passes() const { return !evaluator_; }

  /// Gives `sink` the pairs that pass, in order, a bounded number at a time.
  void ForAll(const Batch& streamed, const Batch& held, const Candidates& candidates,
              const std::function<void(const RowPairs&)>& sink) const;

  /// Sets `found` for the streamed rows that have a pair that passes. Skips those already found.
  void FindAny(const Batch& streamed, const Batch& held, Candidates candidates,
               std::span<std::uint8_t> found) const;

 private:
  void KeepPassing(const Batch& streamed, const Batch& held, RowPairs& pairs) const;

  std::vector<std::size_t> streamed_positions_;
  std::vector<std::size_t> held_positions_;
  std::optional<Evaluator> evaluator_;
  const Cancellation& cancellation_;
};

}  // namespace orrery
