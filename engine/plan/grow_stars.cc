#include <algorithm>
#include <tuple>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/operators/join_keys.h"
#include "engine/plan/column_statistics.h"
#include "engine/plan/join_graph.h"
#include "engine/plan/key_join.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

bool BeginsWith(const std::vector<std::size_t>& columns, const std::vector<std::size_t>& prefix) {
  return columns.size() >= prefix.size() &&
         std::equal(prefix.begin(), prefix.end(), columns.begin());
}

std::optional<JoinMethod> ChooseMethod(const StarQuery& star, const StarTable& table) {
  const TableDefinition& target = table.scan.table->definition();
  if (target.is_resident()) {
    return table.time ? JoinMethod::kAsOf : JoinMethod::kOrdinal;
  }
  if (target.kind == TableKind::kAttached) {
    return std::nullopt;
  }
  const Table& holding_table = *star.tables[table.parent].scan.table;
  const TableDefinition& holder = holding_table.definition();
  if (table.parent == 0 && holder.parent_key) {
    const ForeignKey& parent = holder.foreign_keys[*holder.parent_key];
    if (parent.target == target.id && parent.columns == table.key) {
      return JoinMethod::kAttached;
    }
  }
  const bool in_step = table.parent == 0 && BeginsWith(StoredOrder(holding_table), table.key) &&
                       BeginsWith(target.sort_key, target.primary_key);
  return in_step ? JoinMethod::kMerge : JoinMethod::kLookup;
}

/// The time, or NULL in place of infinity.
ExpressionPtr WithoutInfinity(const ExpressionPtr& time, const ScanNode& first) {
  if (time->kind == ExpressionKind::kColumn && !first.table->definition().is_resident()) {
    const std::optional<std::size_t> column = TableColumnOf(first, time->column);
    if (column && ColumnRange(*first.table, *column).value_or(IntegerRange{}).max < kTimeInfinity) {
      return time;
    }
  }
  const ExpressionPtr infinity = MakeConstant(Value::Of(time->type, kTimeInfinity));
  return MakeCase({{MakeCompare(CompareOp::kLess, time, infinity, {}), time}}, nullptr, {});
}

bool IsLoneTable(const JoinInput& input) { return input.star && input.star->tables.size() == 1; }

class StarGrower {
 public:
  explicit StarGrower(JoinGraph& graph) : graph_(graph) {}

  void Run() {
    for (const std::size_t root : Roots()) {
      if (graph_.inputs[root].star) {
        Grow(graph_.inputs[root]);
      }
    }
    std::erase_if(graph_.inputs, [](const JoinInput& input) { return !input.star && !input.plan; });
  }

 private:
  /// Facts first: the tables that no other reaches by their key, and of those the largest.
  std::vector<std::size_t> Roots() const {
    std::vector<std::tuple<bool, double, std::size_t>> ranked;
    for (std::size_t index = 0; index < graph_.inputs.size(); ++index) {
      const JoinInput& input = graph_.inputs[index];
      if (input.star && input.join.kind == JoinKind::kInner) {
        const Table& table = *input.star->tables.front().scan.table;
        ranked.emplace_back(IsReached(input), -static_cast<double>(table.row_count()), index);
      }
    }
    std::ranges::sort(ranked);
    std::vector<std::size_t> roots(ranked.size());
    std::ranges::transform(ranked, roots.begin(), [](auto rank) { return std::get<2>(rank); });
    return roots;
  }

  bool IsReached(const JoinInput& target) const {
    ColumnSet others;
    for (const JoinInput& input : graph_.inputs) {
      if (&input != &target && input.star) {
        others.Add(input.Columns());
      }
    }
    const ScanNode& scan = target.star->tables.front().scan;
    return !scan.table->definition().parent_key &&
           FindKeyJoin(scan, graph_.conditions, others, others);
  }

  void Grow(JoinInput& root) {
    ColumnSet columns(root.Columns());
    for (bool grew = true; grew;) {
      grew = false;
      for (JoinInput& input : graph_.inputs) {
        if (&input != &root && IsLoneTable(input) && TryToAdd(input, *root.star, columns)) {
          columns.Add(input.Columns());
          input.star.reset();
          grew = true;
        }
      }
    }
  }

  bool TryToAdd(const JoinInput& input, StarQuery& star, const ColumnSet& columns) {
    const bool is_inner = input.join.kind == JoinKind::kInner;
    const Conditions on = Conjuncts(input.join.condition);
    const ScanNode& scan = input.star->tables.front().scan;
    for (std::size_t parent = 0; parent < star.tables.size(); ++parent) {
      const ScanNode& holder = star.tables[parent].scan;
      const std::optional<KeyJoin> join =
          FindKeyJoin(scan, is_inner ? graph_.conditions : on, StoredColumns(holder), columns);
      if (!join) {
        continue;
      }
      StarTable table{.scan = scan, .parent = parent, .time = join->time};
      for (const ColumnId id : join->key) {
        table.key.push_back(*TableColumnOf(holder, id));
      }
      const std::optional<JoinMethod> method = ChooseMethod(star, table);
      if (method && TakeConditions(input, *join, table)) {
        table.method = *method;
        if (join->finite_time_only) {
          table.time = WithoutInfinity(table.time, star.tables.front().scan);
        }
        star.tables.push_back(std::move(table));
        return true;
      }
    }
    return false;
  }

  static ColumnSet StoredColumns(const ScanNode& scan) {
    ColumnSet columns;
    for (const auto& [column, id] : scan.columns) {
      if (column < scan.table->definition().columns.size()) {
        columns.Add(id);
      }
    }
    return columns;
  }

  /// Says in the star's terms what the join's kind and other conditions do, if that can be said.
  bool TakeConditions(const JoinInput& input, const KeyJoin& join, StarTable& table) {
    const auto is_used = [&](const ExpressionPtr& condition) {
      return std::ranges::count(join.used, condition) > 0;
    };
    const JoinKind kind = input.join.kind;
    Conditions rest = input.star->filters;
    AppendConditions(Conjuncts(input.join.condition), rest);
    std::erase_if(rest, is_used);
    if (kind == JoinKind::kMark ||
        std::ranges::any_of(rest, [](const auto& condition) { return IsVolatile(*condition); })) {
      return false;
    }
    if (kind == JoinKind::kInner || kind == JoinKind::kSemi) {
      table.required = true;
      std::erase_if(graph_.conditions, is_used);
      graph_.conditions.insert(graph_.conditions.begin(), rest.begin(), rest.end());
      return true;
    }
    table.condition = AllOf(std::move(rest));
    const ColumnSet own(OutputsOf(table.scan));
    if (!own.Covers(table.condition)) {
      return false;
    }
    if (kind == JoinKind::kAnti) {
      const Conditions& sides = join.used.front()->arguments;
      graph_.conditions.insert(graph_.conditions.begin(),
                               MakeIsNull(own.Touches(sides[0]) ? sides[0] : sides[1]));
    }
    return true;
  }

  JoinGraph& graph_;
};

}  // namespace

void GrowStars(JoinGraph& graph) { StarGrower(graph).Run(); }

}  // namespace orrery::planning
