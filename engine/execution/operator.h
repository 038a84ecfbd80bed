#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/expression/analysis.h"
#include "proto/types/batch.h"
#include "runtime/task_context.h"

namespace orrery {

using BatchSink = std::function<void(Batch)>;

/// One line of EXPLAIN, with the lines under it.
struct ExplainNode {
  std::string text;
  std::vector<ExplainNode> children;
};

/// A step of a running query. Its rows are those of its morsels, in the order of their numbers.
class Operator {
 public:
  virtual ~Operator() = default;

  [[nodiscard]] virtual const Layout& layout() const = 0;

  /// Before `Open`: says that rows that fail `test` are of no use, so that it may leave them out.
  /// Requires: the test reads only columns of the layout, rejects NULL in each, and cannot fail.
  virtual void Narrow(const ExpressionPtr& /*test*/) {}

  /// Whether it reads the last round of a recursive query, and so is opened again for each round.
  [[nodiscard]] virtual bool repeats() const { return false; }

  /// Does all that must come before the first row, in parallel where it can, and returns the
  /// number of morsels. Called once, unless it `repeats`.
  virtual std::size_t Open() = 0;

  /// Gives `sink` the morsel's rows, in any number of batches. Called at most once for a morsel.
  /// Thread safety: safe for different workers.
  virtual void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) = 0;

  /// After a run it includes what was measured.
  [[nodiscard]] virtual ExplainNode Explain(const ColumnNamer& name) const = 0;
};

using OperatorPtr = std::unique_ptr<Operator>;

}  // namespace orrery
