#include "engine/aggregates/sets/code_sets.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "engine/aggregates/sets/digit_sets.h"
#include "engine/expression/builders.h"
#include "storage/encoding/bit_packing.h"

// A set's bytes are a bitmap if they are as many as that takes. Fewer are a list of 32-bit codes,
// which may repeat.

namespace orrery {
namespace {

constexpr std::string_view kCodeSetName = "code_set";
constexpr std::string_view kUnionCountName = "union_count";

using Groups = std::span<const std::uint32_t>;

/// Like `array_agg`, it is of the kind whose state grows with its rows.
Aggregate SetAggregate(std::string_view name, ExpressionPtr input, std::uint32_t radix, Type type) {
  return {.name = std::string(name),
          .arguments = {std::move(input), MakeConstant(Value::BigInt(radix))},
          .type = type,
          .kind = AggregateKind::kStringAgg};
}

class SetAccumulator : public Accumulator {
 public:
  SetAccumulator(const Aggregate& aggregate, MemoryBudget& memory)
      : radix_(aggregate.arguments[1]->constant.As<std::int64_t>()), sets_(radix_, memory) {}

  void GrowTo(std::size_t group_count) override { sets_.GrowTo(group_count); }

  void Merge(const Accumulator& other, Groups from, Groups to) override {
    const DigitSets& source = static_cast<const SetAccumulator&>(other).sets_;
    for (std::size_t index = 0; index < from.size(); ++index) {
      AddBytes(to[index], BytesOf(source, from[index]));
    }
  }

 protected:
  [[nodiscard]] std::size_t word_count() const { return MaskWords(radix_); }
  [[nodiscard]] DigitSets& sets() { return sets_; }
  [[nodiscard]] const DigitSets& sets() const { return sets_; }

  [[nodiscard]] std::string_view BytesOf(const DigitSets& sets, std::uint32_t group) const {
    if (const std::uint64_t* words = sets.bitmap(group)) {
      return {reinterpret_cast<const char*>(words), word_count() * sizeof(*words)};
    }
    return {reinterpret_cast<const char*>(sets.list(group).data()), sets.list(group).size_bytes()};
  }

  void AddBytes(std::uint32_t group, std::string_view set) {
    if (set.size() == word_count() * sizeof(std::uint64_t)) {
      sets_.InsertBitmap(group, set.data());
    } else if (!set.empty()) {
      std::vector<std::uint32_t> codes(set.size() / sizeof(std::uint32_t));
      std::memcpy(codes.data(), set.data(), set.size());
      sets_.Insert(group, codes);
    }
  }

 private:
  const std::uint64_t radix_;
  DigitSets sets_;
};

class CodeSet final : public SetAccumulator {
 public:
  using SetAccumulator::SetAccumulator;

  void Update(Groups groups, std::span<const Column> arguments) override {
    const auto values = arguments[0].values<std::int64_t>();
    codes_.assign(values.begin(), values.end());
    if (arguments[0].may_have_nulls()) {
      known_groups_.clear();
      for (std::size_t row = 0; row < groups.size(); ++row) {
        if (!arguments[0].IsNull(row)) {
          codes_[known_groups_.size()] = codes_[row];
          known_groups_.push_back(groups[row]);
        }
      }
      groups = known_groups_;
      codes_.resize(groups.size());
    }
    // Most blocks of a table that is sorted by time lie within one day.
    if (groups.size() > 1 &&
        std::ranges::equal(groups.subspan(1), groups.first(groups.size() - 1))) {
      sets().Insert(groups[0], codes_);
    } else {
      sets().Insert(groups, codes_);
    }
  }

  [[nodiscard]] Column Finish(Groups groups) const override {
    Column result(kByteaType);
    for (const std::uint32_t group : groups) {
      result.Append(BytesOf(sets(), group));
    }
    return result;
  }

 private:
  std::vector<std::uint32_t> codes_;
  std::vector<std::uint32_t> known_groups_;
};

class UnionCount final : public SetAccumulator {
 public:
  using SetAccumulator::SetAccumulator;

  void Update(Groups groups, std::span<const Column> arguments) override {
    for (std::size_t row = 0; row < groups.size(); ++row) {
      if (!arguments[0].IsNull(row)) {
        AddBytes(groups[row], arguments[0].values<std::string_view>()[row]);
      }
    }
  }

  [[nodiscard]] Column Finish(Groups groups) const override {
    Column result(kBigIntType);
    std::vector<std::uint64_t> seen(word_count());
    for (const std::uint32_t group : groups) {
      std::size_t count = 0;
      if (const std::uint64_t* words = sets().bitmap(group)) {
        count = std::transform_reduce(words, words + word_count(), count, std::plus(),
                                      [](std::uint64_t word) { return std::popcount(word); });
      } else {
        count = SetNewBits(sets().list(group), seen.data());
        ClearWords(sets().list(group), seen.data());
      }
      result.Append(static_cast<std::int64_t>(count));
    }
    return result;
  }
};

}  // namespace

Aggregate CodeSetOf(ExpressionPtr code, std::uint32_t radix) {
  return SetAggregate(kCodeSetName, std::move(code), radix, kByteaType);
}

Aggregate UnionCountOf(ExpressionPtr set, std::uint32_t radix) {
  return SetAggregate(kUnionCountName, std::move(set), radix, kBigIntType);
}

AccumulatorPtr TryMakeSetAccumulator(const Aggregate& aggregate, MemoryBudget& memory) {
  if (aggregate.name == kCodeSetName) {
    return std::make_unique<CodeSet>(aggregate, memory);
  }
  return aggregate.name == kUnionCountName ? std::make_unique<UnionCount>(aggregate, memory)
                                           : nullptr;
}

}  // namespace orrery
