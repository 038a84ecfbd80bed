#include <algorithm>
#include <optional>
#include <utility>

#include "engine/expression/builders.h"
#include "engine/operators/join.h"
#include "engine/operators/join_index.h"
#include "engine/operators/join_matcher.h"
#include "engine/operators/join_table.h"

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
  Search(const JoinKeys& keys, const Layout& left, const Layout& right, const Batch& rows,
         const TaskContext& context)
      : index_(JoinIndex::Of(keys, left, right, rows,
                             keys.rest.empty() ? KeySet::Need::kMembers : KeySet::Need::kRows,
                             context)),
        condition_(AllOf(keys.rest), left, right, context.cancellation) {}

  void Run(const Batch& left, const Batch& right, std::span<std::uint8_t> found) const {
    condition_.FindAny(left, right, index_->Find(left), found);
  }

 private:
  std::unique_ptr<JoinIndex> index_;
  PairCondition condition_;
};

JoinKeys WithKey(JoinKeys keys, ExpressionPtr left, ExpressionPtr right) {
  keys.left.push_back(std::move(left));
  keys.right.push_back(std::move(right));
  keys.nulls_match.push_back(false);
  return keys;
}

class MembershipTable final : public JoinTable {
 public:
  /// The first search finds a true comparison, and the others one that is NULL.
  MembershipTable(HeldRows rows, const std::vector<JoinKeys>& searches, const JoinSpec& spec,
                  const Layout& left, const Layout& right, const TaskContext& context)
      : rows_(std::move(rows)), spec_(spec), left_(left) {
    for (const JoinKeys& keys : searches) {
      searches_.push_back(std::make_unique<Search>(keys, left, right, rows_.rows(), context));
    }
  }

  void Probe(const Batch& streamed, std::span<std::uint8_t> findings,
             const BatchSink& /*sink*/) override {
    std::vector<std::uint8_t> found(findings.size());
    std::ranges::transform(findings, found.begin(),
                           [](std::uint8_t finding) { return finding & kIsTrue; });
    searches_.front()->Run(streamed, rows_.rows(), found);
    for (std::size_t row = 0; row < found.size(); ++row) {
      findings[row] |= found[row];
      found[row] = findings[row] != 0 ? 1 : 0;
    }
    for (const auto& search : std::span(searches_).subspan(1)) {
      search->Run(streamed, rows_.rows(), found);
    }
    for (std::size_t row = 0; row < found.size(); ++row) {
      findings[row] |= found[row] * kIsNotFalse;
    }
  }

  void GiveStreamed(const Batch& streamed, std::span<const std::uint8_t> findings,
                    const BatchSink& sink) const override {
    Column marks = Column::Uninitialized(kBooleanType, streamed.row_count);
    std::ranges::transform(findings, marks.mutable_values<std::int64_t>().begin(),
                           [](std::uint8_t finding) { return finding & kIsTrue; });
    std::ranges::transform(findings, marks.mutable_nulls().begin(),
                           [](std::uint8_t finding) { return finding == kIsNotFalse; });
    Batch marked{streamed.row_count};
    for (const ColumnId id : spec_.output) {
      marked.columns.push_back(id == spec_.node.mark ? marks
                                                     : streamed.columns[PositionOf(left_, id)]);
    }
    sink(std::move(marked));
  }

 private:
  static constexpr std::uint8_t kIsTrue = 1;
  static constexpr std::uint8_t kIsNotFalse = 2;

  HeldRows rows_;
  const JoinSpec& spec_;
  const Layout& left_;
  std::vector<std::unique_ptr<Search>> searches_;
};

}  // namespace

JoinMethod MembershipMethod(const JoinSpec& spec, const Layout& left, const Layout& right,
                            const TaskContext& context) {
  const ColumnSet left_columns(left);
  const ExpressionPtr& membership = spec.node.membership;
  const auto condition_and = [&](const ExpressionPtr& more) {
    std::vector<ExpressionPtr> terms = Conjuncts(spec.node.condition);
    std::ranges::copy(Conjuncts(more), std::back_inserter(terms));
    return JoinKeys::Of(terms, left_columns);
  };
  const JoinKeys compared = JoinKeys::Of(Conjuncts(membership), left_columns);
  const JoinKeys unknown = condition_and(MakeIsNull(membership));
  std::vector<JoinKeys> searches = {condition_and(membership)};
  JoinMethod method;
  if (compared.rest.empty()) {
    method = {searches.front(), AnyIsNull(compared.left), AnyIsNull(compared.right)};
    const ExpressionPtr yes = MakeConstant(Value::Boolean(true));
    searches.push_back(WithKey(unknown, method.streamed_is_wild, yes));
    searches.push_back(WithKey(unknown, yes, method.held_is_wild));
  } else {
    method.keys = unknown;
    searches.push_back(unknown);
  }
  for (const JoinKeys& keys : searches) {
    method.bytes_per_row += JoinIndex::BytesPerRow(keys);
  }
  method.make_table = [&, searches](HeldRows rows) {
    return std::make_unique<MembershipTable>(std::move(rows), searches, spec, left, right, context);
  };
  return method;
}

}  // namespace orrery
