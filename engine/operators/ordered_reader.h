#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "engine/execution/batch_store.h"
#include "engine/execution/operator.h"
#include "engine/logical/logical_plan.h"

namespace orrery {

/// Pulls an operator's rows in order. Workers produce a wave of morsels into a bounded buffer and
/// go on to other work, so none waits for the reader, and no wave starts once the limit is met.
class OrderedReader {
 public:
  /// `input` outlives the reader, which opens it when a first row is needed.
  /// With a `morsel_count`, it is open already.
  OrderedReader(Operator& input, LimitNode limit, const TaskContext& context,
                std::optional<std::size_t> morsel_count = std::nullopt);

  /// None at the end. A batch is never empty.
  [[nodiscard]] std::optional<Batch> Next();

 private:
  [[nodiscard]] std::optional<Batch> NextOfInput();
  void ProduceWave();

  Operator& input_;
  TaskContext context_;
  std::uint64_t rows_to_skip_;
  std::uint64_t rows_to_give_;
  std::optional<std::size_t> morsel_count_;
  std::size_t next_morsel_ = 0;
  /// One store for each morsel that gave rows.
  std::deque<std::unique_ptr<BatchStore>> wave_;
  std::size_t next_batch_ = 0;
};

}  // namespace orrery
