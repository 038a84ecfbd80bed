#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <utility>

#include <mutex>
#include "engine/execution/held_morsels.h"
#include "engine/expression/builders.h"
#include "engine/operators/join.h"
#include "engine/operators/join_index.h"
#include "engine/operators/join_matcher.h"
#include "engine/operators/range_index.h"
#include "engine/operators/spilled_join.h"

namespace orrery {
namespace {

class MatchingTable final : public JoinTable {
 public:
  MatchingTable(HeldRows rows, const JoinKeys& keys, const JoinMatcher& matcher,
                const Layout& streamed, const Layout& held, const TaskContext& context)
      : rows_(std::move(rows)),
        index_(JoinIndex::Of(
            keys, streamed, held, rows_.rows(),
            matcher.reads_held_rows() ? KeySet::Need::kRows : KeySet::Need::kMembers, context)),
        matcher_(matcher) {}

  std::vector<ExpressionPtr> Sieves() const override { return index_->Sieves(); }

  void Probe(const Batch& streamed, std::span<std::uint8_t> findings,
             const BatchSink& sink) override {
    matcher_.Match(streamed, index_->Find(streamed), rows_, findings, sink);
  }

  void GiveStreamed(const Batch& streamed, std::span<const std::uint8_t> findings,
                    const BatchSink& sink) const override {
    matcher_.GiveStreamed(streamed, findings, sink);
  }

  std::size_t held_pieces() const override { return matcher_.TailPieces(rows_); }
  void GiveHeldPiece(std::size_t piece, const BatchSink& sink) override {
    matcher_.GiveTailPiece(rows_, piece, sink);
  }

 private:
  HeldRows rows_;
  std::unique_ptr<JoinIndex> index_;
  const JoinMatcher& matcher_;
};

JoinMethod MatchingMethod(const JoinSpec& spec, const Layout& streamed, const Layout& held,
                          const TaskContext& context) {
  const JoinKeys keys = JoinKeys::Of(Conjuncts(spec.node.condition), ColumnSet(streamed));
  const JoinMatcher matcher(spec, AllOf(keys.rest), streamed, held, context.cancellation);
  return {.keys = keys,
          .bytes_per_row = JoinIndex::BytesPerRow(keys),
          .needs_match = !matcher.keeps_unmatched_streamed(),
          .gives_only_held = spec.held == JoinSide::kLeft && !matcher.gives_pairs(),
          .make_table = [&, keys, matcher](HeldRows rows) {
            return std::make_unique<MatchingTable>(std::move(rows), keys, matcher, streamed, held,
                                                   context);
          }};
}

class HashJoin final : public Operator {
 public:
  HashJoin(OperatorPtr streamed, OperatorPtr held, JoinSpec spec, const TaskContext& context)
      : streamed_(std::move(streamed)),
        held_(std::move(held)),
        streamed_layout_(streamed_->layout()),
        held_layout_(held_->layout()),
        spec_(std::move(spec)),
        context_(context),
        method_((spec_.node.membership ? MembershipMethod : MatchingMethod)(
            spec_, streamed_layout_, held_layout_, context_)) {}

  const Layout& layout() const override { return spec_.output; }

  bool repeats() const override { return streamed_->repeats(); }

  void Narrow(const ExpressionPtr& test) override {
    const auto [for_streamed, for_held] =
        TestsForSides(test, method_.keys, streamed_layout_, held_layout_, spec_);
    if (for_streamed) {
      streamed_->Narrow(for_streamed);
    }
    if (for_held) {
      held_->Narrow(for_held);
    }
  }

