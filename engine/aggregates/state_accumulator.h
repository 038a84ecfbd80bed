#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

#include "engine/aggregates/aggregate.h"
#include "proto/types/error.h"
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

/// One whose states can be stored, as values of type bytea.
class StoringAccumulator : public Accumulator {
 public:
  [[nodiscard]] virtual Column Save(std::span<const std::uint32_t> groups) const = 0;
  /// Merges a saved state into a group.
  virtual void Load(std::uint32_t group, std::string_view state) = 0;
};

/// An aggregate whose state is a plain struct that starts as all zero bits, with `Add`, which takes
/// up to two `Arguments` that are not NULL, and `Merge`.
template <typename State, typename... Arguments>
class StateAccumulator final : public StoringAccumulator {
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
      const std::size_t prefetched =
          states_.size() * sizeof(State) > kCachedBytes ? groups.size() : 0;
      ForEachCompleteRow(groups.size(), tested, [=](std::size_t row) {
        if (row + kRowsAhead < prefetched) {
          __builtin_prefetch(states + groups[row + kRowsAhead], 1);
        }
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

  [[nodiscard]] Column Save(std::span<const std::uint32_t> groups) const override {
    Column saved(kByteaType);
    for (const std::uint32_t group : groups) {
      saved.Append(std::string_view(reinterpret_cast<const char*>(&states_[group]), sizeof(State)));
    }
    return saved;
  }

  void Load(std::uint32_t group, std::string_view state) override {
    Require(state.size() == sizeof(State), "a stored state is of this aggregate");
    State loaded;
    std::memcpy(&loaded, state.data(), sizeof(State));
    states_[group].Merge(loaded);
  }

 private:
  static constexpr std::size_t kCachedBytes = std::size_t{1} << 20;
  static constexpr std::size_t kRowsAhead = 32;

  Aggregate aggregate_;
  BudgetedArray<State> states_;
  Finisher finish_;
};

}  // namespace orrery
