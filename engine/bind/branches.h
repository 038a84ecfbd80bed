#pragma once

#include <set>

#include "engine/bind/binding.h"

// A subquery runs as a join, for all the rows of its host. So that it does not fail for a row that
// CASE, OR or coalesce keeps from it, it is told which rows those are.

namespace orrery::binder {

/// Follows a row through the parts of one expression that are computed in turn.
class Branches {
 public:
  enum class Kind {
    kChoices,  ///< CASE and coalesce.
    /// OR. A subquery that reads no row keeps its chance of becoming a constant.
    kAlternatives,
    /// AND and FILTER. They only keep rows from the guards that other kinds have made, and from
    /// set-returning functions.
    kFilters,
  };

  Branches(Binding& binding, Kind kind) : binding_(binding), kind_(kind) {}

  /// `part` is computed for the rows that have come this far and, unless it is null, meet `when`.
  void Reach(const Expression& part, const ExpressionPtr& when = nullptr);

  void GoOnIf(ExpressionPtr condition);
  /// Rows stop here if `condition` has the value `truth`.
  void StopIf(const ExpressionPtr& condition, bool truth);

 private:
  void Guard(Deferred& subquery, ExpressionList conditions);

  Binding& binding_;
  Kind kind_;
  ExpressionList passed_;
  /// What `passed_` reads. The operand of a simple CASE stands in each of its conditions.
  std::set<ColumnId> already_read_;
};

[[nodiscard]] bool HasAtMostOneRow(const Plan& plan);

/// Where the subquery computes something from a row of its host that could fail, it then gets NULL
/// unless `guard` holds.
void ComputeOnlyWhen(const ExpressionPtr& guard, Deferred& subquery);

[[nodiscard]] bool IsScalarAggregate(const Plan& plan);

}  // namespace orrery::binder