  std::size_t Open() override {
    if (!std::exchange(is_held_, true)) {
      Hold();
    }
    if (spilled_) {
      spilled_->streamed().Clear();
      Drain(*streamed_, streamed_->Open(), context_,
            [&](std::size_t, std::size_t worker, const Batch& batch) {
              spilled_->streamed().Add(worker, batch);
            });
      return spilled_->Open(repeats() ? SpilledJoin::Parts::kProbed : SpilledJoin::Parts::kAll);
    }
    if (!table_) {
      return 0;
    }
    streamed_morsels_ = streamed_->Open();
    if (method_.gives_only_held) {
      context_.ParallelFor(streamed_morsels_, [&](std::size_t morsel, std::size_t worker) {
        Stream(morsel, worker, {});
      });
      return table_->held_pieces();
    }
    if (ProbeAhead()) {
      return streamed_morsels_ + table_->held_pieces();
    }
    unfinished_morsels_ = std::max<std::size_t>(streamed_morsels_, 1);
    return unfinished_morsels_;
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    if (spilled_) {
      spilled_->Produce(morsel, sink);
      return;
    }
    if (method_.gives_only_held) {
      table_->GiveHeldPiece(morsel, sink);
      return;
    }
    if (ahead_ && morsel < ahead_->size()) {
      ahead_->Give(morsel, sink);
    } else if (morsel < streamed_morsels_) {
      Stream(morsel, worker, sink);
    } else if (is_all_probed()) {
      table_->GiveHeldPiece(morsel - streamed_morsels_, sink);
    }
    // Otherwise whichever morsel ends last gives the held rows, which had to wait for all.
    if (!is_all_probed() && --unfinished_morsels_ == 0) {
      table_->GiveHeld(sink);
    }
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    const bool is_range = method_.keys.size() == 0 &&
                          !JoinRange::Of(method_.keys.rest, ColumnSet(streamed_layout_)).empty();
    return {JoinText(spec_.node, is_range ? "range" : "hash", name) +
                (is_all_probed() ? ", probed ahead" : "") +
                SpillNote(spilled_ ? spilled_->bytes() : 0),
            {streamed_->Explain(name), {"Build", {held_->Explain(name)}}}};
  }

 private:
  [[nodiscard]] bool is_all_probed() const { return ahead_ && ahead_->size() == streamed_morsels_; }

  /// Stores the pairs of a left join while they are no more than its held rows. If that is all of
  /// them, every worker can take part in giving the unmatched rows.
  bool ProbeAhead() {
    constexpr std::size_t kMinHeldPieces = 4;
    if (spec_.node.kind != JoinKind::kLeft || method_.keys.size() == 0 ||
        table_->held_pieces() < kMinHeldPieces || context_.worker_count() == 1 ||
        context_.spill == nullptr) {
      return false;
    }
    ahead_.emplace(context_, "A join");
    while (!is_all_probed() && ahead_->row_count() <= table_->held_pieces() * kBatchRows) {
      ahead_->Extend(std::min(streamed_morsels_, 2 * ahead_->size() + context_.worker_count()),
                     [&](std::size_t morsel, std::size_t worker, const BatchSink& sink) {
                       Stream(morsel, worker, sink);
                     });
    }
    return is_all_probed();
  }

  void Stream(std::size_t morsel, std::size_t worker, const BatchSink& sink) {
    streamed_->Produce(morsel, worker, [&](const Batch& batch) {
      context_.cancellation.Check();
      if (batch.row_count > 0) {
        std::vector<std::uint8_t> findings(batch.row_count);
        table_->Probe(batch, findings, sink);
        table_->GiveStreamed(batch, findings, sink);
      }
    });
  }

  /// Leaves neither a table nor a spill if the join can have no rows.
  void Hold() {
    std::optional<WholeBatch> rows = CollectHeldRows();
    if (!rows) {
      spilled_->held().Flush();
      return;
    }
    const std::size_t held_count = rows->rows.row_count;
    if (held_count == 0 && method_.needs_match) {
      return;
    }
    table_ = method_.make_table(HeldRows(*std::move(rows), held_layout_, *spec_.columns));
    if (method_.needs_match && static_cast<double>(held_count) < spec_.streamed_rows) {
      for (const ExpressionPtr& test : table_->Sieves()) {
        streamed_->Narrow(test);
      }
    }
  }

