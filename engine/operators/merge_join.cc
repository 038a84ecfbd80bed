#include "engine/operators/merge_join.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "engine/execution/batch_store.h"
#include "engine/operators/join_keys.h"
#include "engine/operators/join_matcher.h"
#include "engine/operators/key_ranges.h"
#include "proto/types/ordering.h"
#include "runtime/row_order.h"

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
    if (begin < end) {
      candidates.runs.push_back(
          {row, static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)});
    }
  }
  if (!std::ranges::is_sorted(streamed)) {
    std::ranges::sort(candidates.runs, {}, &Candidates::Run::row);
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
            const TaskContext& context)
      : inputs_{std::move(streamed), std::move(held)},
        spec_(std::move(spec)),
        context_(context),
        keys_{ListEvaluator(keys.left, LayoutOf(kStreamed)),
              ListEvaluator(keys.right, LayoutOf(kHeld))},
        join_keys_(keys),
        matcher_(spec_, AllOf(keys.rest), LayoutOf(kStreamed), LayoutOf(kHeld),
                 context.cancellation) {
    for (std::size_t key = 0; key < keys.size(); ++key) {
      order_.push_back({key});
    }
  }

  const Layout& layout() const override { return spec_.output; }

  void Narrow(const ExpressionPtr& test) override {
    const auto tests = TestsForSides(test, join_keys_, LayoutOf(kStreamed), LayoutOf(kHeld), spec_);
    for (const std::size_t side : {kStreamed, kHeld}) {
      if (tests[side]) {
        tests_[side].push_back(tests[side]);
      }
    }
  }

  std::size_t Open() override {
    for (const std::size_t side : {kStreamed, kHeld}) {
      listings_[side] = ListingOf(side);
      listings_[side]->Open();
    }
    ranges_.emplace(std::array<KeyRanges::SortedTable, 2>{
        {{inputs_[kStreamed].table, inputs_[kStreamed].sort_column},
         {inputs_[kHeld].table, inputs_[kHeld].sort_column}}});
    return ranges_->size();
  }

  void Produce(std::size_t range, std::size_t worker, const BatchSink& sink) override {
    RowBuffer buffer(context_.memory, "A join");
    const auto hold = [&] { return HeldRows(buffer.Release(), LayoutOf(kHeld), *spec_.columns); };
    Read(kHeld, range, worker, [&](const Batch& batch) {
      buffer.Append(batch);
      // A NULL key matches nothing, so such rows need not wait.
      if (ranges_->IsOfNulls(range)) {
        HeldRows unmatched = hold();
        matcher_.Finish(unmatched, sink);
      }
    });
    HeldRows held = hold();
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
    const auto explain = [&](std::size_t side) {
      return listings_[side] ? listings_[side]->Explain(name) : ListingOf(side)->Explain(name);
    };
    return {JoinText(spec_.node, "merge", name), {explain(kStreamed), explain(kHeld)}};
  }

 private:
  static constexpr std::size_t kStreamed = 0;
  static constexpr std::size_t kHeld = 1;

  const Layout& LayoutOf(std::size_t side) const { return inputs_[side].layout; }

  std::unique_ptr<BlockListing> ListingOf(std::size_t side) const {
    return inputs_[side].list(tests_[side]);
  }

  void Read(std::size_t side, std::size_t range, std::size_t worker, const BatchSink& sink) const {
    const std::size_t key = PositionOf(LayoutOf(side), inputs_[side].key);
    for (const auto [segment, block] : ranges_->Blocks(side, range)) {
      context_.cancellation.Check();
      listings_[side]->ProduceBlock(segment, block, worker, [&](const Batch& batch) {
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
      if (column.may_have_nulls() && !join_keys_.nulls_match[key]) {
        std::erase_if(sorted.rows, [&](std::uint32_t row) { return column.IsNull(row); });
      }
    }
    return sorted;
  }

  Candidates Match(const SortedKeys& held, const SortedKeys& streamed) const {
    Candidates candidates{held.rows.data()};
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
  std::array<std::vector<ExpressionPtr>, 2> tests_;
  JoinSpec spec_;
  TaskContext context_;
  std::array<ListEvaluator, 2> keys_;
  JoinKeys join_keys_;
  std::vector<SortColumn> order_;
  JoinMatcher matcher_;
  std::array<std::unique_ptr<BlockListing>, 2> listings_;
  std::optional<KeyRanges> ranges_;
};

}  // namespace

OperatorPtr MakeMergeJoin(MergeInput left, MergeInput right, JoinSpec spec,
                          const TaskContext& context) {
  if (spec.held == JoinSide::kLeft) {
    std::swap(left, right);
  }
  // The stored key goes first, so that the rows come sorted.
  const ColumnSet stored_keys(Layout{left.key, right.key});
  std::vector<ExpressionPtr> conditions = Conjuncts(spec.node.condition);
  const auto stored = std::ranges::find_if(
      conditions, [&](const ExpressionPtr& condition) { return stored_keys.Covers(condition); });
  std::rotate(conditions.begin(), stored, stored + 1);
  const JoinKeys keys = JoinKeys::Of(conditions, ColumnSet(left.layout));
  return std::make_unique<MergeJoin>(std::move(left), std::move(right), keys, std::move(spec),
                                     context);
}

}  // namespace orrery
