#include "engine/plan/sharing/merged_plan.h"

#include <algorithm>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/logical/plan_visits.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/key_join.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

bool SameOrBothNull(const ExpressionPtr& left, const ExpressionPtr& right) {
  return left && right ? SameExpression(*left, *right) : left == right;
}

bool SameFrame(const WindowFrame& left, const WindowFrame& right) {
  return left.unit == right.unit && left.start == right.start && left.end == right.end &&
         left.exclusion == right.exclusion &&
         SameOrBothNull(left.start_offset, right.start_offset) &&
         SameOrBothNull(left.end_offset, right.end_offset);
}

void Restrict(Aggregate& aggregate, const ExpressionPtr& condition) {
  aggregate.filter = aggregate.filter ? MakeAnd({condition, aggregate.filter}) : condition;
}

bool IsWindow(const Plan& step) { return NodeOf<WindowNode>(step) != nullptr; }

/// Whether the steps above may count on the order of its rows.
bool IsSorted(const Plan& plan) {
  return NodeOf<SortNode>(plan) != nullptr ||
         (NodeOf<AggregateNode>(plan) == nullptr && NodeOf<JoinNode>(plan) == nullptr &&
          std::ranges::any_of(plan.inputs, [](const PlanPtr& input) { return IsSorted(*input); }));
}

/// Takes the windows off the top of `plan`, and lists them from the bottom.
template <typename Step>
auto PeelWindows(Step*& plan) {
  std::vector<decltype(NodeOf<WindowNode>(*plan))> windows;
  for (; IsWindow(*plan); plan = plan->inputs[0].get()) {
    windows.insert(windows.begin(), NodeOf<WindowNode>(*plan));
  }
  return windows;
}

}  // namespace

/// Compares a host with a guest from the bottom, and changes the host only in `Commit`.
class MergedPlan::Matcher {
 public:
  explicit Matcher(MergedPlan& merged) : merged_(merged) {}

  bool MatchTop(const Plan& guest) {
    const auto* aggregate = NodeOf<AggregateNode>(guest);
    if (aggregate != nullptr && aggregate->groups.empty() && aggregate->grouping_sets.empty() &&
        !AnyStep(guest, IsFence) && !AnyStep(*merged_.plan_, IsWindow)) {
      NoteDimensionFilters(*guest.inputs[0]);
    }
    return Match(*merged_.plan_, guest) &&
           (differing_ == nullptr || merged_.is_selective_(*guest.inputs[0]));
  }

  Layout Commit(const Plan& guest) {
    if (differing_ != nullptr) {
      if (std::exchange(merged_.widened_, differing_) == nullptr) {
        for (NamedAggregate& named : NodeOf<AggregateNode>(*merged_.plan_)->aggregates) {
          Restrict(named.aggregate, differing_->condition);
        }
      }
      differing_->condition = MakeOr({differing_->condition, guest_filter_});
    }
    for (const auto& addition : additions_) {
      addition();
    }
    return InHost(OutputsOf(guest));
  }

 private:
  /// Those whose rows all reach the aggregate only if they pass.
  void NoteDimensionFilters(const Plan& plan) {
    const auto* filter = NodeOf<FilterNode>(plan);
    const auto* join = NodeOf<JoinNode>(plan);
    if (const ScanNode* scan = ScanUnderFilter(plan)) {
      if (filter != nullptr && scan->table->definition().is_resident() &&
          !MayFail(*filter->condition)) {
        may_differ_.push_back(filter);
      }
    } else if (join != nullptr && join->kind == JoinKind::kInner) {
      NoteDimensionFilters(*plan.inputs[0]);
      NoteDimensionFilters(*plan.inputs[1]);
    }
  }

