#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "engine/bind/binding.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

/// The groups and aggregates of one SELECT. Its other clauses are first bound to the rows before
/// grouping, and then `Regroup` makes them read the groups.
class Grouping {
 public:
  struct Key {
    ExpressionPtr value;
    /// Its position in the SELECT list. Grouping sets tell two items of one value apart.
    std::optional<std::size_t> item;
  };
  using KeyBinder = std::function<Key(const ast::Expr&)>;

  explicit Grouping(Binding& binding) : binding_(binding) {}

  /// Comes before all else.
  void BindGroupBy(const ast::Select& select, const KeyBinder& bind_key);

  /// Returns the aggregate's column. Equal aggregates share one.
  ExpressionPtr Add(Aggregate aggregate);
  /// The value of `GROUPING(keys)`.
  [[nodiscard]] ExpressionPtr GroupingBits(const ExpressionList& keys) const;
  /// Whether the expression reads one of its aggregates.
  [[nodiscard]] bool IsReadBy(const Expression& expression) const;
  [[nodiscard]] bool has_aggregates() const { return !node_.aggregates.empty(); }

  /// Comes when all clauses are bound. `position` is for errors that have no better place.
  void SetInput(const Plan& input, std::size_t position);
  /// Throws: kInvalidArgument for a column of the input that the groups do not determine.
  [[nodiscard]] ExpressionPtr Regroup(const ExpressionPtr& expression);
  /// The same for the item at a position of the SELECT list.
  [[nodiscard]] ExpressionPtr RegroupItem(std::size_t item, const ExpressionPtr& value);

  /// Comes last.
  void AddStep(PlanPtr& plan);

 private:
  using Set = std::vector<std::size_t>;

  std::size_t AddGroup(const Key& key);
  Set BindSet(const ast::Expr& syntax, const KeyBinder& bind_key);
  std::vector<Set> BindSets(const ast::Expr& syntax, const KeyBinder& bind_key);
  /// Of several with that value, the first in the SELECT list.
  [[nodiscard]] std::size_t FindGroup(const ExpressionPtr& key) const;
  [[nodiscard]] ExpressionPtr WithKeySubqueries(const ExpressionPtr& expression) const;
  [[nodiscard]] bool IsGrouped(Origin column) const;
  [[nodiscard]] bool DeterminesRow(ScanNode* scan) const;
  ExpressionPtr RegroupColumn(const ExpressionPtr& column);

  Binding& binding_;
  AggregateNode node_;
  bool has_sets_ = false;
  /// For each group, its `Key::item`.
  std::vector<std::optional<std::size_t>> items_;
  /// The stand-ins that the groups read.
  std::set<ColumnId> key_subqueries_;
  std::set<ColumnId> input_;
  std::size_t position_ = 0;
};

}  // namespace orrery::binder
