#include "engine/operators/grouping_sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

#include "engine/execution/batch_flow.h"
#include "engine/execution/held_morsels.h"
#include "engine/expression/builders.h"
#include "engine/operators/hash_aggregate.h"

namespace orrery {
namespace {

constexpr std::string_view kHeldGroupsPurpose = "GROUP BY";

class FinerGroups final : public Operator {
 public:
  FinerGroups(const HeldMorsels& rows, const Layout& layout) : rows_(rows), layout_(layout) {}

  const Layout& layout() const override { return layout_; }
  std::size_t Open() override { return rows_.size(); }
  void Produce(std::size_t morsel, std::size_t, const BatchSink& sink) override {
    rows_.Give(morsel, sink);
  }
  ExplainNode Explain(const ColumnNamer&) const override { return {"Finer groups"}; }

 private:
  const HeldMorsels& rows_;
  const Layout& layout_;
};

class GroupingSets final : public Operator {
 public:
  GroupingSets(AggregateNode node, SetSources sources, const TaskContext& context)
      : node_(std::move(node)),
        sources_(std::move(sources)),
        context_(context),
        finest_first_(RowRange(0, node_.grouping_sets.size())),
        results_(node_.grouping_sets.size()) {
    for (const NamedExpression& group : node_.groups) {
      layout_.push_back(group.id);
    }
    for (const NamedAggregate& named : node_.aggregates) {
      layout_.push_back(named.id);
    }
    layout_.push_back(node_.set_number);
    for (std::vector<std::size_t>& set : node_.grouping_sets) {
      std::ranges::sort(set);
      set.erase(std::unique(set.begin(), set.end()), set.end());
    }
    std::ranges::sort(finest_first_, {}, [&](std::size_t set) {
      return std::pair(-std::ssize(node_.grouping_sets[set]), set);
    });
    for (std::size_t turn = 0; turn < finest_first_.size(); ++turn) {
      const std::size_t set = finest_first_[turn];
      if (std::ranges::none_of(std::span(finest_first_).first(turn),
                               [&](std::size_t finer) { return CanMerge(finer, set); })) {
        results_[set].of_input = AggregateInput(set);
      }
    }
  }

  const Layout& layout() const override { return layout_; }

  std::size_t Open() override {
    for (std::size_t turn = 0; turn < finest_first_.size(); ++turn) {
      const std::size_t set = finest_first_[turn];
      if (const Result* finer = SmallestFiner(set)) {
        Merge(*finer, set);
      } else {
        ReadInput(set, std::span(finest_first_).subspan(turn + 1));
      }
    }
    for (const Result& result : results_) {
      first_morsels_.push_back(first_morsels_.back() + result.morsel_count);
    }
    return first_morsels_.back();
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    const auto first = std::ranges::upper_bound(first_morsels_, morsel) - 1;
    const std::size_t set = first - first_morsels_.begin();
    const Result& result = results_[set];
    const BatchSink complete = [&](Batch groups) { sink(Completed(std::move(groups), set)); };
    morsel -= *first;
    if (result.held && morsel < result.held->size()) {
      result.held->Give(morsel, complete);
    } else {
      result.of_input->Produce(morsel, worker, complete);
    }
  }

  ExplainNode Explain(const ColumnNamer& name) const override {
    ExplainNode node{fmt::format("Grouping sets: {}", results_.size())};
    for (const Result& result : results_) {
      if (result.of_input) {
        node.children.push_back(result.of_input->Explain(name));
      }
    }
    if (const std::size_t merged = results_.size() - node.children.size(); merged > 0) {
      node.text += fmt::format(", {} from finer groups", merged);
    }
    return node;
  }

 private:
  /// The groups of one set, with only its own keys.
  struct Result {
    OperatorPtr of_input;
    Layout layout;
    std::size_t morsel_count = 0;
    std::optional<HeldMorsels> held;
  };

