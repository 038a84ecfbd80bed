// The steps that count and aggregate.

#include <utility>

#include "engine/aggregates/funnel.h"
#include "engine/aggregates/time_limit.h"
#include "engine/operators/sequences/slot_states.h"
#include "engine/operators/window_frames.h"

namespace orrery {
namespace {

/// States that start as zero bits and give a bigint. `Rule` takes a batch's arguments and result,
/// and gives a function from a state and a row to the row's value.
template <typename State, typename Rule>
class Counters final : public SlotStates {
 public:
  Counters(Type type, Rule rule, std::size_t slot_count, MemoryBudget& memory)
      : type_(type), rule_(std::move(rule)), states_(memory, kWindowPurpose, slot_count) {}

  [[nodiscard]] Column Advance(Slots slots, std::span<const Column> arguments) override {
    constexpr std::size_t kRowsAhead = 32;
    Column result = Column::Uninitialized(type_, slots.size());
    const auto advance = rule_(arguments, result);
    std::int64_t* const values = result.mutable_values<std::int64_t>().data();
    State* const states = states_.data();
    for (std::size_t row = 0; row < slots.size(); ++row) {
      if (row + kRowsAhead < slots.size()) {
        __builtin_prefetch(states + slots[row + kRowsAhead], 1);
      }
      values[row] = advance(states[slots[row]], row);
    }
    return result;
  }

 private:
  Type type_;
  Rule rule_;
  BudgetedArray<State> states_;
};

template <typename State, typename Rule>
SequenceStep CounterStep(std::vector<ExpressionPtr> arguments, Rule rule, Type type = kBigIntType) {
  return {type, std::move(arguments),
          [=](std::size_t slot_count, MemoryBudget& memory) {
            return std::make_unique<Counters<State, Rule>>(type, rule, slot_count, memory);
          },
          sizeof(State)};
}

/// What sessions are counted with, and the usual running total.
SequenceStep IntegerSumStep(const Aggregate& aggregate) {
  struct Sum {
    std::int64_t total;
    std::int64_t count;
  };
  const auto rule = [](std::span<const Column> arguments, Column& result) {
    return [values = arguments[0].values<std::int64_t>(), skips = arguments[0].nulls(),
            nulls = result.mutable_nulls()](Sum& sum, std::size_t row) {
      const std::int64_t is_added = skips.empty() ? 1 : 1 - skips[row];
      sum = {sum.total + (values[row] & -is_added), sum.count + is_added};
      nulls[row] = sum.count == 0 ? 1 : 0;
      return sum.total;
    };
  };
  return CounterStep<Sum>(aggregate.arguments, rule, aggregate.type);
}

/// Gives each row a group, which takes on that of the partition's row before it.
class RunningAggregate final : public SlotStates {
 public:
  RunningAggregate(Aggregate aggregate, std::size_t slot_count, MemoryBudget& memory)
      : aggregate_(std::move(aggregate)),
        memory_(memory),
        earlier_(MakeAccumulator(aggregate_, memory)),
        rows_after_last_(memory, kWindowPurpose, slot_count) {
    earlier_->GrowTo(slot_count);
  }

  [[nodiscard]] Column Advance(Slots slots, std::span<const Column> arguments) override {
    RowList first_slots;
    RowList first_rows;
    RowList previous_rows;
    RowList later_rows;
    for (std::uint32_t row = 0; row < slots.size(); ++row) {
      const std::uint32_t after = std::exchange(rows_after_last_[slots[row]], row + 1);
      (after == 0 ? first_slots : previous_rows).push_back(after == 0 ? slots[row] : after - 1);
      (after == 0 ? first_rows : later_rows).push_back(row);
    }
    for (const std::uint32_t slot : first_slots) {
      rows_after_last_[slot] = 0;
    }
    const RowList rows = RowRange(0, slots.size());
    const std::unique_ptr<Accumulator> running = MakeAccumulator(aggregate_, memory_);
    running->GrowTo(rows.size());
    running->Merge(*earlier_, first_slots, first_rows);
    running->Update(rows, arguments);
    running->Merge(*running, previous_rows, later_rows);
    earlier_->Update(slots, arguments);
    return running->Finish(rows);
  }

