#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>

#include "engine/operators/join_keys.h"
#include "engine/plan/plan_tree.h"

namespace orrery::planning {

/// Guesses the sizes of results, for ordering joins and choosing the side to hold. It takes
/// conditions to be independent and values to be evenly spread.
class Estimator {
 public:
  /// Notes where the columns of the whole plan come from.
  explicit Estimator(const Plan& plan) { NoteOrigins(plan); }

  [[nodiscard]] double Rows(const Plan& plan);
  /// The share of rows that meet all the conditions.
  [[nodiscard]] double Selectivity(const Conditions& conditions);
  [[nodiscard]] double JoinRows(JoinKind kind, double left_rows, double right_rows,
                                const JoinKeys& keys);

 private:
  struct Origin {
    const Table* table = nullptr;
    std::size_t column = 0;
    std::optional<double> distinct;
  };

  void NoteOrigins(const Plan& plan);
  [[nodiscard]] Origin* OriginOf(const Expression& expression);
  /// The number of combinations of values in the tables that they come from, or else `rows`.
  [[nodiscard]] double Distinct(const Conditions& expressions, double rows);
  [[nodiscard]] double SelectivityOf(const ExpressionPtr& condition);
  [[nodiscard]] double RangeSelectivity(const Expression& comparison);

  std::unordered_map<ColumnId, Origin> origins_;
};

/// A number of rows that the plan is sure not to pass.
[[nodiscard]] double MostRows(const Plan& plan);

}  // namespace orrery::planning
