#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "engine/operators/join.h"
#include "engine/operators/join_index.h"
#include "engine/operators/join_matcher.h"

namespace orrery {
namespace {

class HashJoin final : public Operator {
 public:
  HashJoin(OperatorPtr streamed, OperatorPtr held, const JoinKeys& keys, JoinSpec spec,
           JoinSide held_side, const TaskContext& context)
      : streamed_(std::move(streamed)),
        held_(std::move(held)),
        spec_(std::move(spec)),
        context_(context),
        rows_(held_->layout(), *spec_.columns, context.memory),
        index_(keys, streamed_->layout(), held_->layout(), context),
        matcher_(spec_, AllOf(keys.rest), held_side, streamed_->layout(), held_->layout(),
                 context.cancellation) {}

  const Layout& layout() const override { return spec_.output; }

  std::size_t Open() override {
    rows_.AppendAll(*held_, context_);
    if (rows_.rows().row_count == 0 && !matcher_.keeps_unmatched_streamed()) {
      return 0;
    }
    index_.Build(rows_.rows());
    streamed_morsels_ = streamed_->Open();
    unfinished_morsels_ = std::max<std::size_t>(streamed_morsels_, 1);
    return unfinished_morsels_;
  }

  // Whichever morsel ends last also gives the held rows that had to wait for all.
  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    if (morsel < streamed_morsels_) {
      streamed_->Produce(morsel, worker, [&](const Batch& batch) {
        if (batch.row_count > 0) {
          matcher_.Probe(batch, index_.Find(batch), rows_, sink);
        }
      });
    }
    if (--unfinished_morsels_ == 0) {
      matcher_.Finish(rows_, sink);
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
  HeldRows rows_;
  JoinIndex index_;
  JoinMatcher matcher_;
  std::size_t streamed_morsels_ = 0;
  std::atomic<std::size_t> unfinished_morsels_ = 0;
};

}  // namespace

OperatorPtr MakeHashJoin(OperatorPtr left, OperatorPtr right, JoinSpec spec, JoinSide held,
                         const TaskContext& context) {
  if (spec.node.membership) {
    return MakeMembershipJoin(std::move(left), std::move(right), std::move(spec), context);
  }
  if (held == JoinSide::kLeft) {
    std::swap(left, right);
  }
  const JoinKeys keys = JoinKeys::Of(Conjuncts(spec.node.condition), ColumnSet(left->layout()));
  return std::make_unique<HashJoin>(std::move(left), std::move(right), keys, std::move(spec), held,
                                    context);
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
