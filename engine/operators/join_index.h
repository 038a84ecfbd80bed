#pragma once

#include <memory>
#include <vector>

#include "engine/execution/key_set.h"
#include "engine/operators/join_keys.h"
#include "runtime/task_context.h"

namespace orrery {

/// Finds the held rows of a join that a streamed row may match: those that have its keys or, if the
/// join has none, those that its inequalities leave.
///
/// Thread safety: safe.
class JoinIndex {
 public:
  /// The left side of `keys` is the streamed one. `rows` outlive the index. With
  /// `kMembers`, it need tell only which streamed rows have candidates.
  [[nodiscard]] static std::unique_ptr<JoinIndex> Of(const JoinKeys& keys, const Layout& streamed,
                                                     const Layout& held, const Batch& rows,
                                                     KeySet::Need need, const TaskContext& context);
  /// At most, with the copy that is made in joining the rows into one batch.
  [[nodiscard]] static std::size_t BytesPerRow(const JoinKeys& keys) {
    return 72 + 16 * keys.size();
  }

  virtual ~JoinIndex() = default;

  /// Tests of streamed columns that every row with a match passes.
  [[nodiscard]] virtual std::vector<ExpressionPtr> Sieves() const { return {}; }
  [[nodiscard]] virtual Candidates Find(const Batch& streamed) const = 0;
};

}  // namespace orrery
