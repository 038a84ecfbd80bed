#include "engine/plan/sharing/shared_plans.h"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "engine/plan/sharing/merged_plan.h"
#include "engine/plan/sharing/narrowed_share.h"
#include "runtime/key_packing.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

// Plans that look alike are compared pair by pair. This bounds the steps that are compared.
constexpr std::ptrdiff_t kMaxComparedSteps = 50'000;
// Joins are shared only if they give much less than they read, as holding rows is dear too.
constexpr double kMinRowsReadPerRowHeld = 16;
// The most of its table's rows that an aggregate may want, if it is to share a scan with others.
constexpr double kMaxMergedSelectivity = 0.05;

/// Whether it holds all its rows before it gives the first, so that to keep them costs little more.
bool HoldsItsRows(const Plan& plan) {
  if (NodeOf<FilterNode>(plan) != nullptr) {
    return HoldsItsRows(*plan.inputs[0]);
  }
  const auto* set = NodeOf<SetNode>(plan);
  return set != nullptr
             ? set->kind != SetKind::kUnion || !set->all
             : NodeOf<AggregateNode>(plan) != nullptr || NodeOf<WindowNode>(plan) != nullptr ||
                   NodeOf<LimitNode>(plan) != nullptr;
}

/// Whether a star scan could not give its rows in one pass.
bool HasSubquery(const Plan& plan) { return AnyStep(plan, HoldsItsRows); }

}  // namespace

class SharedPlans::Finder {
 public:
  Finder(SharedPlans& shared, Estimator& estimator) : shared_(shared), estimator_(estimator) {}

  /// From the largest down, since what lies within a shared plan is computed once already.
  void Run(Plan& plan) {
    Collect(plan, /*is_built_alone=*/false);
    while (!candidates_.empty() && steps_left_ > 0) {
      auto alike = candidates_.extract(std::prev(candidates_.end()));
      std::vector<Candidate>& list = alike.mapped();
      std::ranges::sort(list, std::ranges::greater(), &Candidate::all_steps);
      for (std::size_t first = 0; first + 1 < list.size() && steps_left_ > 0; ++first) {
        Share(std::span(list).subspan(first));
      }
    }
  }

 private:
  /// Plans that can be merged have the same. Windows do not count, as one may have more of them.
  struct Outline {
    std::size_t steps = 1;
    std::uint64_t hash = 0;

    auto operator<=>(const Outline&) const = default;
  };
  struct Candidate {
    Plan* plan = nullptr;
    std::size_t all_steps = 1;
  };
  struct Summary {
    Outline outline;
    std::size_t all_steps = 1;
    bool gives_same_rows = true;
  };

  /// `is_built_alone` says that the step will be an operator, and not part of a star or a join.
  Summary Collect(Plan& plan, bool is_built_alone) {
    const auto* set = NodeOf<SetNode>(plan);
    if ((set != nullptr && set->recursion) || NodeOf<LastRoundNode>(plan) != nullptr) {
      return {.gives_same_rows = false};
    }
    const auto* scan = NodeOf<ScanNode>(plan);
    Summary summary{{1, MixHash(plan.node.index(),
                                scan != nullptr ? std::hash<const Table*>()(scan->table) : 0)}};
    summary.gives_same_rows = !IsVolatileStep(plan);
    for (std::size_t index = 0; index < plan.inputs.size(); ++index) {
      const Summary input = Collect(*plan.inputs[index], IsBuiltAlone(plan, index));
      summary.all_steps += input.all_steps;
      summary.gives_same_rows &= input.gives_same_rows;
      summary.outline = NodeOf<WindowNode>(plan) != nullptr
                            ? input.outline
                            : Outline{summary.outline.steps + input.outline.steps,
                                      MixHash(summary.outline.hash, input.outline.hash)};
    }
    if (is_built_alone && summary.gives_same_rows && !plan.inputs.empty()) {
      candidates_[summary.outline].push_back({&plan, summary.all_steps});
    }
    return summary;
  }

