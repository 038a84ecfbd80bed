#include "engine/aggregates/states/stored_states.h"

#include <limits>
#include <numeric>
#include <utility>

#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/bind_aggregate.h"
#include "engine/aggregates/state_accumulator.h"
#include "engine/aggregates/states/integer_set.h"
#include "engine/expression/folding.h"
#include "engine/expression/row_kernel.h"

namespace orrery {
namespace {

// These names start with that of an aggregate that has the same state. SQL cannot call them.
constexpr std::string_view kStateSuffix = "_state";
constexpr std::string_view kMergeSuffix = "_merge";
constexpr std::string_view kSetName = "distinct";

std::string InnerName(const Aggregate& aggregate) {
  return aggregate.name.substr(0, aggregate.name.rfind('_'));
}

class SetAccumulator final : public StoringAccumulator {
 public:
  explicit SetAccumulator(MemoryBudget& memory) : reservation_(memory, "count(DISTINCT)") {}

  void GrowTo(std::size_t group_count) override {
    if (group_count > sets_.size()) {
      Reserve(2 * (group_count - sets_.size()) * sizeof(IntegerSet));
      sets_.resize(group_count);
    }
  }

  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) override {
    const std::int64_t* values = arguments[0].values<std::int64_t>().data();
    ForEachCompleteRow(groups.size(), arguments, [&](std::size_t row) {
      Change(groups[row], [&](IntegerSet& set) { set.Insert(values[row]); });
    });
  }

  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) override {
    const auto& source = static_cast<const SetAccumulator&>(other);
    for (std::size_t index = 0; index < from.size(); ++index) {
      Change(to[index], [&](IntegerSet& set) { set.Merge(source.sets_[from[index]]); });
    }
  }

  void Load(std::uint32_t group, std::string_view state) override {
    Change(group, [&](IntegerSet& set) { set.Load(state); });
  }

  [[nodiscard]] Column Save(std::span<const std::uint32_t> groups) const override {
    Column saved(kByteaType);
    for (const std::uint32_t group : groups) {
      saved.Append<std::string_view>(sets_[group].Save());
    }
    return saved;
  }

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    return Save(groups);
  }

 private:
  static constexpr std::size_t kReservedAhead = 16 << 10;

  template <typename Changer>
  void Change(std::uint32_t group, Changer change) {
    IntegerSet& set = sets_[group];
    const std::size_t before = set.heap_bytes();
    change(set);
    if (set.heap_bytes() > before) {
      Reserve(set.heap_bytes() - before);
    }
  }

  void Reserve(std::size_t more_bytes) {
    if ((bytes_ += more_bytes) > reservation_.bytes()) {
      reservation_.Resize(bytes_ + kReservedAhead);
    }
  }

  std::vector<IntegerSet> sets_;
  std::size_t bytes_ = 0;
  MemoryReservation reservation_;
};

void LoadStates(std::span<const std::uint32_t> groups, const Column& states,
                StoringAccumulator& accumulator) {
  ForEachCompleteRow(groups.size(), {&states, 1}, [&](std::size_t row) {
    accumulator.Load(groups[row], states.values<std::string_view>()[row]);
  });
}

/// Takes rows or states, and gives states.
class StateGiver final : public Accumulator {
 public:
  StateGiver(const Aggregate& aggregate, MemoryBudget& memory)
      : takes_states_(aggregate.name.ends_with(kMergeSuffix)),
        owned_(MakeInner(aggregate, memory)),
        inner_(dynamic_cast<StoringAccumulator&>(*owned_)) {}

  void GrowTo(std::size_t group_count) override { inner_.GrowTo(group_count); }

  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) override {
    takes_states_ ? LoadStates(groups, arguments[0], inner_) : inner_.Update(groups, arguments);
  }

  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) override {
    inner_.Merge(static_cast<const StateGiver&>(other).inner_, from, to);
  }

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    return inner_.Save(groups);
  }

 private:
  [[nodiscard]] AccumulatorPtr MakeInner(const Aggregate& aggregate, MemoryBudget& memory) const {
    if (GivesSet(aggregate)) {
      return std::make_unique<SetAccumulator>(memory);
    }
    const ExpressionList arguments(aggregate.arguments.begin() + (takes_states_ ? 1 : 0),
                                   aggregate.arguments.end());
    return MakeAccumulator(BindAggregate({InnerName(aggregate), arguments}, {}), memory);
  }

  const bool takes_states_;
  const AccumulatorPtr owned_;
  StoringAccumulator& inner_;
};

