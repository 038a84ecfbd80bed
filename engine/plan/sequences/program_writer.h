#pragma once

#include <map>
#include <optional>
#include <span>
#include <utility>

#include "engine/operators/sequences/sequence_pass.h"
#include "engine/plan/plan_tree.h"
#include "engine/plan/sequences/oriented_calls.h"
#include "engine/scan/sequences/sequence_scan.h"

namespace orrery::planning {

/// Turns window calls into the steps of a pass. A coded column goes through them as its code, and
/// is decoded by the expressions that need its value.
class ProgramWriter {
 public:
  ProgramWriter(const StarQuery& star, ColumnRegistry& columns);

  /// `computed` are columns between the star and the calls.
  void Define(const Substitution& computed);
  /// `needed` are the columns that will be asked for afterwards.
  void AddCalls(const OrientedCalls& oriented, const ColumnSet& needed);
  void AddFilter(const ExpressionPtr& condition);
  /// Has the scan compute an expression of the star's columns.
  [[nodiscard]] ExpressionPtr ScanFor(const ExpressionPtr& value);

  /// The same value, from the columns of the pass.
  [[nodiscard]] ExpressionPtr Translate(const ExpressionPtr& value) const;
  [[nodiscard]] Aggregate Translate(Aggregate aggregate) const;

  /// Gives both their parts, for a reader that needs these columns of the pass.
  void Finish(ColumnSet read, SequenceQuery& query, SequenceProgram& program);

 private:
  using StepMaker = std::function<SequenceStep(const ExpressionPtr& column)>;

  ExpressionPtr AddStep(SequenceStep step);
  /// `value` of another row, from which `carry` brings each column that it reads.
  ExpressionPtr Carried(const ExpressionPtr& value, const StepMaker& carry);
  ExpressionPtr Shifted(const ExpressionPtr& value, std::size_t distance);
  ExpressionPtr Neighbour(const ExpressionPtr& value, std::size_t distance,
                          const ExpressionPtr& otherwise);
  ExpressionPtr AtLastPeer(const ExpressionPtr& value, std::size_t peer_keys);
  ExpressionPtr IsPeer(std::size_t peer_keys);
  ExpressionPtr RowMark();
  ExpressionPtr RowCount();
  /// With one argument: a column that is NULL where the row does not count, or there is none.
  Aggregate OverOneColumn(const Aggregate& aggregate);
  /// For a call that numbers the rows.
  ExpressionPtr Position(const OrientedCall& call);
  ExpressionPtr PositionOfFirstPeer(const OrientedCall& call);
  ExpressionPtr PositionOfLastPeer(const OrientedCall& call);
  ExpressionPtr FromEnd(const ExpressionPtr& position);
  ExpressionPtr Tile(const OrientedCall& call);
  ExpressionPtr Lower(const OrientedCall& call, SortOrder order);
  void AddDelay(std::span<const OrientedCall> calls, const ColumnSet& needed);

  ColumnRegistry& columns_;
  /// For each column of the plan.
  Substitution values_;
  std::vector<SequenceColumn> scanned_;
  std::optional<ColumnId> ties_;
  /// A column that is NULL only where there is no row.
  ExpressionPtr row_mark_;
  ExpressionPtr row_count_;
  std::map<std::pair<ColumnId, std::size_t>, ExpressionPtr> shifts_;
  SequenceProgram program_;
};

}  // namespace orrery::planning
