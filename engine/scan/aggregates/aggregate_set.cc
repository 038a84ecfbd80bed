#include "engine/scan/aggregates/aggregate_set.h"

#include "engine/scan/aggregates/distinct_counters.h"
#include "engine/scan/aggregates/plain_aggregators.h"
#include "engine/scan/aggregates/value_counter.h"

namespace orrery::scan {
namespace {

/// `sum(CASE WHEN c THEN x END)` is `sum(x) FILTER (WHERE c)`, since these aggregates skip NULLs.
Aggregate WithCaseAsFilter(Aggregate aggregate) {
  using enum AggregateKind;
  if (aggregate.arguments.size() != 1 || aggregate.filter ||
      !aggregate.Is(kCount, kSum, kAverage, kMin, kMax)) {
    return aggregate;
  }
  const ExpressionPtr argument = aggregate.arguments[0];
  const ExpressionList& parts = argument->arguments;
  if (argument->kind == ExpressionKind::kCase && parts.size() == 3 &&
      parts[2]->kind == ExpressionKind::kConstant && parts[2]->constant.is_null() &&
      parts[1]->type.physical() == argument->type.physical() &&
      parts[1]->type.scale == argument->type.scale) {
    aggregate.filter = parts[0];
    aggregate.arguments[0] = parts[1];
  }
  return aggregate;
}

}  // namespace

AggregateSet::Selection::Selection(Extent whole, ExpressionPtr filter)
    : condition(std::move(filter)),
      extent(std::move(whole)),
      chain(extent, ConditionsOf(condition)),
      rows(extent.star().context()),
      sums(extent, rows) {}

void AggregateSet::Selection::Update(Frame& frame, const FrameGroups& groups) {
  sums.Update(frame, groups);
  for (const auto& [place, aggregator] : aggregators) {
    aggregator->Update(frame, groups);
  }
}

void AggregateSet::Selection::FilterAndUpdate(const Frame& frame, const FrameGroups& groups) {
  if (!extent.Has(frame.piece())) {
    return;
  }
  const bool is_one_group = groups.ends.size() == 1;
  const Scratch<std::uint32_t> room;
  Frame kept(frame, is_one_group ? Rows() : groups.RowSlots(room));
  RowMask mask(kept.size());
  if (chain.Apply(kept, mask)) {
    const auto size = static_cast<std::uint32_t>(kept.size());
    Update(kept, is_one_group ? FrameGroups{groups.slot_count, groups.slots, Rows(&size, 1)}
                              : FrameGroups{groups.slot_count, kept.tags()});
  }
}

AggregateSet::AggregateSet(const Extent& extent, const std::vector<NamedAggregate>& aggregates,
                           const ExpressionList& groups, std::optional<std::size_t> array_size)
    : aggregate_count_(aggregates.size()) {
  selections_.push_back(std::make_unique<Selection>(extent, nullptr));
  for (std::size_t place = 0; place < aggregates.size(); ++place) {
    const Aggregate aggregate = WithCaseAsFilter(aggregates[place].aggregate);
    Selection& selection = SelectionFor(aggregate.filter);
    AggregatorPtr aggregator =
        aggregate.distinct ? TryDistinctCounter(selection.extent, aggregate, groups, array_size)
                           : TryPlainAggregator(selection.extent, aggregate);
    if (!aggregator && array_size) {
      aggregator = TryValueCounter(selection.extent, aggregate, *array_size);
    }
    if (!aggregator) {
      aggregator = selection.sums.TryAdd(aggregate);
    }
    selection.aggregators.emplace_back(
        place,
        aggregator ? std::move(aggregator) : MakeGeneralAggregator(selection.extent, aggregate));
  }
}

AggregateSet::Selection& AggregateSet::SelectionFor(const ExpressionPtr& filter) {
  if (!filter) {
    return *selections_[0];
  }
  for (const auto& selection : selections_) {
    if (selection->condition && SameExpression(*selection->condition, *filter) &&
        !IsVolatile(*filter)) {
      return *selection;
    }
  }
  return *selections_.emplace_back(std::make_unique<Selection>(selections_[0]->extent, filter));
}

void AggregateSet::Update(Frame& frame, const FrameGroups& groups) {
  selections_[0]->Update(frame, groups);
  for (const auto& selection : std::span(selections_).subspan(1)) {
    selection->FilterAndUpdate(frame, groups);
  }
}

void AggregateSet::Seal() {
  for (const auto& selection : selections_) {
    for (const auto& [place, aggregator] : selection->aggregators) {
      aggregator->Seal();
    }
  }
}

std::vector<Column> AggregateSet::Finish(const GroupPart& part, std::size_t worker) {
  std::vector<Column> columns(aggregate_count_);
  for (const auto& selection : selections_) {
    const std::vector<std::int64_t> row_counts = selection->rows.Totals(part);
    for (const auto& [place, aggregator] : selection->aggregators) {
      columns[place] = aggregator->Finish(part, row_counts, worker);
    }
  }
  return columns;
}

}  // namespace orrery::scan
