// Aggregates whose state is one value of the argument's type.

#include <algorithm>
#include <type_traits>

#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/state_accumulator.h"
#include "engine/aggregates/text_states.h"
#include "proto/types/ordering.h"
#include "proto/types/synonyms.h"

namespace orrery {
namespace {

template <typename T, T (*kCombine)(T, T)>
struct ReducedState {
  T value;
  bool present;

  void Add(T next) {
    value = present ? kCombine(value, next) : next;
    present = true;
  }
  void Merge(const ReducedState& other) {
    if (other.present) {
      Add(other.value);
    }
  }
};

template <typename T, T (*kCombine)(T, T)>
AccumulatorPtr MakeReduction(const Aggregate& aggregate, MemoryBudget& memory) {
  using State = ReducedState<T, kCombine>;
  return std::make_unique<StateAccumulator<State, T>>(
      aggregate, memory, [](const State& state, const Aggregate&, Column& result) {
        state.present ? result.Append(state.value) : result.AppendNull();
      });
}

template <typename T, int kSign>
T Furthest(T best, T next) {
  if constexpr (std::is_same_v<T, std::int64_t>) {
    // Without a branch, which would wait for the state to come from memory.
    return kSign > 0 ? std::max(best, next) : std::min(best, next);
  }
  return Compare(next, best) * kSign > 0 ? next : best;
}

std::int64_t BitAnd(std::int64_t a, std::int64_t b) { return a & b; }
std::int64_t BitOr(std::int64_t a, std::int64_t b) { return a | b; }
std::int64_t BitXor(std::int64_t a, std::int64_t b) { return a ^ b; }

class TextExtreme final : public Accumulator {
 public:
  TextExtreme(Type type, bool greatest, MemoryBudget& memory)
      : type_(type), greatest_(greatest), states_(memory) {}

  void GrowTo(std::size_t group_count) override { states_.GrowTo(group_count); }

  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) override {
    const auto texts = arguments[0].values<std::string_view>();
    ForEachCompleteRow(groups.size(), arguments,
                       [&](std::size_t row) { Offer(groups[row], texts[row]); });
  }

  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) override {
    const TextStates& source = static_cast<const TextExtreme&>(other).states_;
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (source.has(from[i])) {
        Offer(to[i], source.at(from[i]));
      }
    }
  }

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    Column result(type_);
    for (const std::uint32_t group : groups) {
      states_.has(group) ? result.Append(states_.at(group)) : result.AppendNull();
    }
    return result;
  }

 private:
  void Offer(std::uint32_t group, std::string_view text) {
    const std::string_view best = states_.at(group);
    const int sign =
        type_.has_synonyms() ? CompareWithoutIdleRuns(text, best) : Compare(text, best);
    if (!states_.has(group) || (greatest_ ? sign > 0 : sign < 0)) {
      states_.Assign(group, text);
    }
  }

  Type type_;
  bool greatest_;
  TextStates states_;
};

}  // namespace

AccumulatorPtr MakeExtreme(const Aggregate& aggregate, MemoryBudget& memory) {
  const bool greatest = aggregate.kind == AggregateKind::kMax;
  return VisitPhysical(aggregate.type, [&]<typename T>() -> AccumulatorPtr {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return std::make_unique<TextExtreme>(aggregate.type, greatest, memory);
    } else {
      return greatest ? MakeReduction<T, Furthest<T, 1>>(aggregate, memory)
                      : MakeReduction<T, Furthest<T, -1>>(aggregate, memory);
    }
  });
}

AccumulatorPtr MakeBitwise(const Aggregate& aggregate, MemoryBudget& memory) {
  if (aggregate.kind == AggregateKind::kBitXor) {
    return MakeReduction<std::int64_t, BitXor>(aggregate, memory);
  }
  return aggregate.kind == AggregateKind::kBitAnd
             ? MakeReduction<std::int64_t, BitAnd>(aggregate, memory)
             : MakeReduction<std::int64_t, BitOr>(aggregate, memory);
}

}  // namespace orrery
