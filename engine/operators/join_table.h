#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include "engine/operators/join.h"
#include "engine/operators/join_matcher.h"

namespace orrery {

/// Some or all of a join's held rows, ready to be probed.
///
/// Thread safety: safe.
class JoinTable {
 public:
  virtual ~JoinTable() = default;

  /// Tests of streamed columns that every row passes that can be part of the result.
  [[nodiscard]] virtual std::vector<ExpressionPtr> Sieves() const { return {}; }
  /// `findings` has a byte for each streamed row, which starts as 0 and passes from table to table.
  virtual void Probe(const Batch& streamed, std::span<std::uint8_t> findings,
                     const BatchSink& sink) = 0;
  /// Once the rows have met every table that could match them.
  virtual void GiveStreamed(const Batch& streamed, std::span<const std::uint8_t> findings,
                            const BatchSink& sink) const = 0;
  /// After the last probe, held rows may follow, in this many pieces.
  [[nodiscard]] virtual std::size_t held_pieces() const { return 0; }
  virtual void GiveHeldPiece(std::size_t /*piece*/, const BatchSink& /*sink*/) {}

  void GiveHeld(const BatchSink& sink) {
    for (std::size_t piece = 0; piece < held_pieces(); ++piece) {
      GiveHeldPiece(piece, sink);
    }
  }
};

/// What one kind of join tells the operator that holds its rows.
struct JoinMethod {
  /// Rows affect each other only if they agree in these, or if one of them is wild. The left side
  /// is the streamed one.
  JoinKeys keys;
  /// Conditions. Null if no row is wild.
  ExpressionPtr streamed_is_wild;
  ExpressionPtr held_is_wild;
  /// What a table takes for each held row, beside the row.
  std::size_t bytes_per_row = 0;
  /// Without held rows there is no result.
  bool needs_match = false;
  /// Every row of the result comes after the last probe.
  bool gives_only_held = false;
  std::function<std::unique_ptr<JoinTable>(HeldRows)> make_table;
};

/// For the mark join that stands for IN. The arguments outlive the method.
[[nodiscard]] JoinMethod MembershipMethod(const JoinSpec& spec, const Layout& left,
                                          const Layout& right, const TaskContext& context);

}  // namespace orrery