/// Empty if it has none.
std::string_view StateName(const Aggregate& whole) {
  using enum AggregateKind;
  if (whole.collects_rows()) {
    const bool counts_integers = whole.Is(kCount) && whole.arguments.size() == 1 &&
                                 whole.arguments[0]->type.physical() == Physical::kInt64;
    return counts_integers ? kSetName : "";
  }
  if (whole.Is(kSum, kAverage)) {
    return "sum";
  }
  if (whole.is_deviation() || whole.Is(kSampleVariance, kPopulationVariance)) {
    return "var_pop";
  }
  return whole.kind >= kCorrelation && whole.kind <= kSquaresOfY ? "corr" : "";
}

}  // namespace

std::optional<Aggregate> StateOf(const Aggregate& whole) {
  const std::string_view name = StateName(whole);
  if (name.empty()) {
    return std::nullopt;
  }
  return Aggregate{.name = std::string(name).append(kStateSuffix),
                   .arguments = whole.arguments,
                   .filter = whole.filter,
                   .type = kByteaType};
}

Aggregate MergeOfStates(const Aggregate& part, ExpressionPtr states) {
  Aggregate merge{.name = InnerName(part).append(kMergeSuffix),
                  .arguments = {std::move(states)},
                  .type = kByteaType};
  // The types of the rows' values tell what a state holds.
  for (const ExpressionPtr& argument : GivesSet(part) ? ExpressionList{} : part.arguments) {
    merge.arguments.push_back(MakeConstant(Value::Null(argument->type)));
  }
  return merge;
}

ExpressionPtr ResultOfState(const Aggregate& whole, ExpressionPtr state) {
  Kernel kernel = [whole](const Call& call) {
    // It holds no more than the batch does.
    MemoryBudget memory(std::numeric_limits<std::size_t>::max() / 2);
    const AccumulatorPtr accumulator = MakeAccumulator(whole, memory);
    std::vector<std::uint32_t> groups(call.rows);
    std::iota(groups.begin(), groups.end(), 0);
    accumulator->GrowTo(call.rows);
    LoadStates(groups, call.arguments[0].Expanded(call.rows),
               dynamic_cast<StoringAccumulator&>(*accumulator));
    return accumulator->Finish(groups);
  };
  return FoldCall({whole.name + "_of", whole.distinct ? RowKernel(IntegerSet::CountOf) : kernel},
                  {std::move(state)}, whole.type);
}

ExpressionPtr SpreadOfSums(const Aggregate& whole, ExpressionPtr count, ExpressionPtr sum,
                           ExpressionPtr squares) {
  const auto kernel = [whole](const Call& call) {
    const ArgumentReader<std::int64_t> counts(call.arguments[0]);
    const ArgumentReader<Int128> sums(call.arguments[1]);
    const ArgumentReader<Int128> square_sums(call.arguments[2]);
    const Column any = call.arguments[1].Expanded(call.rows);
    Column result(call.type);
    for (std::size_t row = 0; row < call.rows; ++row) {
      AppendExactSpread(any.IsNull(row) ? 0 : counts[row], sums[row], square_sums[row], whole,
                        result);
    }
    return result;
  };
  return FoldCall({whole.name + "_of", kernel},
                  {std::move(count), std::move(sum), std::move(squares)}, whole.type);
}

bool GivesState(const Aggregate& aggregate) {
  return aggregate.name.ends_with(kStateSuffix) || aggregate.name.ends_with(kMergeSuffix);
}

bool GivesSet(const Aggregate& aggregate) {
  return GivesState(aggregate) && InnerName(aggregate) == kSetName;
}

std::unique_ptr<Accumulator> MakeStateAccumulator(const Aggregate& aggregate,
                                                  MemoryBudget& memory) {
  return std::make_unique<StateGiver>(aggregate, memory);
}

}  // namespace orrery
