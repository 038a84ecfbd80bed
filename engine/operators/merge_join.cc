#include "engine/operators/merge_join.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/operators/join_keys.h"
#include "engine/operators/join_matcher.h"
#include "engine/operators/key_ranges.h"
#include "engine/operators/row_order.h"
#include "proto/types/ordering.h"

namespace orrery {
namespace {

/// As `FirstNot`, in time that grows with the distance from `begin`.
template <typename Predicate>
std::size_t Gallop(std::size_t begin, std::size_t end, const Predicate& before) {
  std::size_t step = 1;
  for (; begin + step <= end && before(begin + step - 1); step *= 2) {
    begin += step;
  }
  return FirstNot(begin, std::min(end, begin + step - 1), before);
}

/// Walks two sorted lists of rows together. `compare` takes a held row and a streamed one.
template <typename Comparison>
void MergeRows(std::span<const std::uint32_t> held, std::span<const std::uint32_t> streamed,
               const Comparison& compare, Candidates& candidates) {
  std::size_t begin = 0;
  std::size_t end = 0;
  for (const std::uint32_t row : streamed) {
    if (begin == end || compare(held[begin], row) != 0) {
      begin = Gallop(end, held.size(), [&](std::size_t at) { return compare(held[at], row) < 0; });
      end = Gallop(begin, held.size(), [&](std::size_t at) { return compare(held[at], row) == 0; });
    }
    candidates[row] = held.subspan(begin, end - begin);
  }
}

/// The join's keys for some rows, and those rows that may match, in the order of their keys.
struct SortedKeys {
  Batch keys;
  RowList rows;
};

class MergeJoin final : public Operator {
 public:
  MergeJoin(MergeInput streamed, MergeInput held, const JoinKeys& keys, JoinSpec spec,
            JoinSide held_side, const TaskContext& context)
      : inputs_{std::move(streamed), std::move(held)},
        spec_(std::move(spec)),
        context_(context),
        keys_{ListEvaluator(keys.left, LayoutOf(kStreamed)),
              ListEvaluator(keys.right, LayoutOf(kHeld))},
        nulls_match_(keys.nulls_match),
        matcher_(spec_, AllOf(keys.rest), held_side, LayoutOf(kStreamed), LayoutOf(kHeld),
                 context.cancellation) {
    for (std::size_t key = 0; key < keys.size(); ++key) {
      order_.push_back({key});
    }
  }

  const Layout& layout() const override { return spec_.output; }

  std::size_t Open() override {
    for (const MergeInput& input : inputs_) {
      input.rows->Open();
    }
    ranges_.emplace(std::array<KeyRanges::SortedTable, 2>{
        {{inputs_[kStreamed].table, inputs_[kStreamed].sort_column},
         {inputs_[kHeld].table, inputs_[kHeld].sort_column}}});
    return ranges_->size();
  }

  void Produce(std::size_t range, std::size_t worker, const BatchSink& sink) override {
    HeldRows held = NoRows();
    Read(kHeld, range, worker, [&](const Batch& batch) {
      held.Append(batch);
      // A NULL key matches nothing, so such rows need not wait.
      if (ranges_->IsOfNulls(range)) {
        matcher_.Finish(held, sink);
        held = NoRows();
      }
    });
    if (held.rows().row_count == 0 && !matcher_.keeps_unmatched_streamed()) {
      return;
    }
    const SortedKeys held_keys = SortKeys(kHeld, held.rows());
    Read(kStreamed, range, worker, [&](const Batch& batch) {
      matcher_.Probe(batch, Match(held_keys, SortKeys(kStreamed, batch)), held, sink);
    });
    matcher_.Finish(held, sink);
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    return {JoinText(spec_.node, "merge", name),
            {inputs_[kStreamed].rows->Explain(name), inputs_[kHeld].rows->Explain(name)}};
  }

 private:
  static constexpr std::size_t kStreamed = 0;
  static constexpr std::size_t kHeld = 1;

  const Layout& LayoutOf(std::size_t side) const { return inputs_[side].rows->layout(); }
  HeldRows NoRows() const { return {LayoutOf(kHeld), *spec_.columns, context_.memory}; }

  void Read(std::size_t side, std::size_t range, std::size_t worker, const BatchSink& sink) const {
    const std::size_t key = PositionOf(LayoutOf(side), inputs_[side].key);
    for (const auto [segment, block] : ranges_->Blocks(side, range)) {
      context_.cancellation.Check();
      inputs_[side].rows->ProduceBlock(segment, block, worker, [&](const Batch& batch) {
        Batch rows = ranges_->RowsIn(range, batch, key);
        if (rows.row_count > 0) {
          sink(std::move(rows));
        }
      });
    }
  }

  // Rows of one segment are in order already, and sorting only checks that.
  SortedKeys SortKeys(std::size_t side, const Batch& rows) const {
    SortedKeys sorted{keys_[side].Evaluate(rows)};
    sorted.rows = SortedRows(sorted.keys, order_, context_);
    for (std::size_t key = 0; key < order_.size(); ++key) {
      const Column& column = sorted.keys.columns[key];
      if (column.may_have_nulls() && !nulls_match_[key]) {
        std::erase_if(sorted.rows, [&](std::uint32_t row) { return column.IsNull(row); });
      }
    }
    return sorted;
  }

  Candidates Match(const SortedKeys& held, const SortedKeys& streamed) const {
    Candidates candidates(streamed.keys.row_count);
    if (order_.size() == 1 && held.keys.columns[0].type().physical() == Physical::kInt64) {
      const std::int64_t* held_keys = held.keys.columns[0].values<std::int64_t>().data();
      const std::int64_t* streamed_keys = streamed.keys.columns[0].values<std::int64_t>().data();
      const auto compare = [=](std::uint32_t one, std::uint32_t other) {
        return Compare(held_keys[one], streamed_keys[other]);
      };
      MergeRows(held.rows, streamed.rows, compare, candidates);
    } else {
      const auto compare = [&](std::uint32_t one, std::uint32_t other) {
        return CompareRows(held.keys, one, streamed.keys, other, order_);
      };
      MergeRows(held.rows, streamed.rows, compare, candidates);
    }
    return candidates;
  }

  std::array<MergeInput, 2> inputs_;
  JoinSpec spec_;
  TaskContext context_;
  std::array<ListEvaluator, 2> keys_;
  std::vector<bool> nulls_match_;
  std::vector<SortColumn> order_;
  JoinMatcher matcher_;
  std::optional<KeyRanges> ranges_;
};

}  // namespace

OperatorPtr MakeMergeJoin(MergeInput left, MergeInput right, JoinSpec spec, JoinSide held,
                          const TaskContext& context) {
  if (held == JoinSide::kLeft) {
    std::swap(left, right);
  }
  // The stored key goes first, so that the rows come sorted.
  const ColumnSet stored_keys(Layout{left.key, right.key});
  std::vector<ExpressionPtr> conditions = Conjuncts(spec.node.condition);
  const auto stored = std::ranges::find_if(conditions, [&](const ExpressionPtr& condition) {
    return stored_keys.Covers(condition);
  });
  std::rotate(conditions.begin(), stored, stored + 1);
  const JoinKeys keys = JoinKeys::Of(conditions, ColumnSet(left.rows->layout()));
  return std::make_unique<MergeJoin>(std::move(left), std::move(right), keys, std::move(spec), held,
                                     context);
}

}  // namespace orrery
