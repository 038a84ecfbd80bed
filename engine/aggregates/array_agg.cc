#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/text_states.h"
#include "proto/types/array.h"

namespace orrery {
namespace {

/// Each value comes as an array of one, which is never NULL, and arrays join as their bytes do.
class ArrayAgg final : public Accumulator {
 public:
  ArrayAgg(Type type, MemoryBudget& memory) : type_(type), arrays_(memory) {}

  void GrowTo(std::size_t group_count) override { arrays_.GrowTo(group_count); }

  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) override {
    const auto elements = arguments[0].values<std::string_view>();
    for (std::size_t row = 0; row < groups.size(); ++row) {
      Add(groups[row], elements[row]);
    }
  }

  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) override {
    const auto& source = static_cast<const ArrayAgg&>(other);
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (source.arrays_.has(from[i])) {
        Add(to[i], source.arrays_.at(from[i]));
      }
    }
  }

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    Column result(type_);
    for (const std::uint32_t group : groups) {
      arrays_.has(group) ? result.Append(arrays_.at(group)) : result.AppendNull();
    }
    return result;
  }

 private:
  void Add(std::uint32_t group, std::string_view elements) {
    CheckArraySize(arrays_.at(group).size() + elements.size());
    arrays_.Append(group, elements);
  }

  Type type_;
  TextStates arrays_;
};

}  // namespace

AccumulatorPtr MakeArrayAgg(const Aggregate& aggregate, MemoryBudget& memory) {
  return std::make_unique<ArrayAgg>(aggregate.type, memory);
}

}  // namespace orrery
