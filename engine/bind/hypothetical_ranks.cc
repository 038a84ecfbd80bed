#include "engine/bind/hypothetical_ranks.h"

#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/bind/bind_call.h"
#include "engine/expression/analysis.h"
#include "engine/functions/calls.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

constexpr std::size_t kMostRankKeys = 32;

ExpressionPtr SortsBefore(const ExpressionPtr& key, const ExpressionPtr& value,
                          const ast::OrderItem& order, const ExpressionContext& context) {
  const CompareOp op = order.descending ? CompareOp::kGreater : CompareOp::kLess;
  return MakeOr({MakeCompare(op, key, value, context),
                 MakeAnd({MakeIsNull(order.nulls_first ? key : value),
                          MakeNot(MakeIsNull(order.nulls_first ? value : key))})});
}

}  // namespace

bool IsHypotheticalRank(const ast::Expr& call) {
  return call.clauses && call.clauses->within_group && !call.clauses->over &&
         (call.text == "rank" || call.text == "dense_rank" || call.text == "percent_rank" ||
          call.text == "cume_dist");
}

ExpressionPtr BindHypotheticalRank(const Clause& clause, const ast::Expr& call) {
  const ExpressionContext& context = clause.binding.expressions;
  const std::vector<ast::OrderItem>& order = call.clauses->order;
  if (order.size() != call.arguments.size() || order.size() > kMostRankKeys) {
    Reject(call.position, "{}() needs one value for each key of WITHIN GROUP, and at most {}.",
           call.text, kMostRankKeys);
  }
  Scope rows = clause.scope;
  rows.grouping = nullptr;
  const Clause inside{clause.binding, rows, "another aggregate"};
  ExpressionList keys;
  // Rows that tie with the values count only for cume_dist.
  ExpressionPtr is_before = MakeConstant(Value::Boolean(call.text == "cume_dist"));
  for (std::size_t index = order.size(); index-- > 0;) {
    const ExpressionPtr key = SettleType(BindRepeated(inside, order[index].value, 4));
    const ExpressionPtr value = BindRepeated(inside, call.arguments[index], 4);
    if (!ColumnsOf(*value).empty()) {
      Refuse(call.position, fmt::format("A value of {}() that is no constant", call.text),
             "Count the rows before it with FILTER.");
    }
    is_before = MakeOr({SortsBefore(key, value, order[index], context),
                        MakeAnd({MakeNot(MakeIsDistinctFrom(key, value, context)), is_before})});
    keys.push_back(key);
  }
  const ExpressionPtr filter = call.clauses->filter ? BindCondition(inside, *call.clauses->filter)
                                                    : MakeConstant(Value::Boolean(true));
  const auto count = [&](const ExpressionPtr& condition) {
    return AddAggregate(clause, call,
                        BindAggregate({.name = "count",
                                       .arguments = keys,
                                       .distinct = call.text == "dense_rank",
                                       .filter = MakeAnd({filter, condition}),
                                       .counts_rows = true},
                                      context));
  };
  const ExpressionPtr one = MakeConstant(Value::BigInt(1));
  const ExpressionPtr before = count(is_before);
  if (call.text == "rank" || call.text == "dense_rank") {
    return MakeOperator("+", before, one, context);
  }
  const ExpressionPtr all = MakeCast(count(filter), kDoubleType, context);
  return call.text == "cume_dist"
             ? MakeOperator("/", MakeOperator("+", before, one, context),
                            MakeOperator("+", all, one, context), context)
             : MakeOperator("/", before, MakeCall("greatest", {all, one}, context), context);
}

}  // namespace orrery::binder
