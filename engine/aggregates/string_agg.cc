#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/state_accumulator.h"
#include "engine/aggregates/text_states.h"

namespace orrery {
namespace {

/// Every value is kept after its delimiter, even the first, which a merge may put in the middle.
class StringAgg final : public Accumulator {
 public:
  explicit StringAgg(MemoryBudget& memory)
      : texts_(memory), first_delimiter_bytes_(memory, kAggregatePurpose) {}

  void GrowTo(std::size_t group_count) override {
    texts_.GrowTo(group_count);
    first_delimiter_bytes_.GrowTo(group_count);
  }

  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) override {
    const auto values = arguments[0].values<std::string_view>();
    const auto delimiters = arguments[1].values<std::string_view>();
    ForEachCompleteRow(groups.size(), arguments.first(1), [&](std::size_t row) {
      const std::string_view delimiter = arguments[1].IsNull(row) ? "" : delimiters[row];
      Add(groups[row], delimiter, delimiter.size());
      texts_.Append(groups[row], values[row]);
    });
  }

  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) override {
    const auto& source = static_cast<const StringAgg&>(other);
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (source.texts_.has(from[i])) {
        Add(to[i], source.texts_.at(from[i]), source.first_delimiter_bytes_[from[i]]);
      }
    }
  }

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    Column result(kTextType);
    for (const std::uint32_t group : groups) {
      texts_.has(group) ? result.Append(texts_.at(group).substr(first_delimiter_bytes_[group]))
                        : result.AppendNull();
    }
    return result;
  }

 private:
  void Add(std::uint32_t group, std::string_view text, std::size_t delimiter_bytes) {
    if (!texts_.has(group)) {
      first_delimiter_bytes_[group] = delimiter_bytes;
    }
    texts_.Append(group, text);
  }

  TextStates texts_;
  BudgetedArray<std::size_t> first_delimiter_bytes_;
};

}  // namespace

AccumulatorPtr MakeStringAgg(const Aggregate& /*aggregate*/, MemoryBudget& memory) {
  return std::make_unique<StringAgg>(memory);
}

}  // namespace orrery
