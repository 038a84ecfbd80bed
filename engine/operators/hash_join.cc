#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <utility>

#include "engine/operators/join.h"
#include "engine/operators/join_index.h"
#include "engine/operators/join_matcher.h"

namespace orrery {
namespace {

// The held keys filter the other side's scan if that side is this many times larger.
constexpr double kSieveRatio = 2;

class HashJoin final : public Operator {
 public:
  HashJoin(OperatorPtr streamed, OperatorPtr held, const JoinKeys& keys, JoinSpec spec,
           const TaskContext& context)
      : streamed_(std::move(streamed)),
        held_(std::move(held)),
        spec_(std::move(spec)),
        context_(context),
        keys_(keys),
        index_(keys, streamed_->layout(), held_->layout(), context),
        matcher_(spec_, AllOf(keys.rest), streamed_->layout(), held_->layout(),
                 context.cancellation) {}

  const Layout& layout() const override { return spec_.output; }

  void Narrow(const ExpressionPtr& test) override {
    const auto [for_streamed, for_held] = TestsForSides(test, keys_, streamed_->layout(), spec_);
    if (for_streamed) {
      streamed_->Narrow(for_streamed);
    }
    if (for_held) {
      held_->Narrow(for_held);
    }
  }

  std::size_t Open() override {
    rows_ = HeldRows::Of(*held_, *spec_.columns, context_);
    const std::size_t held_count = rows_->rows().row_count;
    const bool needs_match = !matcher_.keeps_unmatched_streamed();
    if (held_count == 0 && needs_match) {
      return 0;
    }
    index_.Build(rows_->rows());
    if (needs_match && held_count * kSieveRatio < spec_.streamed_rows) {
      for (const ExpressionPtr& test : index_.Sieves()) {
        streamed_->Narrow(test);
      }
    }
    streamed_morsels_ = streamed_->Open();
    unfinished_morsels_ = std::max<std::size_t>(streamed_morsels_, 1);
    return unfinished_morsels_;
  }

  // Whichever morsel ends last also gives the held rows that had to wait for all.
  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    if (morsel < streamed_morsels_) {
      streamed_->Produce(morsel, worker, [&](const Batch& batch) {
        if (batch.row_count > 0) {
          matcher_.Probe(batch, index_.Find(batch), *rows_, sink);
        }
      });
    }
    if (--unfinished_morsels_ == 0) {
      matcher_.Finish(*rows_, sink);
    }
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    return {JoinText(spec_.node, "hash", name),
            {streamed_->Explain(name), {"Build", {held_->Explain(name)}}}};
  }

 private:
  OperatorPtr streamed_;
  OperatorPtr held_;
  JoinSpec spec_;
  TaskContext context_;
  JoinKeys keys_;
  std::optional<HeldRows> rows_;
  JoinIndex index_;
  JoinMatcher matcher_;
  std::size_t streamed_morsels_ = 0;
  std::atomic<std::size_t> unfinished_morsels_ = 0;
};

}  // namespace

OperatorPtr MakeHashJoin(OperatorPtr left, OperatorPtr right, JoinSpec spec,
                         const TaskContext& context) {
  if (spec.node.membership) {
    return MakeMembershipJoin(std::move(left), std::move(right), std::move(spec), context);
  }
  if (spec.held == JoinSide::kLeft) {
    std::swap(left, right);
  }
  const JoinKeys keys = JoinKeys::Of(Conjuncts(spec.node.condition), ColumnSet(left->layout()));
  return std::make_unique<HashJoin>(std::move(left), std::move(right), keys, std::move(spec),
                                    context);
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
