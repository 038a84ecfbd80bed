#include "engine/scan/filters/block_judge.h"

#include <algorithm>

namespace orrery::scan {
namespace {

bool Less(const Value& left, const Value& right) { return Compare(left, right) < 0; }

bool Holds(CompareOp op, int order) {
  switch (op) {
    case CompareOp::kEqual:
      return order == 0;
    case CompareOp::kNotEqual:
      return order != 0;
    case CompareOp::kLess:
      return order < 0;
    case CompareOp::kLessEqual:
      return order <= 0;
    case CompareOp::kGreater:
      return order > 0;
    case CompareOp::kGreaterEqual:
      break;
  }
  return order >= 0;
}

int Sign(int order) { return std::clamp(order, -1, 1); }

}  // namespace

BlockJudge::BlockJudge(const Extent& extent, const Expression& condition) : condition_(&condition) {
  const auto& arguments = condition.arguments;
  switch (condition.kind) {
    case ExpressionKind::kConstant:
      is_useful_ = true;
      return;
    case ExpressionKind::kAnd:
    case ExpressionKind::kOr:
    case ExpressionKind::kNot:
      for (const ExpressionPtr& term : arguments) {
        is_useful_ = terms_.emplace_back(extent, *term).is_useful() || is_useful_;
      }
      return;
    case ExpressionKind::kCompare:
      if (arguments[1]->kind != ExpressionKind::kConstant || arguments[1]->constant.is_null()) {
        return;
      }
      break;
    case ExpressionKind::kInList:
    case ExpressionKind::kIsNull:
      break;
    default:
      return;
  }
  // Statistics tell synonyms apart.
  if (arguments[0]->kind == ExpressionKind::kColumn &&
      (condition.kind == ExpressionKind::kIsNull || !arguments[0]->type.has_synonyms())) {
    const ColumnPlace place = extent.star().place(arguments[0]->column);
    column_ = place.column;
    is_useful_ = place.table == extent.root() && column_ != ScanColumn::kRowId &&
                 !extent.star().rows(place.table).is_resident();
  }
  if (is_useful_) {
    sorted_list_ = condition.list;
    std::ranges::sort(sorted_list_, Less);
  }
}

Verdict BlockJudge::Judge(const Piece& piece) const {
  const Outcomes outcomes = Possible(piece);
  if (!outcomes.is_true) {
    return Verdict::kNone;
  }
  return outcomes.is_false || outcomes.is_null ? Verdict::kSome : Verdict::kAll;
}

BlockJudge::Outcomes BlockJudge::Possible(const Piece& piece) const {
  if (!is_useful_) {
    return {};
  }
  if (condition_->kind == ExpressionKind::kConstant) {
    const Value& value = condition_->constant;
    const bool is_true = !value.is_null() && value.As<std::int64_t>() != 0;
    return {is_true, !is_true && !value.is_null(), value.is_null()};
  }
  if (!terms_.empty()) {
    return OfTerms(piece);
  }
  return piece.is_block() ? OfColumn(piece.statistics(column_)) : Outcomes{};
}

BlockJudge::Outcomes BlockJudge::OfTerms(const Piece& piece) const {
  Outcomes any{false, false, false};
  Outcomes all;
  for (const BlockJudge& term : terms_) {
    const Outcomes next = term.Possible(piece);
    any = {any.is_true || next.is_true, any.is_false || next.is_false, any.is_null || next.is_null};
    all = {all.is_true && next.is_true, all.is_false && next.is_false};
  }
  if (condition_->kind == ExpressionKind::kNot) {
    return {any.is_false, any.is_true, any.is_null};
  }
  return condition_->kind == ExpressionKind::kAnd
             ? Outcomes{all.is_true, any.is_false, any.is_null}
             : Outcomes{any.is_true, all.is_false, any.is_null};
}

BlockJudge::Outcomes BlockJudge::OfColumn(const BlockStatistics& statistics) const {
  const bool has_nulls = statistics.null_count > 0;
  if (condition_->kind == ExpressionKind::kIsNull) {
    return {has_nulls, !statistics.all_null(), false};
  }
  Outcomes outcomes{false, false, has_nulls};
  if (statistics.all_null()) {
    // An empty IN list is false even for NULL.
    outcomes.is_false = condition_->kind == ExpressionKind::kInList && sorted_list_.empty();
    return outcomes;
  }
  const Type type = condition_->arguments[0]->type;
  const Value min = statistics.Min(type);
  const Value max = statistics.Max(type);
  if (condition_->kind == ExpressionKind::kInList) {
    const auto item = std::ranges::lower_bound(sorted_list_, min, Less);
    outcomes.is_true = item != sorted_list_.end() && !Less(max, *item);
    outcomes.is_false = !outcomes.is_true || Less(min, max);
    return outcomes;
  }
  const Value& constant = condition_->arguments[1]->constant;
  const int highest = Sign(Compare(max, constant));
  for (int order = Sign(Compare(min, constant)); order <= highest; ++order) {
    (Holds(condition_->compare, order) ? outcomes.is_true : outcomes.is_false) = true;
  }
  return outcomes;
}

}  // namespace orrery::scan
