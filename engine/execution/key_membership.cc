#include "engine/execution/key_membership.h"

#include <fmt/core.h>

#include <atomic>
#include <utility>

#include "runtime/row_list.h"

namespace orrery {

const KeyMembership* KeyMembership::Of(const Expression& expression) {
  return expression.kind == ExpressionKind::kCall
             ? expression.function->kernel.target<KeyMembership>()
             : nullptr;
}

ExpressionPtr KeyMembership::CallOn(std::vector<ExpressionPtr> keys) const {
  // Calls that have the same name and arguments are taken to be the same.
  static std::atomic<std::uint64_t> next_number = 1;
  return std::make_shared<Expression>(
      Expression{.kind = ExpressionKind::kCall,
                 .type = kBooleanType,
                 .arguments = std::move(keys),
                 .function = std::make_shared<BoundFunction>(
                     BoundFunction{fmt::format("join_keys_{}", next_number++), *this})});
}

Column KeyMembership::operator()(const Call& call) const {
  std::vector<Column> keys;
  keys.reserve(call.arguments.size());
  for (const Operand& argument : call.arguments) {
    keys.push_back(argument.Expanded(call.rows));
  }
  std::vector<std::uint64_t> mask(PieceCount(call.rows, 64), ~std::uint64_t{0});
  set->Keep(keys, need, mask.data());
  Column result = StrictResult(kBooleanType, call.rows, call.arguments);
  const std::span<std::int64_t> passes = result.mutable_values<std::int64_t>();
  for (std::size_t row = 0; row < passes.size(); ++row) {
    passes[row] = static_cast<std::int64_t>(mask[row / 64] >> row % 64 & 1);
  }
  return result;
}

}  // namespace orrery