  ColumnId InHost(ColumnId id) const {
    const auto found = renamed_.find(id);
    return found == renamed_.end() ? id : found->second;
  }
  Layout InHost(Layout ids) const {
    std::ranges::transform(ids, ids.begin(), [&](ColumnId id) { return InHost(id); });
    return ids;
  }
  ExpressionPtr InHost(const ExpressionPtr& expression) const {
    return Rewrite(expression, [&](const ExpressionPtr& part) {
      return part->kind == ExpressionKind::kColumn ? MakeColumn(InHost(part->column), part->type)
                                                   : nullptr;
    });
  }
  Aggregate InHost(Aggregate aggregate) const {
    VisitAggregate(aggregate, [&](ExpressionPtr& part) { part = InHost(part); });
    return aggregate;
  }

  bool SameKeys(const std::vector<SortKey>& host, const std::vector<SortKey>& guest) const {
    return std::ranges::equal(host, guest, [&](const SortKey& own, const SortKey& other) {
      return own.id == InHost(other.id) && own.order.descending == other.order.descending &&
             own.order.nulls_first == other.order.nulls_first;
    });
  }

  /// Finds the guest's column in the host's list, or adds it there under the guest's id.
  template <typename Named, typename Predicate>
  void FindOrAdd(std::vector<Named>& list, Named column, const Predicate& is_same) {
    const auto found = std::ranges::find_if(list, is_same);
    renamed_[column.id] = found != list.end() ? found->id : column.id;
    if (found == list.end()) {
      additions_.emplace_back([&list, column = std::move(column)] { list.push_back(column); });
    }
  }

  bool Match(Plan& host, const Plan& guest) {
    if (IsWindow(host)) {
      return MatchWindows(&host, &guest);
    }
    return host.node.index() == guest.node.index() &&
           std::ranges::equal(
               host.inputs, guest.inputs,
               [&](const PlanPtr& own, const PlanPtr& other) { return Match(*own, *other); }) &&
           std::visit(
               [&]<typename Node>(Node& own) { return MatchNode(own, *NodeOf<Node>(guest)); },
               host.node);
  }

  /// Windows only add columns and reorder rows, so the host may have more of them.
  bool MatchWindows(Plan* host, const Plan* guest) {
    const auto own = PeelWindows(host);
    const auto others = PeelWindows(guest);
    if (own.size() != others.size() && IsSorted(*guest)) {
      return false;
    }
    if (!Match(*host, *guest)) {
      return false;
    }
    auto next = own.begin();
    for (const WindowNode* other : others) {
      next = std::find_if(next, own.end(),
                          [&](WindowNode* window) { return MatchNode(*window, *other); });
      if (next == own.end()) {
        return false;
      }
      ++next;
    }
    return true;
  }

  template <typename Node>
  bool MatchNode(Node&, const Node&) {
    return false;
  }

  bool MatchNode(ScanNode& host, const ScanNode& guest) {
    if (host.table != guest.table || host.versions != guest.versions ||
        host.current_time != guest.current_time) {
      return false;
    }
    for (auto read = guest.columns.begin(); read != guest.columns.end(); ++read) {
      // One column may be read under several ids, and these pair off in order.
      auto earlier =
          std::ranges::count(guest.columns.begin(), read, read->column, &ScanColumn::column);
      FindOrAdd(host.columns, *read, [&](const ScanColumn& own) {
        return own.column == read->column && earlier-- == 0;
      });
    }
    return true;
  }

  bool MatchNode(FilterNode& host, const FilterNode& guest) {
    const ExpressionPtr condition = InHost(guest.condition);
    if (host.is_fence != guest.is_fence) {
      return false;
    }
    if (&host != merged_.widened_ && SameExpression(*host.condition, *condition)) {
      return true;
    }
    guest_filter_ = condition;
    return std::exchange(differing_, &host) == nullptr &&
           (merged_.widened_ == nullptr || merged_.widened_ == &host) &&
           std::ranges::count(may_differ_, &guest) > 0 && !MayFail(*host.condition);
  }

