#include "engine/operators/key_sieve.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/expression/analysis.h"
#include "engine/expression/bound_function.h"
#include "engine/expression/builders.h"
#include "engine/operators/integer_span.h"
#include "runtime/budgeted_array.h"
#include "runtime/key_packing.h"

namespace orrery {
namespace {

// A list can skip the blocks between its values, but is slower to search than a bitmap.
constexpr std::size_t kMaxListedKeys = 256;
constexpr std::size_t kBitsPerKey = 16;
// An exact bitmap of this size is used however few the keys are.
constexpr std::uint64_t kCachedBits = std::uint64_t{1} << 23;

std::uint64_t HashOf(std::int64_t key) { return MixHash(0, key); }
std::uint64_t HashOf(std::string_view key) { return HashText(key); }

/// Two bits of one word for each key.
class BloomFilter {
 public:
  BloomFilter(std::size_t key_count, MemoryBudget& memory)
      : words_(memory, "A join", std::bit_ceil(PieceCount(key_count * kBitsPerKey, 64))) {}

  void Add(auto key) { words_[WordOf(HashOf(key))] |= BitsOf(HashOf(key)); }
  bool Has(auto key) const {
    const std::uint64_t hash = HashOf(key);
    return (~words_[WordOf(hash)] & BitsOf(hash)) == 0;
  }

 private:
  std::size_t WordOf(std::uint64_t hash) const { return hash & (words_.size() - 1); }
  static std::uint64_t BitsOf(std::uint64_t hash) {
    return std::uint64_t{1} << (hash >> 58) | std::uint64_t{1} << (hash >> 52 & 63);
  }

  BudgetedArray<std::uint64_t> words_;
};

class Bitmap {
 public:
  Bitmap(IntegerSpan span, MemoryBudget& memory)
      : span_(span), words_(memory, "A join", span.outside() / 64 + 1) {}

  void Add(std::int64_t key) {
    const std::uint64_t place = span_.PlaceOf(key);
    words_[place / 64] |= std::uint64_t{1} << place % 64;
  }
  bool Has(std::int64_t key) const {
    const std::uint64_t place = span_.PlaceOf(key);
    return (words_[place / 64] >> place % 64 & 1) != 0;
  }

 private:
  IntegerSpan span_;
  BudgetedArray<std::uint64_t> words_;
};

template <typename T, typename Set>
ExpressionPtr MembershipTest(const ExpressionPtr& column, const Column& keys, Set set,
                             const Cancellation& cancellation) {
  const std::span<const T> members = keys.values<T>();
  for (std::size_t row = 0; row < members.size(); ++row) {
    if (row % kBatchRows == 0) {
      cancellation.Check();
    }
    if (!keys.IsNull(row)) {
      set.Add(members[row]);
    }
  }
  const Kernel kernel = [shared = std::make_shared<const Set>(std::move(set))](const Call& call) {
    Column result = StrictResult(kBooleanType, call.rows, call.arguments);
    const Column values = call.arguments[0].Expanded(call.rows);
    std::ranges::transform(values.values<T>(), result.mutable_values<std::int64_t>().begin(),
                           [&set = *shared](T value) { return set.Has(value); });
    return result;
  };
  // Calls that have the same name and arguments are taken to be the same.
  static std::atomic<std::uint64_t> next_number = 1;
  return std::make_shared<Expression>(
      Expression{.kind = ExpressionKind::kCall,
                 .type = kBooleanType,
                 .arguments = {column},
                 .function = std::make_shared<BoundFunction>(
                     BoundFunction{fmt::format("join_keys_{}", next_number++), kernel})});
}

/// Null if all are NULL.
ExpressionPtr ListTest(const ExpressionPtr& column, const Column& keys) {
  ExpressionList items;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (!keys.IsNull(row)) {
      items.push_back(MakeConstant(keys.ValueAt(row)));
    }
  }
  return items.empty() ? nullptr : MakeIn(column, std::move(items), {});
}

std::vector<ExpressionPtr> TestsFor(const ExpressionPtr& column, const Column& keys,
                                    const TaskContext& context) {
  const bool is_text = keys.type().holds_views() && !keys.type().has_synonyms();
  if (!is_text && keys.type().physical() != Physical::kInt64) {
    return {};
  }
  if (keys.size() <= kMaxListedKeys) {
    return {ListTest(column, keys)};
  }
  if (is_text) {
    return {MembershipTest<std::string_view>(column, keys, BloomFilter(keys.size(), context.memory),
                                             context.cancellation)};
  }
  const IntegerSpan span = IntegerSpan::Of(keys, context);
  const auto bound = [&](CompareOp op, std::int64_t value) {
    return MakeCompare(op, column, MakeConstant(Value::Of(keys.type(), value)), {});
  };
  return {bound(CompareOp::kGreaterEqual, span.min), bound(CompareOp::kLessEqual, span.max),
          span.HasAtMost(std::max(kCachedBits, keys.size() * kBitsPerKey * 4))
              ? MembershipTest<std::int64_t>(column, keys, Bitmap(span, context.memory),
                                             context.cancellation)
              : MembershipTest<std::int64_t>(column, keys, BloomFilter(keys.size(), context.memory),
                                             context.cancellation)};
}

}  // namespace

std::vector<ExpressionPtr> SieveFor(const ExpressionPtr& column, const Column& keys,
                                    const TaskContext& context) {
  std::vector<ExpressionPtr> tests = TestsFor(column, keys, context);
  // A bound beyond the column's type folds to a constant.
  std::erase_if(tests, [](const ExpressionPtr& test) { return !test || ColumnsOf(*test).empty(); });
  return tests;
}

}  // namespace orrery
