#include "engine/operators/join_index.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/execution/key_set.h"
#include "engine/execution/whole_batch.h"
#include "engine/operators/key_sieve.h"
#include "engine/operators/range_index.h"
#include "runtime/key_table.h"

namespace orrery {
namespace {

constexpr std::string_view kJoinPurpose = "A join";

std::vector<Type> TypesOf(const std::vector<ExpressionPtr>& expressions) {
  std::vector<Type> types(expressions.size());
  std::ranges::transform(expressions, types.begin(), &Expression::type);
  return types;
}

/// Integers that fit one word together are found by that word. Other keys are numbered first.
class EqualityIndex final : public JoinIndex {
 public:
  EqualityIndex(const JoinKeys& keys, const Layout& streamed, const Layout& held, const Batch& rows,
                KeySet::Need need, const TaskContext& context)
      : keys_(keys),
        streamed_keys_(keys.left, streamed),
        context_(context),
        held_keys_{rows.row_count},
        computed_keys_(context.memory, kJoinPurpose) {
    bool are_integers = true;
    for (std::size_t index = 0; index < keys.size(); ++index) {
      const ExpressionPtr& key = keys.right[index];
      held_keys_.columns.push_back(EvaluateWhole(key, rows, held, context));
      if (key->kind != ExpressionKind::kColumn) {
        computed_keys_.Grow(held_keys_.columns.back().ByteSize());
      }
      are_integers &= key->type.physical() == Physical::kInt64 && !keys.nulls_match[index];
    }
    if (are_integers) {
      set_ = std::make_shared<KeySet>(held_keys_, need, context);
    }
    if (!set_ || !set_->is_exact()) {
      set_.reset();
      NumberKeys();
    }
  }

  std::vector<ExpressionPtr> Sieves() const override {
    std::vector<ExpressionPtr> columns;
    Batch values{held_keys_.row_count};
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      if (!keys_.nulls_match[key] && keys_.left[key]->kind == ExpressionKind::kColumn &&
          KeyWords::Takes(held_keys_.columns[key].type())) {
        columns.push_back(keys_.left[key]);
        values.columns.push_back(held_keys_.columns[key]);
      }
    }
    if (columns.empty()) {
      return {};
    }
    return SievesFor(columns, values, columns.size() == keys_.size() ? set_ : nullptr, context_);
  }

  Candidates Find(const Batch& streamed) const override {
    const Batch keys = streamed_keys_.Evaluate(streamed);
    if (set_) {
      return set_->Find(keys.columns);
    }
    const RowList found = numbers_->Find(numbers_->Pack(keys));
    std::vector<std::uint64_t> words(found.size());
    std::ranges::transform(found, words.begin(), [&](std::uint64_t number) {
      return std::min<std::uint64_t>(number, held_keys_.row_count);
    });
    for (std::size_t key = 0; key < keys.columns.size(); ++key) {
      const std::span<const std::uint8_t> nulls = keys.columns[key].nulls();
      for (std::size_t row = 0; !keys_.nulls_match[key] && row < nulls.size(); ++row) {
        words[row] = nulls[row] != 0 ? held_keys_.row_count : words[row];
      }
    }
    return rows_of_number_->Find(words.data(), RowRange(0, words.size()));
  }

 private:
  void NumberKeys() {
    const std::size_t count = held_keys_.row_count;
    BudgetedArray<std::uint64_t> words(context_.memory, kJoinPurpose, count);
    {
      BudgetedArray<std::uint32_t> numbers(context_.memory, kJoinPurpose, count);
      numbers_.emplace(TypesOf(keys_.right), context_.memory, kJoinPurpose);
      numbers_->Fill(held_keys_, numbers.span(), context_);
      ForEachStretch(count, context_, [&](std::size_t first, std::size_t end) {
        std::copy(numbers.data() + first, numbers.data() + end, words.data() + first);
      });
    }
    rows_of_number_.emplace(words.span(), count, KeyDirectory::Spread::kBelowAbsent, context_);
  }

  const JoinKeys keys_;
  const ListEvaluator streamed_keys_;
  const TaskContext context_;
  Batch held_keys_;
  MemoryReservation computed_keys_;
  /// Either this, or the two after it.
  std::shared_ptr<const KeySet> set_;
  std::optional<KeyTable> numbers_;
  std::optional<KeyDirectory> rows_of_number_;
};

}  // namespace

std::unique_ptr<JoinIndex> JoinIndex::Of(const JoinKeys& keys, const Layout& streamed,
                                         const Layout& held, const Batch& rows, KeySet::Need need,
                                         const TaskContext& context) {
  if (keys.size() == 0) {
    return MakeRangeIndex(JoinRange::Of(keys.rest, ColumnSet(streamed)), streamed, held, rows,
                          context);
  }
  return std::make_unique<EqualityIndex>(keys, streamed, held, rows, need, context);
}

}  // namespace orrery
