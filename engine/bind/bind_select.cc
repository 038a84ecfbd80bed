#include "engine/bind/bind_select.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/bind/bind_expression.h"
#include "engine/bind/bind_from.h"
#include "engine/bind/grouping.h"
#include "engine/bind/ordering.h"
#include "engine/bind/records.h"
#include "engine/bind/select_sets.h"
#include "engine/bind/subqueries.h"
#include "engine/bind/view_text.h"
#include "engine/bind/windows.h"
#include "engine/expression/analysis.h"
#include "engine/expression/json_comparison.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "engine/parse/sql_limits.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

/// Binds every clause to the rows of FROM, and only then stacks the steps, because any clause can
/// add an aggregate or the join of a dotted path.
class SelectBinder {
 public:
  SelectBinder(Binding& binding, const Environment& environment, const ast::Query& query)
      : binding_(binding),
        query_(query),
        select_(std::get<ast::Select>(query.body)),
        from_(BindFrom(binding, environment, select_.from)),
        grouping_(binding),
        rows_{&from_.names, {&from_.plan}, environment, nullptr, select_.items},
        groups_{&from_.names, {&from_.plan}, environment, &grouping_, select_.items},
        windows_(select_.windows) {}

  BoundQuery Bind() {
    if (select_.where) {
      ApplyWhere(binding_, rows_, *select_.where, from_.domains);
    }
    ListItems();
    grouping_.BindGroupBy(select_, [&](const ast::Expr& key) { return BindGroupKey(key); });
    const std::size_t grouped_set_count = sets_.size();
    for (Item& item : items_) {
      BindItem(item, {binding_, groups_, "SELECT", &grouping_, &windows_, &sets_});
    }
    ExpressionPtr having;
    if (select_.having) {
      having = BindCondition({binding_, groups_, "HAVING", &grouping_}, *select_.having);
    }
    std::vector<std::size_t> order;
    for (const ast::OrderItem& key : query_.order) {
      order.push_back(BindSortItem(key.value, "ORDER BY"));
    }
    std::vector<std::size_t> distinct_on;
    for (const ast::Expr& key : select_.distinct_on) {
      distinct_on.push_back(BindSortItem(key, "DISTINCT ON"));
    }
    CheckDistinctOn(distinct_on, order);

    if (having || !select_.group_by.empty() || grouping_.has_aggregates()) {
      sets_.AddSteps(binding_, from_.plan, grouped_set_count);
      AddGrouping(having);
    }
    windows_.AddSteps(binding_, from_.plan);
    // As in PostgreSQL, sets that no key reads come after a sorted DISTINCT ON.
    if (!distinct_on.empty() && !order.empty() && sets_.size() > 0 && !ReadSets(order) &&
        !ReadSets(distinct_on)) {
      AddDistinctOn(from_.plan, ComputeKeys(order, distinct_on), order, distinct_on);
      distinct_on.clear();
    }
    sets_.AddSteps(binding_, from_.plan, sets_.size());
    return Output(order, distinct_on);
  }

 private:
  struct Item {
    std::string name;
    /// Null once `value` is set.
    const ast::Expr* syntax = nullptr;
    ExpressionPtr value;
    ExpressionPtr untyped;
  };

  void ListItems() {
    for (const auto& [syntax, alias] : select_.items) {
      if (syntax.kind == ast::ExprKind::kStar) {
        for (NamedValue& column : ExpandStar(binding_, rows_, syntax)) {
          items_.push_back({std::move(column.name), nullptr, std::move(column.value)});
        }
      } else if (syntax.kind == ast::ExprKind::kColumn) {
        NamedValue column = ResolveColumn(binding_, rows_, syntax.names);
        binding_.CountTerms(1, syntax.position);
        if (ViewRespelling* respelling = alias ? nullptr : ViewRespelling::Of(binding_)) {
          respelling->NoteLabel(syntax.names.back());
        }
        items_.push_back({alias ? alias->text : column.name, nullptr, std::move(column.value)});
      } else {
        items_.push_back({alias ? alias->text : DefaultLabel(syntax), &syntax});
      }
      CheckItemCount(syntax.position);
    }
    shown_count_ = items_.size();
  }

