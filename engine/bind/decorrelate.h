#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "engine/bind/binding.h"
#include "engine/bind/domain_filters.h"
#include "engine/bind/plan_walk.h"

namespace orrery::binder {

/// Turns a subquery that reads the row of another plan, its host, into one that does not, and the
/// conditions on which to join the two.
///
/// Conditions that read the host rise to the top. An equality rises through an aggregate, a window
/// or a limit by becoming one more key of it. Where that is not enough, the step's input is joined
/// to the host's distinct values of the columns in question, which leaves only equalities.
class Decorrelator {
 public:
  /// `position` is for errors. `domains`, unless null, has those in the host and gets the new ones.
  Decorrelator(Binding& binding, PlanPtr& host, std::size_t position,
               std::vector<DomainHandle>* domains)
      : binding_(binding),
        host_(host),
        outer_(OutputSet(*host)),
        position_(position),
        domains_(domains) {}

  [[nodiscard]] bool IsCorrelated(Plan& plan) const;

  [[nodiscard]] bool HasVolatileCorrelatedStep(Plan& plan) const;

  /// Afterwards the subquery's rows for a host row are those of `plan` that meet the conditions.
  [[nodiscard]] ExpressionList Lift(PlanPtr& plan);

  /// The same for an aggregate, except that one without groups loses its row for an empty input.
  /// Requires: it has no volatile step that reads the host.
  [[nodiscard]] ExpressionList LiftIntoGroups(Plan& aggregate);

  /// What stands for an aggregate that a left join may have found no group for.
  [[nodiscard]] static ExpressionPtr OrEmptyResult(const Binding& binding,
                                                   const NamedAggregate& aggregate);

 private:
  /// The distinct values that the host has in some columns.
  struct Domain {
    PlanPtr plan;
    Substitutes columns;
  };

  void TellHostRowsApart(Plan& plan);
  void CollectOuter(const Expression& expression, std::set<ColumnId>& columns) const;
  [[nodiscard]] bool ReadsHost(const Expression& expression) const;
  [[nodiscard]] bool ReadsOnlyHost(const Expression& expression) const;
  [[nodiscard]] Domain MakeDomain(const std::set<ColumnId>& columns);
  void NoteDomain(ColumnId key, const Plan& source, const std::set<ColumnId>& columns,
                  const Substitutes& renamed);
  [[nodiscard]] ExpressionList MatchHost(const Substitutes& columns) const;
  Substitutes JoinDomain(PlanPtr& input, ExpressionList& conditions, std::set<ColumnId> columns);
  void LocalizeStep(Plan& step, ExpressionList& conditions);
  void MakeKeys(PlanPtr& input, ExpressionList& conditions,
                const std::function<ColumnId(const ExpressionPtr&)>& add_key);
  [[nodiscard]] Layout MakePartition(PlanPtr& input, ExpressionList& conditions);
  void TakeCorrelated(ExpressionPtr& condition, ExpressionList& lifted) const;

  ExpressionList LiftStep(PlanPtr& plan);
  ExpressionList LiftProjection(Plan& step);
  ExpressionList LiftJoin(Plan& step);
  ExpressionList LiftScalarAggregate(PlanPtr& plan);
  ExpressionList LiftLimit(PlanPtr& plan);
  void CarryThroughRounds(PlanPtr& plan, std::size_t recursion, const std::set<ColumnId>& columns);
  ExpressionList LiftSet(Plan& step);

  Binding& binding_;
  PlanPtr& host_;
  std::set<ColumnId> outer_;
  /// Columns in which no two rows of the host agree. Empty unless a step is volatile.
  std::set<ColumnId> identity_;
  std::size_t position_;
  std::vector<DomainHandle>* domains_;
};

}  // namespace orrery::binder
