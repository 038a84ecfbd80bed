#pragma once

#include <cstddef>
#include <vector>

#include "engine/bind/bind_expression.h"
#include "engine/bind/plan_walk.h"

namespace orrery::binder {

/// The calls of set-returning functions in one SELECT, outside FROM.
class SelectSets {
 public:
  /// Returns a column that `AddSteps` will give, or a record of several. Equal calls share them.
  ExpressionPtr Bind(const Clause& clause, const ast::Expr& call);

  [[nodiscard]] std::size_t size() const { return sets_.size(); }
  [[nodiscard]] bool AreReadBy(Binding& binding, const Expression& expression) const;
  /// The arguments of the calls that have no step yet.
  void VisitExpressions(const ExpressionVisitor& visit);
  /// Gives steps to the first `count` calls, and forgets them. Calls advance side by side, after
  /// those in their arguments.
  void AddSteps(Binding& binding, PlanPtr& plan, std::size_t count);

 private:
  std::vector<NamedSet> sets_;
};

/// `declared` is the list of columns that FROM gives a function of records, if any.
[[nodiscard]] SetCall BindSetCall(const Clause& clause, const ast::Expr& call, Schema declared);
/// Gives the call's columns ids.
[[nodiscard]] NamedSet NameSet(Binding& binding, SetCall call);
void AddExpansion(Binding& binding, PlanPtr& plan, ExpandNode node);

}  // namespace orrery::binder
