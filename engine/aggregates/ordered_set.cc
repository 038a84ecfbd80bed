#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "engine/aggregates/accumulators.h"
#include "engine/aggregates/row_collector.h"
#include "engine/aggregates/state_accumulator.h"
#include "engine/aggregates/word_selector.h"
#include "proto/types/array.h"
#include "proto/types/interval.h"
#include "proto/types/ordering.h"
#include "proto/types/synonyms.h"
#include "runtime/sort_words.h"

namespace orrery {
namespace {

double Interpolate(double low, double high, double share) { return low + (high - low) * share; }

Int128 Interpolate(Int128 low_packed, Int128 high_packed, double share) {
  const Interval low = Interval::Unpack(low_packed);
  const Interval high = Interval::Unpack(high_packed);
  const auto part = [share](Int128 from, Int128 to) {
    return static_cast<double>(to - from) * share;
  };
  const Interval step = IntervalFromFractions(
      part(low.months, high.months), part(low.days, high.days), part(low.micros, high.micros));
  return Interval::Checked(Int128{low.months} + step.months, Int128{low.days} + step.days,
                           Int128{low.micros} + step.micros)
      .Pack();
}

template <typename T>
int CompareOfType(Type type, const T& left, const T& right) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    if (type.has_synonyms()) {
      return CompareWithoutIdleRuns(left, right);
    }
  }
  return Compare(left, right);
}

// In these, `at` gives the one of `count` values that has a place in their order.

template <typename T, typename ValueAt>
T ModeOf(Type type, std::uint64_t count, const ValueAt& at) {
  std::uint64_t best = 0;
  std::uint64_t best_length = 0;
  for (std::uint64_t first = 0, end = 1; first < count; ++end) {
    if (end == count || CompareOfType<T>(type, at(end - 1), at(end)) != 0) {
      best = end - first > best_length ? first : best;
      best_length = std::max(best_length, end - first);
      first = end;
    }
  }
  return at(best);
}

template <typename T, typename ValueAt>
T PercentileOf(AggregateKind kind, double fraction, std::uint64_t count, const ValueAt& at) {
  if constexpr (std::is_same_v<T, double> || std::is_same_v<T, Int128>) {
    if (kind == AggregateKind::kContinuousPercentile) {
      const double position = fraction * static_cast<double>(count - 1);
      const auto place = static_cast<std::uint64_t>(position);
      const double share = position - std::floor(position);
      const T low = at(place);
      return share == 0 ? low : Interpolate(low, at(place + 1), share);
    }
  }
  return at(static_cast<std::uint64_t>(
      std::max(std::ceil(fraction * static_cast<double>(count)) - 1, 0.0)));
}

/// Collects the result of each group.
class Picks {
 public:
  explicit Picks(const Aggregate& aggregate) : kind_(aggregate.kind), results_(aggregate.type) {
    if (kind_ != AggregateKind::kMode) {
      const Value& argument = aggregate.arguments[0]->constant;
      fractions_ = FractionsOf(argument);
      is_null_ = argument.is_null();
      gives_arrays_ = argument.type().is_array();
    }
  }

  /// Whether a full sort is cheaper than finding each value that is needed.
  [[nodiscard]] bool needs_many() const {
    constexpr std::size_t kFewFractions = 16;
    return kind_ == AggregateKind::kMode || fractions_.size() > kFewFractions;
  }

  template <typename T, typename ValueAt>
  void Add(std::uint64_t count, const ValueAt& at) {
    if (count == 0 || is_null_) {
      results_.AppendNull();
    } else if (kind_ == AggregateKind::kMode) {
      results_.Append(ModeOf<T>(results_.type(), count, at));
    } else if (!gives_arrays_) {
      AddPercentiles<T>(count, at, results_);
    } else {
      Column elements(results_.type().element());
      AddPercentiles<T>(count, at, elements);
      std::string array;
      for (std::size_t index = 0; index < elements.size(); ++index) {
        AppendElement(elements, index, array);
      }
      results_.Append(std::string_view(array));
    }
  }

  [[nodiscard]] Column Release() { return std::move(results_); }

 private:
  template <typename T, typename ValueAt>
  void AddPercentiles(std::uint64_t count, const ValueAt& at, Column& picked) const {
    for (std::size_t index = 0; index < fractions_.size(); ++index) {
      fractions_.IsNull(index)
          ? picked.AppendNull()
          : picked.Append(PercentileOf<T>(kind_, fractions_.values<double>()[index], count, at));
    }
  }

  AggregateKind kind_;
  Column fractions_;
  bool is_null_ = false;
  bool gives_arrays_ = false;
  Column results_;
};

/// The arguments are the fraction, a constant that mode lacks, and the value.
class OrderedSet final : public RowCollector {
 public:
  using RowCollector::RowCollector;

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    Picks picks(aggregate());
    BudgetedArray<std::uint32_t> rows(memory(), kAggregatePurpose);
    for (const std::uint32_t group : groups) {
      const std::size_t count = RowCount(group);
      rows.GrowTo(count);
      ListRows(group, rows.span().first(count));
      MemoryReservation copies(memory(), kAggregatePurpose);
      copies.Resize(count * TakenRowBytes());
      Column values = std::move(Take(rows.span().first(count)).back());
      VisitPhysical(values.type(), [&]<typename T>() { Pick(values.mutable_values<T>(), picks); });
    }
    return picks.Release();
  }

 private:
  template <typename T>
  void Pick(std::span<T> values, Picks& picks) const {
    const int direction = aggregate().order[0].descending ? -1 : 1;
    const auto precedes = [direction, type = aggregate().arguments.back()->type](const T& a,
                                                                                 const T& b) {
      return CompareOfType(type, a, b) * direction < 0;
    };
    if (picks.needs_many()) {
      std::ranges::sort(values, precedes);
      picks.Add<T>(values.size(), [&](std::uint64_t place) { return values[place]; });
      return;
    }
    // The places, ascending, whose values are final and so divide the others.
    absl::InlinedVector<std::uint64_t, 4> settled;
    picks.Add<T>(values.size(), [&](std::uint64_t place) {
      const auto above = std::ranges::lower_bound(settled, place);
      if (above == settled.end() || *above != place) {
        std::nth_element(values.data() + (above == settled.begin() ? 0 : *(above - 1) + 1),
                         values.data() + place,
                         values.data() + (above == settled.end() ? values.size() : *above),
                         precedes);
        settled.insert(above, place);
      }
      return values[place];
    });
  }
};

