#include <algorithm>
#include <optional>
#include <utility>

#include "engine/expression/builders.h"
#include "engine/operators/join.h"
#include "engine/operators/join_index.h"
#include "engine/operators/join_matcher.h"

// IN is true if a comparison is true, and otherwise NULL if one is NULL. An equality is NULL only
// beside a NULL, so only the rows that hold one are compared with more than their equals.

namespace orrery {
namespace {

ExpressionPtr AnyIsNull(std::vector<ExpressionPtr> expressions) {
  std::ranges::transform(expressions, expressions.begin(), MakeIsNull);
  return MakeOr(std::move(expressions));
}

/// One way in which a left row looks for a right row.
class Search {
 public:
  Search(JoinKeys keys, const Layout& left, const Layout& right, const TaskContext& context)
      : index_(keys, left, right, context),
        condition_(AllOf(std::move(keys.rest)), left, right, context.cancellation) {}

  void Build(const Batch& right) { index_.Build(right); }
  void Run(const Batch& left, const Batch& right, std::span<std::uint8_t> found) const {
    condition_.FindAny(left, right, index_.Find(left), found);
  }

 private:
  JoinIndex index_;
  PairCondition condition_;
};

class MembershipJoin final : public Operator {
 public:
  MembershipJoin(OperatorPtr left, OperatorPtr right, JoinSpec spec, const TaskContext& context)
      : left_(std::move(left)),
        right_(std::move(right)),
        spec_(std::move(spec)),
        context_(context) {
    const ColumnSet left_columns(left_->layout());
    const ExpressionPtr& membership = spec_.node.membership;
    const auto condition_and = [&](const ExpressionPtr& more) {
      std::vector<ExpressionPtr> terms = Conjuncts(spec_.node.condition);
      std::ranges::copy(Conjuncts(more), std::back_inserter(terms));
      return JoinKeys::Of(terms, left_columns);
    };
    AddSearch(condition_and(membership));

    const JoinKeys compared = JoinKeys::Of(Conjuncts(membership), left_columns);
    const JoinKeys unknown = condition_and(MakeIsNull(membership));
    if (!compared.rest.empty()) {
      AddSearch(unknown);
      return;
    }
    const ExpressionPtr yes = MakeConstant(Value::Boolean(true));
    AddSearch(WithKey(unknown, AnyIsNull(compared.left), yes));
    AddSearch(WithKey(unknown, yes, AnyIsNull(compared.right)));
  }

  const Layout& layout() const override { return spec_.output; }

  void Narrow(const ExpressionPtr& test) override {
    if (ColumnSet(left_->layout()).Covers(test)) {
      left_->Narrow(test);
    }
  }

  std::size_t Open() override {
    rows_ = HeldRows::Of(*right_, *spec_.columns, context_);
    for (const auto& search : searches_) {
      search->Build(rows_->rows());
    }
    return left_->Open();
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    left_->Produce(morsel, worker, [&](const Batch& batch) {
      Batch marked{batch.row_count};
      for (const ColumnId id : spec_.output) {
        marked.columns.push_back(
            id == spec_.node.mark ? Marks(batch) : batch.columns[PositionOf(left_->layout(), id)]);
      }
      sink(std::move(marked));
    });
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    return {JoinText(spec_.node, "hash", name),
            {left_->Explain(name), {"Build", {right_->Explain(name)}}}};
  }

 private:
  static JoinKeys WithKey(JoinKeys keys, ExpressionPtr left, ExpressionPtr right) {
    keys.left.push_back(std::move(left));
    keys.right.push_back(std::move(right));
    keys.nulls_match.push_back(false);
    return keys;
  }

  void AddSearch(JoinKeys keys) {
    searches_.push_back(
        std::make_unique<Search>(std::move(keys), left_->layout(), right_->layout(), context_));
  }

  Column Marks(const Batch& batch) const {
    std::vector<std::uint8_t> found(batch.row_count);
    searches_.front()->Run(batch, rows_->rows(), found);
    Column marks = Column::Uninitialized(kBooleanType, batch.row_count);
    const std::span<std::int64_t> truths = marks.mutable_values<std::int64_t>();
    std::ranges::copy(found, truths.begin());
    for (const auto& search : std::span(searches_).subspan(1)) {
      search->Run(batch, rows_->rows(), found);
    }
    const std::span<std::uint8_t> nulls = marks.mutable_nulls();
    for (std::size_t row = 0; row < found.size(); ++row) {
      nulls[row] = found[row] != truths[row] ? 1 : 0;
    }
    return marks;
  }

  OperatorPtr left_;
  OperatorPtr right_;
  JoinSpec spec_;
  TaskContext context_;
  std::optional<HeldRows> rows_;
  /// The first finds a true comparison, and the others one that is NULL.
  std::vector<std::unique_ptr<Search>> searches_;
};

}  // namespace

OperatorPtr MakeMembershipJoin(OperatorPtr left, OperatorPtr right, JoinSpec spec,
                               const TaskContext& context) {
  return std::make_unique<MembershipJoin>(std::move(left), std::move(right), std::move(spec),
                                          context);
}

}  // namespace orrery
