#include "engine/operators/join_index.h"

#include <algorithm>

namespace orrery {
namespace {

constexpr std::string_view kJoinPurpose = "A join";

std::vector<Type> TypesOf(const std::vector<ExpressionPtr>& expressions) {
  std::vector<Type> types(expressions.size());
  std::ranges::transform(expressions, types.begin(), &Expression::type);
  return types;
}

}  // namespace

JoinIndex::JoinIndex(const JoinKeys& keys, const Layout& streamed, const Layout& held,
                     const TaskContext& context)
    : streamed_keys_(keys.left, streamed),
      held_keys_(keys.right, held),
      nulls_match_(keys.nulls_match),
      context_(context),
      table_(TypesOf(keys.right), context.memory, kJoinPurpose) {}

void JoinIndex::Build(const Batch& held) {
  BudgetedArray<std::uint32_t> ids(context_.memory, kJoinPurpose, held.row_count);
  for (std::size_t piece = 0; piece < PieceCount(held.row_count, kBatchRows); ++piece) {
    context_.cancellation.Check();
    const Batch keys = held_keys_.Evaluate(Piece(held, piece));
    std::ranges::copy(table_.Insert(table_.Pack(keys)), ids.data() + piece * kBatchRows);
  }
  rows_of_key_ = Partitions::Of(ids.span(), ~0U, table_.size(), context_, kJoinPurpose);
}

Candidates JoinIndex::Find(const Batch& streamed) const {
  const Batch keys = streamed_keys_.Evaluate(streamed);
  RowList ids = table_.Find(table_.Pack(keys));
  for (std::size_t key = 0; key < keys.columns.size(); ++key) {
    const std::span<const std::uint8_t> nulls = keys.columns[key].nulls();
    for (std::size_t row = 0; !nulls_match_[key] && row < nulls.size(); ++row) {
      ids[row] = nulls[row] != 0 ? KeyTable::kAbsent : ids[row];
    }
  }
  Candidates candidates(ids.size());
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (ids[row] != KeyTable::kAbsent) {
      candidates[row] = (*rows_of_key_)[ids[row]];
    }
  }
  return candidates;
}

}  // namespace orrery
