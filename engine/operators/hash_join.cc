#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <utility>

#include <mutex>
#include "engine/operators/join.h"
#include "engine/operators/join_index.h"
#include "engine/operators/join_matcher.h"
#include "engine/operators/spilled_join.h"

namespace orrery {
namespace {

// The held keys filter the other side's scan if that side is this many times larger.
constexpr double kSieveRatio = 2;

class MatchingTable final : public JoinTable {
 public:
  MatchingTable(HeldRows rows, const JoinKeys& keys, const JoinMatcher& matcher,
                const Layout& streamed, const Layout& held, const TaskContext& context)
      : rows_(std::move(rows)), index_(keys, streamed, held, context), matcher_(matcher) {
    index_.Build(rows_.rows());
  }

  std::vector<ExpressionPtr> Sieves() const override { return index_.Sieves(); }

  void Probe(const Batch& streamed, std::span<std::uint8_t> findings,
             const BatchSink& sink) override {
    matcher_.Match(streamed, index_.Find(streamed), rows_, findings, sink);
  }

  void GiveStreamed(const Batch& streamed, std::span<const std::uint8_t> findings,
                    const BatchSink& sink) const override {
    matcher_.GiveStreamed(streamed, findings, sink);
  }

  void GiveHeld(const BatchSink& sink) override { matcher_.Finish(rows_, sink); }

 private:
  HeldRows rows_;
  JoinIndex index_;
  const JoinMatcher& matcher_;
};

JoinMethod MatchingMethod(const JoinSpec& spec, const Layout& streamed, const Layout& held,
                          const TaskContext& context) {
  const JoinKeys keys = JoinKeys::Of(Conjuncts(spec.node.condition), ColumnSet(streamed));
  const JoinMatcher matcher(spec, AllOf(keys.rest), streamed, held, context.cancellation);
  return {.keys = keys,
          .bytes_per_row = JoinIndex::BytesPerRow(keys),
          .needs_match = !matcher.keeps_unmatched_streamed(),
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
        TestsForSides(test, method_.keys, streamed_layout_, spec_);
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
    unfinished_morsels_ = std::max<std::size_t>(streamed_morsels_, 1);
    return unfinished_morsels_;
  }

  // Whichever morsel ends last also gives the held rows that had to wait for all.
  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    if (spilled_) {
      spilled_->Produce(morsel, sink);
      return;
    }
    if (morsel < streamed_morsels_) {
      streamed_->Produce(morsel, worker, [&](const Batch& batch) {
        if (batch.row_count > 0) {
          std::vector<std::uint8_t> findings(batch.row_count);
          table_->Probe(batch, findings, sink);
          table_->GiveStreamed(batch, findings, sink);
        }
      });
    }
    if (--unfinished_morsels_ == 0) {
      table_->GiveHeld(sink);
    }
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    return {JoinText(spec_.node, "hash", name) + SpillNote(spilled_ ? spilled_->bytes() : 0),
            {streamed_->Explain(name), {"Build", {held_->Explain(name)}}}};
  }

 private:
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
    if (method_.needs_match && held_count * kSieveRatio < spec_.streamed_rows) {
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
                                           const Layout& streamed, const JoinSpec& spec) {
  const JoinKind kind = spec.node.kind;
  const bool is_streamed = ColumnSet(streamed).Covers(test);
  const bool is_left = is_streamed == (spec.held == JoinSide::kRight);
  const bool needs_match = kind == JoinKind::kInner || kind == JoinKind::kSemi;
  const bool is_mark = kind == JoinKind::kMark && ColumnsOf(*test).front() == spec.node.mark;
  if (!needs_match && (kind == JoinKind::kFull || !is_left || is_mark)) {
    return {};
  }
  ExpressionPtr across;
  for (std::size_t key = 0; key < keys.size() && needs_match; ++key) {
    const Expression& own = *(is_streamed ? keys.left : keys.right)[key];
    const ExpressionPtr& other = (is_streamed ? keys.right : keys.left)[key];
    if (own.kind == ExpressionKind::kColumn && own.column == ColumnsOf(*test).front() &&
        other->kind == ExpressionKind::kColumn) {
      across = TestOf(test, other);
    }
  }
  return is_streamed ? std::array{test, across} : std::array{across, test};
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
