// arg_min and arg_max. Of rows whose keys tie, the least or the greatest value wins, so that the
// answer does not depend on how rows are shared out.

#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/state_accumulator.h"
#include "engine/aggregates/text_states.h"
#include "proto/types/ordering.h"
#include "proto/types/synonyms.h"

namespace orrery {
namespace {

/// What `TextStates` is for text.
template <typename T>
class FixedStates {
 public:
  explicit FixedStates(MemoryBudget& memory) : entries_(memory, kAggregatePurpose) {}

  void GrowTo(std::size_t group_count) { entries_.GrowTo(group_count); }
  [[nodiscard]] bool has(std::uint32_t group) const { return entries_[group].present; }
  [[nodiscard]] T at(std::uint32_t group) const { return entries_[group].value; }
  void Assign(std::uint32_t group, T value) { entries_[group] = {value, true}; }

 private:
  struct Entry {
    T value;
    bool present;
  };

  BudgetedArray<Entry> entries_;
};

template <typename T>
using StatesOf =
    std::conditional_t<std::is_same_v<T, std::string_view>, TextStates, FixedStates<T>>;

template <typename Chosen, typename Key>
class ValueAtExtreme final : public Accumulator {
 public:
  ValueAtExtreme(const Aggregate& aggregate, MemoryBudget& memory)
      : type_(aggregate.type),
        greatest_(aggregate.kind == AggregateKind::kArgMax),
        values_(memory),
        keys_(memory) {}

  void GrowTo(std::size_t group_count) override {
    values_.GrowTo(group_count);
    keys_.GrowTo(group_count);
  }

  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) override {
    const auto values = arguments[0].values<Chosen>();
    const Column compared = ComparedValues(arguments[1]);
    const auto keys = compared.values<Key>();
    ForEachCompleteRow(groups.size(), arguments,
                       [&](std::size_t row) { Offer(groups[row], values[row], keys[row]); });
  }

  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) override {
    const auto& source = static_cast<const ValueAtExtreme&>(other);
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (source.keys_.has(from[i])) {
        Offer(to[i], source.values_.at(from[i]), source.keys_.at(from[i]));
      }
    }
  }

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    Column result(type_);
    for (const std::uint32_t group : groups) {
      values_.has(group) ? result.Append(values_.at(group)) : result.AppendNull();
    }
    return result;
  }

 private:
  void Offer(std::uint32_t group, Chosen value, Key key) {
    if (keys_.has(group)) {
      int sign = Compare(key, keys_.at(group));
      sign = sign != 0 ? sign : Compare(value, values_.at(group));
      if (greatest_ ? sign <= 0 : sign >= 0) {
        return;
      }
    }
    values_.Assign(group, value);
    keys_.Assign(group, key);
  }

  Type type_;
  bool greatest_;
  StatesOf<Chosen> values_;
  StatesOf<Key> keys_;
};

}  // namespace

AccumulatorPtr MakeValueAtExtreme(const Aggregate& aggregate, MemoryBudget& memory) {
  return VisitPhysical(aggregate.type, [&]<typename Chosen>() {
    const Type key = ComparedValues(Column(aggregate.arguments[1]->type)).type();
    return VisitPhysical(key, [&]<typename Key>() -> AccumulatorPtr {
      return std::make_unique<ValueAtExtreme<Chosen, Key>>(aggregate, memory);
    });
  });
}

}  // namespace orrery
