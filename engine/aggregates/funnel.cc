// Of all chains of one length, only the one whose window ends last can matter to later events. So
// a group's state is that deadline for each length. Events of one time are held back and taken as
// one, so that none follows another of the same time.

#include "engine/aggregates/funnel.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/aggregates/state_accumulator.h"
#include "engine/aggregates/time_limit.h"
#include "engine/expression/folding.h"
#include "proto/types/array.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

constexpr std::size_t kMaxFunnelSteps = 32;
constexpr std::string_view kStepsMetName = "steps_met";

Column StepsMet(const Call& call) {
  Column result = Column::Repeat(Value::BigInt(0), call.rows);
  const auto bits = result.mutable_values<std::int64_t>();
  for (std::size_t step = 0; step < call.arguments.size(); ++step) {
    const Column met = call.arguments[step].Expanded(call.rows);
    const auto truths = met.values<std::int64_t>();
    for (std::size_t row = 0; row < bits.size(); ++row) {
      bits[row] |= met.IsNull(row) ? 0 : truths[row] << step;
    }
  }
  std::ranges::transform(bits, result.mutable_nulls().begin(),
                         [](std::int64_t met) { return met == 0 ? 1 : 0; });
  return result;
}

/// Where the parts of a group's state lie among its words.
struct FunnelLayout {
  static constexpr std::size_t kHeldTime = 0;
  /// The steps that the held events meet, and above `kMaxFunnelSteps` bits the steps reached.
  static constexpr std::size_t kProgress = 1;
  /// For the chains of one step, of two, and so on, up to one short of all.
  static constexpr std::size_t kDeadlines = 2;

  explicit FunnelLayout(const Aggregate& aggregate)
      : limit(*aggregate.arguments[kFunnelTime], *aggregate.arguments[kFunnelLimit]),
        steps(aggregate.arguments[kFunnelStepCount]->constant.As<std::int64_t>()),
        held_deadline(kDeadlines + std::max<std::size_t>(steps - 1, 1)),
        answer(held_deadline + (limit.is_fixed() ? 0 : 1)),
        words(aggregate.Is(AggregateKind::kFunnelTimes) ? ChainOf(steps + 1) : answer) {}

  /// The times of the chain of that length whose deadline is kept.
  [[nodiscard]] std::size_t ChainOf(std::size_t length) const {
    return answer + steps + length * (length - 1) / 2;
  }

  TimeLimit limit;
  std::size_t steps;
  std::size_t held_deadline;
  /// The times of the first chain to get as far as any.
  std::size_t answer;
  std::size_t words;
};

template <bool kKeepsTimes>
class Funnel final : public Accumulator {
 public:
  Funnel(const Aggregate& aggregate, MemoryBudget& memory)
      : type_(aggregate.type), layout_(aggregate), states_(memory, kAggregatePurpose) {}

