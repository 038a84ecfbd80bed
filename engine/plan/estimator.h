#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/operators/join_keys.h"
#include "engine/plan/column_statistics.h"
#include "engine/plan/plan_tree.h"

namespace orrery::planning {

/// Guesses the sizes of results, for ordering joins and choosing the side to hold. It takes
/// conditions to be independent and values to be evenly spread, except that it tries the conditions
/// on a dimension on a sample of its rows.
class Estimator {
 public:
  /// Notes where the columns of the whole plan come from.
  explicit Estimator(const Plan& plan);

  /// For a plan with hidden rows, whose values must not shape it.
  void ForgoSamples() { may_sample_ = false; }

  [[nodiscard]] double Rows(const Plan& plan);
  /// The share of rows that meet all the conditions.
  [[nodiscard]] double Selectivity(const Conditions& conditions);
  [[nodiscard]] double JoinRows(JoinKind kind, double left_rows, double right_rows,
                                const JoinKeys& keys);

  /// Sure bounds on a column of 64-bit integers, if it copies one on disk.
  [[nodiscard]] std::optional<IntegerRange> BoundsOf(const Expression& column);

 private:
  /// One use of a table.
  struct Source {
    const Table* table = nullptr;
    /// The column of the largest table on disk that is joined to its key.
    const Table* facts = nullptr;
    std::size_t fact_column = 0;
    std::optional<std::vector<std::uint32_t>> sample;
  };
  struct Origin {
    const Table* table = nullptr;
    std::size_t source = 0;
    std::size_t column = 0;
    std::optional<double> distinct;
  };

  void NoteOrigins(const Plan& plan);
  void NoteKeyJoins(const ExpressionPtr& condition);
  [[nodiscard]] Origin* OriginOf(const Expression& expression);
  /// The number of combinations of values in the tables that they come from, or else `rows`.
  [[nodiscard]] double Distinct(const Conditions& expressions, double rows);
  /// The one resident table that the condition reads, if a sample of it can be tried.
  [[nodiscard]] std::optional<std::size_t> SampledSource(const Expression& condition);
  [[nodiscard]] double SampledSelectivity(Source& source, const Conditions& conditions);
  [[nodiscard]] double GuessedSelectivity(const Conditions& conditions);
  [[nodiscard]] double SelectivityOf(const ExpressionPtr& condition);
  [[nodiscard]] double RangeSelectivity(const Expression& comparison);

  std::unordered_map<ColumnId, Origin> origins_;
  std::vector<Source> sources_;
  std::uint64_t most_rows_ = 0;
  bool may_sample_ = true;
};

/// Those of each table that it scans, added up.
[[nodiscard]] double RowsOfTables(const Plan& plan);

/// A number of rows that the plan is sure not to pass.
[[nodiscard]] double MostRows(const Plan& plan);

}  // namespace orrery::planning
