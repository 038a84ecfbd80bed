#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

#include "engine/aggregates/aggregate.h"
#include "runtime/budgeted_array.h"

namespace orrery {

inline constexpr std::string_view kAggregatePurpose = "An aggregate";

/// Whether there are rows, and all go to the same group.
inline bool IsOneGroup(std::span<const std::uint32_t> groups) {
  return !groups.empty() && std::equal(groups.begin() + 1, groups.end(), groups.begin());
}

/// Calls `add(row)` for each row in which no argument is NULL.
template <typename Add>
void ForEachCompleteRow(std::size_t rows, std::span<const Column> arguments, Add add) {
  const auto flags = [&](std::size_t i) {
    return i < arguments.size() ? arguments[i].nulls().data() : nullptr;
  };
  const std::uint8_t* first = flags(0);
  const std::uint8_t* second = flags(1);
  if (first == nullptr && second == nullptr) {
    for (std::size_t row = 0; row < rows; ++row) {
      add(row);
    }
    return;
  }
  for (std::size_t row = 0; row < rows; ++row) {
    if ((first == nullptr || first[row] == 0) && (second == nullptr || second[row] == 0)) {
      add(row);
    }
  }
}

/// An aggregate whose state is a plain struct that starts as all zero bits, with `Add`, which takes
/// up to two `Arguments` that are not NULL, and `Merge`.
template <typename State, typename... Arguments>
class StateAccumulator final : public Accumulator {
 public:
  /// Appends a group's result.
  using Finisher = void (*)(const State&, const Aggregate&, Column&);

  StateAccumulator(Aggregate aggregate, MemoryBudget& memory, Finisher finish)
      : aggregate_(std::move(aggregate)), states_(memory, kAggregatePurpose), finish_(finish) {}

  void GrowTo(std::size_t group_count) override { states_.GrowTo(group_count); }

  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) override {
    State* states = states_.data();
    [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      [[maybe_unused]] const std::tuple values{
          arguments[kIndex].template values<Arguments>().data()...};
      const auto tested = aggregate_.counts_rows ? arguments.first(1) : arguments;
      if (IsOneGroup(groups)) {
        // A copy can stay in registers.
        State state = states[groups.front()];
        ForEachCompleteRow(groups.size(), tested,
                           [&](std::size_t row) { state.Add(std::get<kIndex>(values)[row]...); });
        states[groups.front()] = state;
        return;
      }
      ForEachCompleteRow(groups.size(), tested, [=](std::size_t row) {
        states[groups[row]].Add(std::get<kIndex>(values)[row]...);
      });
    }(std::index_sequence_for<Arguments...>());
  }

  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) override {
    const auto& source = static_cast<const StateAccumulator&>(other);
    for (std::size_t i = 0; i < from.size(); ++i) {
      states_[to[i]].Merge(source.states_[from[i]]);
    }
  }

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    Column result(aggregate_.type);
    result.Reserve(groups.size());
    for (const std::uint32_t group : groups) {
      finish_(states_[group], aggregate_, result);
    }
    return result;
  }

 private:
  Aggregate aggregate_;
  BudgetedArray<State> states_;
  Finisher finish_;
};

}  // namespace orrery