  void GrowTo(std::size_t group_count) override { states_.GrowTo(group_count * layout_.words); }

  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) override {
    constexpr std::size_t kRowsAhead = 24;
    const auto met = arguments[kFunnelStepsMet].values<std::int64_t>();
    const auto times = arguments[kFunnelTime].values<std::int64_t>();
    const auto limits = arguments[kFunnelLimit].values<std::int64_t>();
    std::vector<std::uint32_t> rows(groups.size() + kRowsAhead);
    std::size_t count = 0;
    ForEachCompleteRow(groups.size(), arguments, [&](std::size_t row) {
      rows[count] = row;
      count += met[row] != 0 ? 1 : 0;
    });
    const FunnelLayout layout = layout_;
    std::int64_t* const states = states_.data();
    for (std::size_t at = 0; at < count; ++at) {
      __builtin_prefetch(states + groups[rows[at + kRowsAhead]] * layout.words, 1);
      const std::uint32_t row = rows[at];
      std::int64_t* const state = states + groups[row] * layout.words;
      if (times[row] != state[FunnelLayout::kHeldTime]) {
        TakeHeldEvents(layout, state);
        state[FunnelLayout::kHeldTime] = times[row];
      }
      state[FunnelLayout::kProgress] |= met[row];
      if (!layout.limit.is_fixed()) {
        state[layout.held_deadline] = limits[row];
      }
    }
  }

  void Merge(const Accumulator& /*other*/, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> /*to*/) override {
    Require(from.empty(), "the rows of a funnel are merged, and never its states");
  }

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    Column reached(kIntegerType);
    FlatArrays chains{Column(type_.element())};
    std::vector<std::int64_t> state(layout_.words);
    for (const std::uint32_t group : groups) {
      std::copy_n(states_.data() + group * state.size(), state.size(), state.begin());
      TakeHeldEvents(layout_, state.data());
      const std::int64_t steps = state[FunnelLayout::kProgress] >> kMaxFunnelSteps;
      if constexpr (kKeepsTimes) {
        for (const std::int64_t time : std::span(state).subspan(layout_.answer, steps)) {
          chains.elements.Append(time);
        }
        chains.starts.push_back(chains.elements.size());
      } else {
        reached.Append(steps);
      }
    }
    return kKeepsTimes ? Nest(chains).WithType(type_) : reached;
  }

 private:
  // Masks stand for choices, which no branch predictor could foresee.
  [[gnu::always_inline]] static void TakeHeldEvents(const FunnelLayout& layout,
                                                    std::int64_t* state) {
    const std::int64_t time = state[FunnelLayout::kHeldTime];
    const std::int64_t held = state[FunnelLayout::kProgress];
    const std::int64_t before = held >> kMaxFunnelSteps;
    std::int64_t* const deadlines = state + FunnelLayout::kDeadlines;
    std::int64_t grown = 0;
    const auto extend = [&](std::int64_t length, std::int64_t bit) {
      grown |= bit << length;
      if (kKeepsTimes && bit != 0) {
        std::int64_t* const chain = state + layout.ChainOf(length + 1);
        *std::copy_n(state + layout.ChainOf(length), length, chain) = time;
        std::copy_n(chain, length == before ? length + 1 : 0, state + layout.answer);
      }
    };
    // The longest go first, so that each builds on earlier times only.
    const auto last = static_cast<std::int64_t>(layout.steps) - 1;
    for (std::int64_t length = last; length > 0; --length) {
      const std::int64_t goes_on = held >> length & std::int64_t{length <= before} &
                                   std::int64_t{time <= deadlines[length - 1]};
      extend(length, goes_on);
      if (length < last) {
        deadlines[length] ^= (deadlines[length] ^ deadlines[length - 1]) & -goes_on;
      }
    }
    const std::int64_t deadline =
        layout.limit.is_fixed() ? layout.limit.DeadlineOf(time) : state[layout.held_deadline];
    const std::int64_t starts =
        held & (std::int64_t{before == 0} | std::int64_t{deadline >= deadlines[0]});
    extend(0, starts);
    deadlines[0] ^= (deadlines[0] ^ deadline) & -starts;
    state[FunnelLayout::kProgress] = (before + (grown >> before & 1)) << kMaxFunnelSteps;
  }

  Type type_;
  FunnelLayout layout_;
  BudgetedArray<std::int64_t> states_;
};

}  // namespace

Aggregate BindFunnel(AggregateCall call, AggregateKind kind, const ExpressionContext& context) {
  if (call.distinct || !call.order_by.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "{} takes no DISTINCT, ORDER BY or WITHIN GROUP. Its second argument orders the events.",
         call.name);
  }
  if (call.arguments.size() < 3 || call.arguments.size() > kMaxFunnelSteps + 2) {
    Fail(ErrorCode::kInvalidArgument,
         "{0} takes a window, a time and from 1 to {1} conditions, as in "
         "{0}(INTERVAL '7 days', time, kind = 'view', kind = 'buy').",
         call.name, kMaxFunnelSteps);
  }
  const ExpressionPtr time = SettleType(call.arguments[1]);
  const ExpressionPtr limit = BindTimeLimit(call.name, time, call.arguments[0], context);
  ExpressionList conditions;
  for (const ExpressionPtr& step : std::span(call.arguments).subspan(2)) {
    conditions.push_back(
        MakeCondition(step, fmt::format("step {} of {}", conditions.size() + 1, call.name)));
  }
  const ExpressionPtr count = MakeConstant(Value::BigInt(std::ssize(conditions)));
  const ExpressionPtr steps =
      FoldCall({.name = std::string(kStepsMetName), .kernel = StepsMet, .strict = false},
               std::move(conditions), kBigIntType);
  return {.name = std::move(call.name),
          .arguments = {steps, time, limit, count, time},
          .order = {SortOrder{}},
          .filter = call.filter ? MakeCondition(call.filter, "FILTER") : nullptr,
          .type = kind == AggregateKind::kFunnelTimes ? Type::ArrayOf(time->type) : kIntegerType,
          .kind = kind};
}

std::span<const ExpressionPtr> ConditionsOfSteps(const Expression& steps) {
  return steps.kind == ExpressionKind::kCall && steps.function->name == kStepsMetName
             ? steps.arguments
             : std::span<const ExpressionPtr>();
}

std::unique_ptr<Accumulator> MakeFunnel(const Aggregate& aggregate, MemoryBudget& memory) {
  if (aggregate.Is(AggregateKind::kFunnelTimes)) {
    return std::make_unique<Funnel<true>>(aggregate, memory);
  }
  return std::make_unique<Funnel<false>>(aggregate, memory);
}

std::size_t FunnelStateBytes(const Aggregate& aggregate) {
  return FunnelLayout(aggregate).words * sizeof(std::int64_t);
}

}  // namespace orrery