  void CheckItemCount(std::size_t position) const {
    if (items_.size() > kMaxColumns) {
      Reject(position, "A SELECT has more than {} columns and sort keys.", kMaxColumns);
    }
  }

  static const ExpressionPtr& BindItem(Item& item, const Clause& clause) {
    if (item.syntax != nullptr) {
      item.value = BindExpression(clause, *std::exchange(item.syntax, nullptr));
      if (item.value->untyped) {
        item.untyped = item.value;
        const Expression& literal = *item.untyped;
        item.value = literal.inferred_type && *literal.inferred_type
                         ? SettleType(item.untyped)
                         : MakeConstant(literal.list.empty() ? literal.constant : literal.list[0]);
      }
    }
    return item.value;
  }

  /// The item that a position or a bare name means.
  std::optional<std::size_t> FindItem(const ast::Expr& key, const Clause& clause) {
    std::optional<std::size_t> found = ColumnByNumber(key, shown_count_, clause.name);
    if (key.kind != ast::ExprKind::kColumn || key.names.size() > 1) {
      return found;
    }
    for (std::size_t index = 0; index < shown_count_; ++index) {
      if (!SameName(items_[index].name, key.names[0].text)) {
        continue;
      }
      if (found &&
          !SameExpression(*BindItem(items_[*found], clause), *BindItem(items_[index], clause))) {
        FailAt(key.position, sqlstate::kAmbiguousColumn,
               "{} \"{}\" is ambiguous: several result columns have that name.", clause.name,
               key.names[0].text);
      }
      found = index;
    }
    return found;
  }

  /// Here a column of FROM wins over an alias; in ORDER BY the alias does.
  Grouping::Key BindGroupKey(const ast::Expr& key) {
    const Clause clause{binding_, rows_, "GROUP BY", nullptr, nullptr, &sets_};
    const bool is_input_column =
        key.kind == ast::ExprKind::kColumn &&
        std::ranges::any_of(from_.names.columns, [&](const NamedValue& column) {
          return SameName(column.name, key.names[0].text);
        });
    const std::optional<std::size_t> item = is_input_column ? std::nullopt : FindItem(key, clause);
    if (item) {
      return {BindItem(items_[*item], clause), item};
    }
    Grouping::Key bound{SettleType(BindExpression(clause, key))};
    const auto same = std::ranges::find_if(items_, [&](const Item& shown) {
      return shown.value && SameExpression(*shown.value, *bound.value);
    });
    if (same != items_.end()) {
      bound.item = same - items_.begin();
    }
    return bound;
  }

  /// Adds a hidden item if the key is not shown.
  std::size_t BindSortItem(const ast::Expr& key, std::string_view clause_name) {
    const Clause clause{binding_, groups_, clause_name, &grouping_, &windows_, &sets_};
    if (const std::optional<std::size_t> item = FindItem(key, clause)) {
      return *item;
    }
    ExpressionPtr value = SettleType(BindExpression(clause, key));
    const auto same = std::ranges::find_if(
        items_, [&](const Item& item) { return SameExpression(*item.value, *value); });
    if (same != items_.end()) {
      return same - items_.begin();
    }
    if (select_.distinct) {
      Reject(key.position,
             "With SELECT DISTINCT, an ORDER BY expression must be in the SELECT list.");
    }
    items_.push_back({binding_.TextOf(*value), nullptr, value});
    CheckItemCount(key.position);
    return items_.size() - 1;
  }

  void CheckDistinctOn(const std::vector<std::size_t>& distinct_on,
                       const std::vector<std::size_t>& order) const {
    std::set<std::size_t> missing(distinct_on.begin(), distinct_on.end());
    for (std::size_t key = 0; key < order.size() && !missing.empty(); ++key) {
      if (std::ranges::count(distinct_on, order[key]) == 0) {
        Reject(query_.order[key].value.position,
               "ORDER BY must begin with the expressions of DISTINCT ON.");
      }
      missing.erase(order[key]);
    }
  }