  bool CanMerge(std::size_t finer, std::size_t coarser) const {
    return sources_.merges && ContainsSet(node_.grouping_sets[finer], node_.grouping_sets[coarser]);
  }

  OperatorPtr AggregateInput(std::size_t set) const {
    AggregateNode plain{.aggregates = node_.aggregates};
    for (const std::size_t group : node_.grouping_sets[set]) {
      plain.groups.push_back(node_.groups[group]);
    }
    return sources_.aggregate_input(std::move(plain));
  }

  const Result* SmallestFiner(std::size_t set) const {
    const Result* best = nullptr;
    for (std::size_t finer = 0; finer < results_.size(); ++finer) {
      const Result& result = results_[finer];
      if (result.held && result.held->size() == result.morsel_count && CanMerge(finer, set) &&
          (best == nullptr || result.held->row_count() < best->held->row_count())) {
        best = &result;
      }
    }
    return best;
  }

  void Merge(const Result& finer, std::size_t set) {
    AggregateNode merge{.aggregates = sources_.merges.value_or(std::vector<NamedAggregate>())};
    for (const std::size_t group : node_.grouping_sets[set]) {
      const auto& [id, expression] = node_.groups[group];
      merge.groups.push_back({id, MakeColumn(id, expression->type)});
    }
    const OperatorPtr rows = MakeHashAggregate(
        std::make_unique<FinerGroups>(*finer.held, finer.layout), std::move(merge), context_);
    Result& result = results_[set];
    result.layout = rows->layout();
    result.morsel_count = rows->Open();
    result.held.emplace(context_, kHeldGroupsPurpose)
        .Extend(result.morsel_count, std::bind_front(&Operator::Produce, rows.get()));
  }

  /// Holds the groups for the `later` sets, until they turn out to be too many.
  void ReadInput(std::size_t set, std::span<const std::uint32_t> later) {
    Result& result = results_[set];
    if (!result.of_input) {
      result.of_input = AggregateInput(set);
    }
    result.layout = result.of_input->layout();
    result.morsel_count = result.of_input->Open();
    if (std::ranges::none_of(later, [&](std::size_t coarser) { return CanMerge(set, coarser); })) {
      return;
    }
    HeldMorsels& held = result.held.emplace(context_, kHeldGroupsPurpose);
    while (held.size() < result.morsel_count &&
           held.row_count() * result.morsel_count / std::max<std::size_t>(held.size(), 1) <=
               sources_.max_merged_groups) {
      held.Extend(std::min(result.morsel_count, held.size() * 4 + context_.worker_count()),
                  std::bind_front(&Operator::Produce, result.of_input.get()));
    }
  }

  Batch Completed(Batch groups, std::size_t set) const {
    Batch all{groups.row_count};
    auto next = groups.columns.begin();
    for (std::size_t group = 0; group < node_.groups.size(); ++group) {
      all.columns.push_back(
          std::ranges::binary_search(node_.grouping_sets[set], group)
              ? std::move(*next++)
              : Column::Repeat(Value::Null(node_.groups[group].expression->type), all.row_count));
    }
    std::move(next, groups.columns.end(), std::back_inserter(all.columns));
    all.columns.push_back(
        Column::Repeat(Value::BigInt(static_cast<std::int64_t>(set)), all.row_count));
    return all;
  }

  AggregateNode node_;
  SetSources sources_;
  TaskContext context_;
  Layout layout_;
  RowList finest_first_;
  std::vector<Result> results_;
  std::vector<std::size_t> first_morsels_{0};
};

}  // namespace

OperatorPtr MakeGroupingSets(AggregateNode node, SetSources sources, const TaskContext& context) {
  return std::make_unique<GroupingSets>(std::move(node), std::move(sources), context);
}

bool ContainsSet(const std::vector<std::size_t>& finer, const std::vector<std::size_t>& coarser) {
  return std::ranges::all_of(
      coarser, [&](std::size_t group) { return std::ranges::count(finer, group) > 0; });
}

}  // namespace orrery