 private:
  Aggregate aggregate_;
  MemoryBudget& memory_;
  std::unique_ptr<Accumulator> earlier_;
  /// By slot, within one batch. 0 between batches.
  BudgetedArray<std::uint32_t> rows_after_last_;
};

class TotalAggregate final : public SlotStates {
 public:
  TotalAggregate(const Aggregate& aggregate, std::size_t slot_count, MemoryBudget& memory)
      : totals_(MakeAccumulator(aggregate, memory)) {
    totals_->GrowTo(slot_count);
  }

  void Preview(Slots slots, std::span<const Column> arguments) override {
    totals_->Update(slots, arguments);
  }
  [[nodiscard]] Column Advance(Slots slots, std::span<const Column> /*arguments*/) override {
    return totals_->Finish(slots);
  }

 private:
  std::unique_ptr<Accumulator> totals_;
};

template <typename States>
SequenceStep AggregateStep(const Aggregate& aggregate) {
  return {aggregate.type,
          aggregate.arguments,
          [aggregate](std::size_t slot_count, MemoryBudget& memory) {
            return std::make_unique<States>(aggregate, slot_count, memory);
          },
          StateBytesOf(aggregate) + sizeof(std::uint32_t),
          StateTextsOf(aggregate),
          std::is_same_v<States, TotalAggregate>};
}

}  // namespace

SequenceStep RowNumberStep() {
  return CounterStep<std::int64_t>({}, [](std::span<const Column>, Column&) {
    return [](std::int64_t& count, std::size_t) { return ++count; };
  });
}

SequenceStep RankStep(const ExpressionPtr& is_peer) {
  struct Place {
    std::int64_t count;
    std::int64_t rank;
  };
  return CounterStep<Place>({is_peer}, [](std::span<const Column> arguments, Column&) {
    return [peers = arguments[0].values<std::int64_t>()](Place& place, std::size_t row) {
      ++place.count;
      return place.rank = peers[row] != 0 ? place.rank : place.count;
    };
  });
}

SequenceStep DenseRankStep(const ExpressionPtr& is_peer) {
  return CounterStep<std::int64_t>({is_peer}, [](std::span<const Column> arguments, Column&) {
    return [peers = arguments[0].values<std::int64_t>()](std::int64_t& rank, std::size_t row) {
      return rank += 1 - peers[row];
    };
  });
}

SequenceStep SessionStep(std::vector<ExpressionPtr> arguments, SortOrder order) {
  struct Session {
    /// Of the last row: its deadline if times rise, and else its time.
    std::int64_t edge;
    std::int64_t number;
  };
  const TimeLimit limit(*arguments[0], *arguments[1]);
  const auto rule = [limit, falls = order.descending](std::span<const Column> columns,
                                                      Column& result) {
    result.AddNullsOf(columns[0]);
    const Column held = limit.DeadlinesOf(columns[0], columns[1]);
    return [held, falls, deadlines = held.values<std::int64_t>(), nulls = columns[0].nulls(),
            times = columns[0].values<std::int64_t>()](Session& session, std::size_t row) {
      if (nulls.empty() || nulls[row] == 0) {
        const bool has_gap = falls ? session.edge > deadlines[row] : times[row] > session.edge;
        session = {falls ? times[row] : deadlines[row],
                   session.number + (std::int64_t{has_gap} | std::int64_t{session.number == 0})};
      }
      return session.number;
    };
  };
  return CounterStep<Session>(std::move(arguments), rule);
}

SequenceStep RunningStep(const Aggregate& aggregate) {
  if (aggregate.Is(AggregateKind::kCount) && aggregate.arguments.empty()) {
    return RowNumberStep();
  }
  return aggregate.Is(AggregateKind::kSum) && aggregate.type.id == TypeId::kBigInt
             ? IntegerSumStep(aggregate)
             : AggregateStep<RunningAggregate>(aggregate);
}

SequenceStep TotalStep(const Aggregate& aggregate) {
  return AggregateStep<TotalAggregate>(aggregate);
}

std::size_t StateBytesOf(const Aggregate& aggregate) {
  using enum AggregateKind;
  if (aggregate.is_funnel()) {
    return FunnelStateBytes(aggregate);
  }
  return aggregate.Is(kCount, kMin, kMax) && StateTextsOf(aggregate) == 0 ? 32 : 96;
}

std::size_t StateTextsOf(const Aggregate& aggregate) {
  return std::ranges::count_if(
      aggregate.arguments, [](const ExpressionPtr& value) { return value->type.holds_views(); });
}

}  // namespace orrery