  void AddGrouping(ExpressionPtr having) {
    grouping_.SetInput(*from_.plan, query_.position);
    for (Item& item : items_) {
      item.value = grouping_.RegroupItem(&item - items_.data(), item.value);
      if (item.value->kind != ExpressionKind::kConstant) {
        item.untyped = nullptr;
      }
    }
    windows_.VisitExpressions([&](ExpressionPtr& part) { part = grouping_.Regroup(part); });
    sets_.VisitExpressions([&](ExpressionPtr& part) { part = grouping_.Regroup(part); });
    if (having) {
      having = grouping_.Regroup(having);
    }
    grouping_.AddStep(from_.plan);
    ApplyCondition(binding_, from_.plan, having);
  }

  bool ReadSets(const std::vector<std::size_t>& items) const {
    return std::ranges::any_of(
        items, [&](std::size_t item) { return sets_.AreReadBy(binding_, *items_[item].value); });
  }

  /// Turns those items into columns. Returns an id for each item, which only for them means much.
  Layout ComputeKeys(std::vector<std::size_t> keys, const std::vector<std::size_t>& more_keys) {
    keys.insert(keys.end(), more_keys.begin(), more_keys.end());
    ExpressionList values;
    for (const std::size_t item : keys) {
      values.push_back(AttachSubqueries(binding_, from_.plan, items_[item].value));
    }
    const Layout computed = AddColumns(binding_, from_.plan, values);
    Layout ids(items_.size());
    for (std::size_t key = 0; key < keys.size(); ++key) {
      ids[keys[key]] = computed[key];
      items_[keys[key]].value = binding_.Read(computed[key]);
    }
    return ids;
  }

  std::vector<SortKey> SortKeys(PlanPtr& plan, const Layout& ids,
                                const std::vector<std::size_t>& order) {
    std::vector<SortKey> keys;
    for (const ast::OrderItem& key : query_.order) {
      keys.push_back({SortColumnFor(binding_, plan, ids[order[keys.size()]]),
                      {key.descending, key.nulls_first}});
    }
    return keys;
  }

  void AddDistinctOn(PlanPtr& plan, const Layout& ids, const std::vector<std::size_t>& order,
                     const std::vector<std::size_t>& distinct_on) {
    Layout partition;
    for (const std::size_t item : distinct_on) {
      partition.push_back(SortColumnFor(binding_, plan, ids[item]));
    }
    AddLimitPerPartition(binding_, plan, std::move(partition), SortKeys(plan, ids, order),
                         {.count = 1});
    binding_.distinct_on_steps.insert(plan->inputs[0].get());
  }

  BoundQuery Output(const std::vector<std::size_t>& order,
                    const std::vector<std::size_t>& distinct_on) {
    BoundQuery result{std::move(from_.plan)};
    std::vector<NamedValue> values;
    for (const Item& item : items_) {
      values.push_back({item.name, AttachSubqueries(binding_, result.plan, item.value)});
    }
    AppendFields(binding_, values);
    Layout ids = AddProjection(binding_, result.plan, values);
    if (select_.distinct) {
      for (const NamedValue& column : values) {
        Locating(query_.position, [&] { RefuseJsonText(column.value->type, "DISTINCT"); });
      }
      ids = AddDistinct(binding_, result.plan, ids);
    }
    NoteRecords(binding_, values, items_.size(), ids);
    if (!distinct_on.empty()) {
      AddDistinctOn(result.plan, ids, order, distinct_on);
    }
    AddSortAndLimit(binding_, rows_.environment, query_, SortKeys(result.plan, ids, order),
                    result.plan);
    for (std::size_t item = 0; item < shown_count_; ++item) {
      result.columns.push_back({items_[item].name, ids[item], items_[item].untyped});
    }
    return result;
  }

  Binding& binding_;
  const ast::Query& query_;
  const ast::Select& select_;
  FromRows from_;
  Grouping grouping_;
  /// For the clauses before grouping, and for those after it.
  const Scope rows_;
  const Scope groups_;
  Windows windows_;
  SelectSets sets_;
  /// The SELECT list, and then the sort keys that it lacks.
  std::vector<Item> items_;
  std::size_t shown_count_ = 0;
};

}  // namespace

BoundQuery BindSelect(Binding& binding, const Environment& environment, const ast::Query& query) {
  return SelectBinder(binding, environment, query).Bind();
}

}  // namespace orrery::binder