  static bool IsBuiltAlone(const Plan& parent, std::size_t index) {
    const Plan& input = *parent.inputs[index];
    if (NodeOf<JoinNode>(input) == nullptr) {
      return HoldsItsRows(input);
    }
    const auto* join = NodeOf<JoinNode>(parent);
    if (join != nullptr) {
      return index == 1 && join->kind == JoinKind::kSemi;
    }
    return NodeOf<FilterNode>(parent) == nullptr && NodeOf<AggregateNode>(parent) == nullptr &&
           HasSubquery(input);
  }

  bool IsWorthHolding(const Plan& plan) {
    return HoldsItsRows(plan) ||
           estimator_.Rows(plan) * kMinRowsReadPerRowHeld < RowsOfTables(plan);
  }

  /// Shares the first candidate with those of the others that it can serve.
  void Share(std::span<const Candidate> list) {
    const Plan& first = *list.front().plan;
    if (taken_.contains(&first)) {
      return;
    }
    std::optional<MergedPlan> merged;
    const std::size_t number = shared_.sources_.size();
    Source source;
    const auto add_use = [&](const Plan& use, Layout in_source) {
      source.read.Add(in_source);
      shared_.uses_[&use] = {number, OutputsOf(use), std::move(in_source)};
      Take(use);
    };
    bool is_shared = false;
    for (const auto& [other, steps] : list.subspan(1)) {
      if (taken_.contains(other) || steps_left_ <= 0 ||
          AnyStep(first, [&](const Plan& step) { return &step == other; })) {
        continue;
      }
      if (!merged) {
        if (!IsWorthHolding(first)) {
          return;
        }
        merged.emplace(first, [this](const Plan& rows) {
          return estimator_.Rows(rows) < RowsOfTables(rows) * kMaxMergedSelectivity;
        });
      }
      steps_left_ -= static_cast<std::ptrdiff_t>(steps);
      if (std::optional<Layout> in_source = merged->Add(*other)) {
        add_use(*other, *std::move(in_source));
        is_shared = true;
      }
    }
    if (is_shared) {
      add_use(first, OutputsOf(first));
      source.plan = merged->Release();
      Collect(*source.plan, /*is_built_alone=*/false);
      shared_.sources_.push_back(std::move(source));
    }
  }

  /// No test narrows a total, so one within a use stays worth sharing even if that use runs alone.
  void Take(const Plan& plan) {
    taken_.insert(&plan);
    for (const PlanPtr& input : plan.inputs) {
      const auto* aggregate = NodeOf<AggregateNode>(*input);
      if (aggregate == nullptr || !aggregate->groups.empty()) {
        Take(*input);
      }
    }
  }

  SharedPlans& shared_;
  Estimator& estimator_;
  std::map<Outline, std::vector<Candidate>> candidates_;
  /// The uses, and the steps under them but for totals.
  std::unordered_set<const Plan*> taken_;
  std::ptrdiff_t steps_left_ = kMaxComparedSteps;
};

SharedPlans::SharedPlans(Plan& plan, Estimator& estimator, const BuildContext& context)
    : context_(context) {
  Finder(*this, estimator).Run(plan);
}

// A step that was dropped without being built may have left its address to another.
bool SharedPlans::Has(const Plan& plan) const {
  const auto found = uses_.find(&plan);
  return found != uses_.end() && found->second.outputs == OutputsOf(plan);
}

OperatorPtr SharedPlans::Build(PlanPtr plan, const ColumnSet& needed, const Builder& build) {
  const Use use = std::move(uses_.extract(plan.get()).mapped());
  Source& source = sources_[use.source];
  if (!source.rows) {
    const Layout layout = source.read.Among(OutputsOf(*source.plan));
    source.rows =
        MakeSharedRows(build(std::move(source.plan), layout), use.source + 1, context_.task);
  }
  Layout in_source;
  for (std::size_t index = 0; index < use.outputs.size(); ++index) {
    if (needed.Has(use.outputs[index])) {
      in_source.push_back(use.in_source[index]);
    }
  }
  NarrowedShare share = NarrowedShareOf(*plan);
  OperatorPtr own = build(std::move(plan), needed.Among(use.outputs));
  return context_.Step(MakeSharedUse(source.rows, in_source, std::move(own), std::move(share)));
}

}  // namespace orrery::planning