  bool MatchNode(ProjectNode& host, const ProjectNode& guest) {
    std::vector<NamedExpression> columns = guest.columns;
    for (NamedExpression& column : columns) {
      column.expression = InHost(column.expression);
    }
    for (const NamedExpression& column : columns) {
      FindOrAdd(host.columns, column, [&](const NamedExpression& own) {
        return SameExpression(*own.expression, *column.expression);
      });
    }
    return true;
  }

  bool MatchNode(JoinNode& host, const JoinNode& guest) {
    if (guest.kind == JoinKind::kMark) {
      renamed_[guest.mark] = host.mark;
    }
    return host.kind == guest.kind && SameOrBothNull(host.condition, InHost(guest.condition)) &&
           SameOrBothNull(host.membership, InHost(guest.membership));
  }

  bool MatchNode(AggregateNode& host, const AggregateNode& guest) {
    const auto is_same_group = [&](const NamedExpression& own, const NamedExpression& other) {
      return SameExpression(*own.expression, *InHost(other.expression));
    };
    if (host.grouping_sets != guest.grouping_sets ||
        !std::ranges::equal(host.groups, guest.groups, is_same_group)) {
      return false;
    }
    const bool is_restricted =
        differing_ != nullptr && &host == NodeOf<AggregateNode>(*merged_.plan_);
    for (const auto& [id, written] : guest.aggregates) {
      Aggregate aggregate = InHost(written);
      if (is_restricted) {
        Restrict(aggregate, guest_filter_);
      }
      // Until `Commit`, the host's aggregates may lack the filters that they will have.
      FindOrAdd(host.aggregates, {id, aggregate}, [&](const NamedAggregate& own) {
        return (!is_restricted || merged_.widened_ != nullptr) &&
               SameAggregate(own.aggregate, aggregate);
      });
    }
    for (std::size_t index = 0; index < guest.groups.size(); ++index) {
      renamed_[guest.groups[index].id] = host.groups[index].id;
    }
    if (!guest.grouping_sets.empty()) {
      renamed_[guest.set_number] = host.set_number;
    }
    return true;
  }

  bool MatchNode(WindowNode& host, const WindowNode& guest) {
    if (host.partition != InHost(guest.partition) || !SameKeys(host.order, guest.order)) {
      return false;
    }
    for (WindowCall call : guest.calls) {
      call.function = InHost(call.function);
      call.frame.start_offset = InHost(call.frame.start_offset);
      call.frame.end_offset = InHost(call.frame.end_offset);
      FindOrAdd(host.calls, call, [&](const WindowCall& own) {
        return SameAggregate(own.function, call.function) && SameFrame(own.frame, call.frame);
      });
    }
    return true;
  }

  bool MatchNode(SortNode& host, const SortNode& guest) { return SameKeys(host.keys, guest.keys); }

  static bool MatchNode(LimitNode& host, const LimitNode& guest) {
    return host.count == guest.count && host.offset == guest.offset;
  }

  bool MatchNode(SetNode& host, const SetNode& guest) {
    if (host.kind != guest.kind || host.all != guest.all || host.recursion || guest.recursion ||
        host.ids.size() != guest.ids.size()) {
      return false;
    }
    for (std::size_t index = 0; index < guest.ids.size(); ++index) {
      renamed_[guest.ids[index]] = host.ids[index];
    }
    return std::ranges::equal(
        host.input_ids, guest.input_ids,
        [&](const Layout& own, const Layout& other) { return own == InHost(other); });
  }

  MergedPlan& merged_;
  std::unordered_map<ColumnId, ColumnId> renamed_;
  std::vector<std::function<void()>> additions_;
  /// Of the guest's filters.
  std::vector<const FilterNode*> may_differ_;
  /// The host's filter that differs, and what the guest has in its place.
  FilterNode* differing_ = nullptr;
  ExpressionPtr guest_filter_;
};

std::optional<Layout> MergedPlan::Add(const Plan& other) {
  Matcher matcher(*this);
  return matcher.MatchTop(other) ? std::optional(matcher.Commit(other)) : std::nullopt;
}

}  // namespace orrery::planning