  /// None if they have gone to disk.
  std::optional<WholeBatch> CollectHeldRows() {
    Overflow overflow{method_.bytes_per_row};
    std::once_flag started;
    if (context_.spill != nullptr) {
      overflow.sink = [&](std::size_t, std::size_t worker, const Batch& batch) {
        std::call_once(started, [&] {
          spilled_.emplace(method_, streamed_layout_, held_layout_, *spec_.columns, context_);
        });
        spilled_->held().Add(worker, batch);
      };
    }
    return TryToCollectRows(*held_, held_->Open(), context_, "A join", overflow);
  }

  OperatorPtr streamed_;
  OperatorPtr held_;
  const Layout streamed_layout_;
  const Layout held_layout_;
  JoinSpec spec_;
  TaskContext context_;
  JoinMethod method_;
  bool is_held_ = false;
  std::unique_ptr<JoinTable> table_;
  std::optional<SpilledJoin> spilled_;
  std::size_t streamed_morsels_ = 0;
  /// What the first of them gave.
  std::optional<HeldMorsels> ahead_;
  std::atomic<std::size_t> unfinished_morsels_ = 0;
};

}  // namespace

OperatorPtr MakeHashJoin(OperatorPtr left, OperatorPtr right, JoinSpec spec,
                         const TaskContext& context) {
  if (spec.held == JoinSide::kLeft) {
    std::swap(left, right);
  }
  return std::make_unique<HashJoin>(std::move(left), std::move(right), std::move(spec), context);
}

// A join that keeps unmatched rows must not get more of them.
std::array<ExpressionPtr, 2> TestsForSides(const ExpressionPtr& test, const JoinKeys& keys,
                                           const Layout& streamed, const Layout& held,
                                           const JoinSpec& spec) {
  const JoinKind kind = spec.node.kind;
  const bool needs_match = kind == JoinKind::kInner || kind == JoinKind::kSemi;
  const auto for_side = [&](const Layout& layout, bool is_left, const ExpressionList& own,
                            const ExpressionList& other) -> ExpressionPtr {
    if (!needs_match && (kind == JoinKind::kFull || !is_left)) {
      return nullptr;
    }
    return TestOf(test, [&](const ExpressionPtr& column) -> ExpressionPtr {
      if (std::ranges::count(layout, column->column) > 0) {
        return column;
      }
      for (std::size_t key = 0; key < keys.size() && needs_match; ++key) {
        if (other[key]->kind == ExpressionKind::kColumn && other[key]->column == column->column &&
            own[key]->kind == ExpressionKind::kColumn) {
          return own[key];
        }
      }
      for (const Layout& equal : spec.equal_columns) {
        const auto found = std::ranges::find_first_of(equal, layout);
        if (found != equal.end() && std::ranges::count(equal, column->column) > 0) {
          return MakeColumn(*found, (*spec.columns)[*found].type);
        }
      }
      return nullptr;
    });
  };
  return {for_side(streamed, spec.held == JoinSide::kRight, keys.left, keys.right),
          for_side(held, spec.held == JoinSide::kLeft, keys.right, keys.left)};
}

std::string JoinText(const JoinNode& node, std::string_view method, const ColumnNamer& name) {
  constexpr std::array<std::string_view, 7> kKindNames{"Inner", "Left", "Full",  "Semi",
                                                       "Anti",  "Mark", "Single"};
  const bool is_cross = node.kind == JoinKind::kInner && !node.condition;
  std::string text = fmt::format(
      "{} join ({})", is_cross ? "Cross" : kKindNames[static_cast<std::size_t>(node.kind)], method);
  if (node.membership) {
    text += " of " + ExpressionText(*node.membership, name);
  }
  return node.condition ? text + " on " + ExpressionText(*node.condition, name) : text;
}

}  // namespace orrery
