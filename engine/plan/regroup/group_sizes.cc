#include "engine/plan/regroup/group_sizes.h"

#include <algorithm>
#include <map>

#include "engine/expression/analysis.h"
#include "engine/plan/column_statistics.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/estimator.h"
#include "engine/plan/key_join.h"

namespace orrery::planning {
namespace {

/// Bounds the combinations of values table by table, as the columns of a dimension depend on its
/// key, and facts may use only a narrow range of the keys.
class GroupCounter {
 public:
  GroupCounter(const Plan& plan, ColumnSet keys) : keys_(std::move(keys)) { Note(plan); }

  [[nodiscard]] double Count() const {
    double groups = 1;
    for (const ScanNode* scan : scans_) {
      double combinations = 1;
      for (const auto& [column, id] : scan->columns) {
        combinations *= keys_.Has(id) && !fixed_.Has(id) ? ValuesOf(*scan, column) : 1;
      }
      groups *= combinations > 1 ? std::min(combinations, RowsReached(*scan)) : 1;
    }
    return groups;
  }

 private:
  void Note(const Plan& plan) {
    if (const auto* scan = NodeOf<ScanNode>(plan)) {
      scans_.push_back(scan);
    } else if (const auto* project = NodeOf<ProjectNode>(plan)) {
      for (const auto& [id, expression] : project->columns) {
        keys_.AddReadBy(keys_.Has(id) ? expression : nullptr);
      }
    } else if (const auto* join = NodeOf<JoinNode>(plan)) {
      AppendConditions(Conjuncts(join->condition), joins_);
    } else {
      for (const ExpressionPtr& test : Conjuncts(NodeOf<FilterNode>(plan)->condition)) {
        if (test->kind == ExpressionKind::kCompare && test->compare == CompareOp::kEqual &&
            IsPlainTest(*test)) {
          fixed_.AddReadBy(test);
        }
      }
    }
    for (const PlanPtr& input : plan.inputs) {
      Note(*input);
    }
  }

  static double ValuesOf(const ScanNode& scan, std::size_t column) {
    const Table& table = *scan.table;
    if (column >= table.definition().columns.size()) {
      return static_cast<double>(table.row_count());
    }
    const double distinct = DistinctValues(table, column);
    const std::optional<IntegerRange> range =
        table.definition().columns[column].type.physical() == Physical::kInt64 &&
                !table.definition().is_resident()
            ? ColumnRange(table, column)
            : std::nullopt;
    return range ? std::min(distinct,
                            static_cast<double>(range->max) - static_cast<double>(range->min) + 1)
                 : distinct;
  }

  [[nodiscard]] double RowsReached(const ScanNode& scan) const {
    double rows = std::max(static_cast<double>(scan.table->row_count()), 1.0);
    for (const ScanNode* holder : scans_) {
      const ColumnSet columns(OutputsOf(*holder));
      const std::optional<KeyJoin> join =
          holder != &scan ? FindKeyJoin(scan, joins_, columns, columns) : std::nullopt;
      if (join && join->key.size() == 1) {
        rows = std::min(rows, ValuesOf(*holder, *TableColumnOf(*holder, join->key[0])));
      }
    }
    return rows;
  }

  ColumnSet keys_;
  /// Those that a filter equates with a constant.
  ColumnSet fixed_;
  std::vector<const ScanNode*> scans_;
  Conditions joins_;
};

}  // namespace

double RowsPerGroup(const Plan& plan, const ColumnSet& keys) {
  return Estimator(plan).Rows(plan) / GroupCounter(plan, keys).Count();
}

}  // namespace orrery::planning