/// The same for values of one word, which are kept as words that sort in the aggregate's order.
template <typename T>
class OrderedWords final : public CollectingAccumulator {
 public:
  OrderedWords(const Aggregate& aggregate, MemoryBudget& memory)
      : aggregate_(aggregate),
        memory_(memory),
        flip_(aggregate.order[0].descending ? ~std::uint64_t{0} : 0),
        lists_(memory) {}

  void GrowTo(std::size_t group_count) override { lists_.GrowTo(group_count); }

  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) override {
    std::span<const T> values = arguments.back().values<T>();
    const auto word_of = [flip = flip_](T value) { return WordOf(value) ^ flip; };
    if (arguments.back().may_have_nulls() || !IsOneGroup(groups)) {
      ForEachCompleteRow(groups.size(), arguments.last(1),
                         [&](std::size_t row) { lists_.Add(groups[row], word_of(values[row])); });
      return;
    }
    while (!values.empty()) {
      const std::span<std::uint64_t> room = lists_.Extend(groups.front(), values.size());
      std::ranges::transform(values.first(room.size()), room.begin(), word_of);
      values = values.subspan(room.size());
    }
  }

  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) override {
    lists_.Join(static_cast<const OrderedWords&>(other).lists_, from, to);
  }

  void Hand(Accumulator& target, std::span<const std::uint32_t> from,
            std::span<const std::uint32_t> to) const override {
    constexpr std::size_t kStepRows = 4096;
    RowList groups;
    Column values(aggregate_.arguments.back()->type);
    const auto flush = [&] {
      std::vector<Column> arguments;
      if (aggregate_.kind != AggregateKind::kMode) {
        arguments.push_back(Column::Repeat(aggregate_.arguments[0]->constant, groups.size()));
      }
      arguments.push_back(std::exchange(values, Column(values.type())));
      target.Update(std::exchange(groups, {}), arguments);
    };
    std::vector<WordLists::Words> stretches;
    for (std::size_t i = 0; i < from.size(); ++i) {
      lists_.ListStretches(from[i], stretches);
      for (const WordLists::Words words : stretches) {
        groups.insert(groups.end(), words.size(), to[i]);
        for (const std::uint64_t word : words) {
          values.Append(ValueOf(word ^ flip_));
        }
        if (groups.size() >= kStepRows) {
          flush();
        }
      }
    }
    flush();
  }

  [[nodiscard]] Column Finish(std::span<const std::uint32_t> groups) const override {
    Picks picks(aggregate_);
    WordSelector selector(memory_);
    for (const std::uint32_t group : groups) {
      selector.Reset(lists_, group);
      if (picks.needs_many()) {
        selector.SortAll();
      }
      picks.Add<T>(selector.size(),
                   [&](std::uint64_t place) { return ValueOf(selector.At(place) ^ flip_); });
    }
    return picks.Release();
  }

 private:
  // Unlike `SortWord`, these keep the sign of a zero.
  static std::uint64_t WordOf(T value) {
    if constexpr (std::is_same_v<T, double>) {
      value = std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value;
    }
    return ReverseNegatives(std::bit_cast<std::int64_t>(value)) ^ kSortSignBit;
  }
  static T ValueOf(std::uint64_t word) {
    return std::bit_cast<T>(ReverseNegatives(static_cast<std::int64_t>(word ^ kSortSignBit)));
  }
  static std::int64_t ReverseNegatives(std::int64_t bits) {
    return std::is_same_v<T, double>
               ? bits ^ (bits >> 63 & std::numeric_limits<std::int64_t>::max())
               : bits;
  }

  Aggregate aggregate_;
  MemoryBudget& memory_;
  std::uint64_t flip_;
  WordLists lists_;
};

}  // namespace

AccumulatorPtr MakeOrderedSet(const Aggregate& aggregate, MemoryBudget& memory) {
  const Physical physical = aggregate.arguments.back()->type.physical();
  if (!aggregate.distinct && physical == Physical::kDouble) {
    return std::make_unique<OrderedWords<double>>(aggregate, memory);
  }
  if (!aggregate.distinct && physical == Physical::kInt64) {
    return std::make_unique<OrderedWords<std::int64_t>>(aggregate, memory);
  }
  return std::make_unique<OrderedSet>(aggregate, memory);
}

Column PickFromSorted(const Aggregate& aggregate, const Column& values,
                      std::span<const std::uint64_t> counts) {
  Picks picks(aggregate);
  VisitPhysical(values.type(), [&]<typename T>() {
    const T* first = values.values<T>().data();
    for (const std::uint64_t count : counts) {
      picks.Add<T>(count, [&](std::uint64_t place) { return first[place]; });
      first += count;
    }
  });
  return picks.Release();
}

Column FractionsOf(const Value& argument) {
  const Column one = Column::Repeat(argument, 1);
  return argument.type().is_array() ? Flatten(one).elements : one;
}

}  // namespace orrery
