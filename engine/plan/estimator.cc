#include "engine/plan/estimator.h"

#include <algorithm>
#include <limits>
#include <map>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/expression/evaluator.h"
#include "engine/operators/expand.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/dimension_sample.h"
#include "engine/plan/key_join.h"
#include "proto/types/error.h"

namespace orrery::planning {
namespace {

constexpr double kUnknownSelectivity = 0.25;
constexpr double kUnknownDistinct = 20;
// A query of smaller tables takes hardly longer than sampling them would.
constexpr std::uint64_t kMinRowsForSamples = 32'768;

bool IsBound(const Expression& condition) {
  return condition.kind == ExpressionKind::kCompare && condition.compare != CompareOp::kEqual &&
         condition.compare != CompareOp::kNotEqual &&
         condition.arguments[0]->kind == ExpressionKind::kColumn &&
         condition.arguments[1]->kind == ExpressionKind::kConstant;
}

/// The size of a plan without inputs.
double SourceRows(const Plan& plan) {
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    return static_cast<double>(scan->table->row_count());
  }
  if (NodeOf<LastRoundNode>(plan) != nullptr) {
    return kUnknownDistinct;
  }
  return static_cast<double>(NodeOf<ValuesNode>(plan)->rows.row_count);
}

bool IsRecursive(const Plan& plan) {
  const auto* set = NodeOf<SetNode>(plan);
  return set != nullptr ? set->recursion.has_value() : NodeOf<LastRoundNode>(plan) != nullptr;
}

double LimitedRows(const Plan& plan, double rows) {
  const auto* limit = NodeOf<LimitNode>(plan);
  return limit != nullptr && limit->count ? std::min(rows, static_cast<double>(*limit->count))
                                          : rows;
}

/// A number of values, NULL among them, that the column is sure not to pass.
double MostValues(const Plan& plan, ColumnId id) {
  double most = std::numeric_limits<double>::infinity();
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    const std::optional<std::size_t> column = TableColumnOf(*scan, id);
    if (column && scan->table->definition().is_resident()) {
      const bool is_stored = *column < scan->table->definition().columns.size();
      const KeySpace* keys = is_stored ? scan->table->key_space(*column) : nullptr;
      most = static_cast<double>(keys != nullptr ? keys->size() : scan->table->row_count() + 1);
    }
  } else if (NodeOf<JoinNode>(plan) != nullptr || NodeOf<FilterNode>(plan) != nullptr) {
    for (const PlanPtr& input : plan.inputs) {
      most = std::min(most, MostValues(*input, id));
    }
  }
  return most;
}

double MostGroups(const AggregateNode& node, const Plan& input) {
  double most = 1;
  for (const auto& [id, expression] : node.groups) {
    most *= expression->kind == ExpressionKind::kColumn ? MostValues(input, expression->column)
                                                        : std::numeric_limits<double>::infinity();
  }
  return most;
}

}  // namespace

Estimator::Estimator(const Plan& plan) { NoteOrigins(plan); }

void Estimator::NoteOrigins(const Plan& plan) {
  for (const PlanPtr& input : plan.inputs) {
    NoteOrigins(*input);
  }
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    for (const auto& [column, id] : scan->columns) {
      if (column < scan->table->definition().columns.size()) {
        origins_[id] = {scan->table, sources_.size(), column};
      }
    }
    sources_.push_back({scan->table});
    most_rows_ = std::max(most_rows_, scan->table->row_count());
  } else if (const auto* join = NodeOf<JoinNode>(plan)) {
    NoteKeyJoins(join->condition);
  } else if (const auto* filter = NodeOf<FilterNode>(plan)) {
    NoteKeyJoins(filter->condition);
    may_sample_ = may_sample_ && !filter->is_fence;
  }
  const auto note_copies = [&](const std::vector<NamedExpression>& columns) {
    for (const auto& [id, expression] : columns) {
      if (const Origin* origin = OriginOf(*expression)) {
        origins_[id] = Origin(*origin);
      } else {
        origins_.erase(id);
      }
    }
  };
  if (const auto* project = NodeOf<ProjectNode>(plan)) {
    note_copies(project->columns);
  } else if (const auto* aggregate = NodeOf<AggregateNode>(plan)) {
    note_copies(aggregate->groups);
  } else if (const auto* set = NodeOf<SetNode>(plan)) {
    for (const ColumnId id : set->ids) {
      origins_.erase(id);
    }
  }
}

void Estimator::NoteKeyJoins(const ExpressionPtr& condition) {
  for (const ExpressionPtr& term : Conjuncts(condition)) {
    for (std::size_t side = 0; side < 2 && IsColumnEquality(*term); ++side) {
      const Origin* key = OriginOf(*term->arguments[side]);
      const Origin* reference = OriginOf(*term->arguments[1 - side]);
      if (key == nullptr || reference == nullptr || reference->table->definition().is_resident() ||
          term->arguments[0]->type.physical() != Physical::kInt64) {
        continue;
      }
      const TableDefinition& definition = key->table->definition();
      Source& source = sources_[key->source];
      if (definition.kind == TableKind::kDimension &&
          definition.primary_key == std::vector{key->column} &&
          (source.facts == nullptr || source.facts->row_count() < reference->table->row_count())) {
        source.facts = reference->table;
        source.fact_column = reference->column;
      }
    }
  }
}

std::optional<IntegerRange> Estimator::BoundsOf(const Expression& column) {
  const Origin* origin = OriginOf(column);
  return origin != nullptr && !origin->table->definition().is_resident() &&
                 origin->table->definition().columns[origin->column].id != 0
             ? ColumnRange(*origin->table, origin->column)
             : std::nullopt;
}

Estimator::Origin* Estimator::OriginOf(const Expression& expression) {
  const auto found = expression.kind == ExpressionKind::kColumn ? origins_.find(expression.column)
                                                                : origins_.end();
  return found == origins_.end() ? nullptr : &found->second;
}

double Estimator::Distinct(const Conditions& expressions, double rows) {
  double combinations = 1;
  double most = 1;
  for (const ExpressionPtr& expression : expressions) {
    Origin* origin = OriginOf(*expression);
    if (origin == nullptr) {
      return std::max(rows, 1.0);
    }
    if (!origin->distinct) {
      origin->distinct = DistinctValues(*origin->table, origin->column);
    }
    combinations *= *origin->distinct;
    most = std::max(most, static_cast<double>(origin->table->row_count()));
  }
  return std::min(combinations, most);
}

double Estimator::RangeSelectivity(const Expression& comparison) {
  const Origin* origin = OriginOf(*comparison.arguments[0]);
  const Value& bound = comparison.arguments[1]->constant;
  if (origin == nullptr || bound.is_null() || bound.type().physical() != Physical::kInt64) {
    return 0.6;
  }
  const IntegerRange range = ColumnRange(*origin->table, origin->column).value_or(IntegerRange{});
  const auto min = static_cast<double>(range.min);
  const double below = std::clamp((static_cast<double>(bound.As<std::int64_t>()) - min + 0.5) /
                                      (static_cast<double>(range.max) - min + 1),
                                  0.0, 1.0);
  const bool is_upper =
      comparison.compare == CompareOp::kLess || comparison.compare == CompareOp::kLessEqual;
  return is_upper ? below : 1 - below;
}

double Estimator::SelectivityOf(const ExpressionPtr& condition) {
  const Conditions& arguments = condition->arguments;
  switch (condition->kind) {
    case ExpressionKind::kAnd:
      return GuessedSelectivity(arguments);
    case ExpressionKind::kOr: {
      double failing = 1;
      for (const ExpressionPtr& term : arguments) {
        failing *= 1 - GuessedSelectivity({term});
      }
      return 1 - failing;
    }
    case ExpressionKind::kNot:
      return 1 - GuessedSelectivity(arguments);
    case ExpressionKind::kInList:
      return std::min(1.0, condition->list.size() / Distinct(arguments, kUnknownDistinct));
    case ExpressionKind::kCompare:
      if (condition->compare == CompareOp::kEqual) {
        return 1 / Distinct({arguments[0]}, kUnknownDistinct);
      }
      return condition->compare == CompareOp::kNotEqual ? 0.9 : 0.5;
    default:
      return kUnknownSelectivity;
  }
}

std::optional<std::size_t> Estimator::SampledSource(const Expression& condition) {
  // IS NULL mostly asks for the rows that an outer join has added.
  if (!may_sample_ || most_rows_ < kMinRowsForSamples ||
      condition.kind == ExpressionKind::kIsNull || IsVolatile(condition)) {
    return std::nullopt;
  }
  std::optional<std::size_t> source;
  for (const ColumnId id : ColumnsOf(condition)) {
    const auto found = origins_.find(id);
    if (found == origins_.end() || source.value_or(found->second.source) != found->second.source) {
      return std::nullopt;
    }
    source = found->second.source;
  }
  // The values of hidden rows must not shape the plan.
  return source && sources_[*source].table->definition().is_resident() &&
                 !sources_[*source].table->definition().has_row_security()
             ? source
             : std::nullopt;
}

double Estimator::SampledSelectivity(Source& source, const Conditions& conditions) {
  if (!source.sample) {
    source.sample = source.facts != nullptr
                        ? SampleRowsReachedBy(*source.table, *source.facts, source.fact_column)
                        : SampleRows(*source.table);
  }
  const ExpressionPtr all = MakeAnd(conditions);
  const Layout layout = ColumnsOf(*all);
  const Evaluator evaluator(all, layout);
  if (source.sample->empty() || evaluator.makes_text()) {
    return GuessedSelectivity(conditions);
  }
  Batch rows{source.sample->size()};
  for (const ColumnId id : layout) {
    rows.columns.push_back(source.table->dimension().Read(origins_.at(id).column, *source.sample));
  }
  try {
    const auto passing = static_cast<double>(evaluator.Select(rows).size());
    const auto tried = static_cast<double>(rows.row_count);
    return passing > 0 ? passing / tried : std::min(GuessedSelectivity(conditions), 0.5 / tried);
  } catch (const Error&) {
    // The query may never reach the row that failed.
    return GuessedSelectivity(conditions);
  }
}

double Estimator::Selectivity(const Conditions& conditions) {
  std::map<std::optional<std::size_t>, Conditions> by_source;
  for (const ExpressionPtr& condition : conditions) {
    by_source[SampledSource(*condition)].push_back(condition);
  }
  double selectivity = 1;
  for (const auto& [source, own] : by_source) {
    selectivity *= source ? SampledSelectivity(sources_[*source], own) : GuessedSelectivity(own);
  }
  return selectivity;
}

double Estimator::GuessedSelectivity(const Conditions& conditions) {
  double selectivity = 1;
  // The two ends of a range cut off different rows.
  std::map<ColumnId, double> cut_off;
  for (const ExpressionPtr& condition : conditions) {
    if (IsBound(*condition)) {
      cut_off[condition->arguments[0]->column] += 1 - RangeSelectivity(*condition);
    } else {
      selectivity *= SelectivityOf(condition);
    }
  }
  for (const auto& [column, share] : cut_off) {
    selectivity *= std::max(1 - share, 0.001);
  }
  return selectivity;
}

double Estimator::JoinRows(JoinKind kind, double left_rows, double right_rows,
                           const JoinKeys& keys) {
  const double fewer = std::min(left_rows, right_rows);
  const double left_keys = Distinct(keys.left, fewer);
  const double right_keys = Distinct(keys.right, fewer);
  // Columns of a composite key depend on each other, so the smaller count is the better guess.
  const double key_count =
      keys.size() > 1 ? std::min(left_keys, right_keys) : std::max(left_keys, right_keys);
  const double pairs = left_rows * right_rows / key_count * Selectivity(keys.rest);
  switch (kind) {
    case JoinKind::kInner:
      return std::clamp(pairs, 1.0, 1e30);
    case JoinKind::kLeft:
      return std::max(pairs, left_rows);
    case JoinKind::kFull:
      return std::max({pairs, left_rows, right_rows});
    case JoinKind::kSemi:
      return std::min(pairs, left_rows * 0.9);
    case JoinKind::kAnti:
      return std::max(left_rows - pairs, left_rows * kUnknownSelectivity);
    default:
      return left_rows;
  }
}

double Estimator::Rows(const Plan& plan) {
  if (plan.inputs.empty()) {
    return SourceRows(plan);
  }
  double rows = Rows(*plan.inputs[0]);
  if (const auto* expand = NodeOf<ExpandNode>(plan)) {
    const std::optional<SetLength> length = LengthOfSets(*expand);
    return rows * (length ? static_cast<double>(length->rows) : kUnknownDistinct);
  }
  if (const auto* filter = NodeOf<FilterNode>(plan)) {
    return rows * Selectivity(Conjuncts(filter->condition));
  }
  if (const auto* join = NodeOf<JoinNode>(plan)) {
    const ColumnSet left(OutputsOf(*plan.inputs[0]));
    return JoinRows(join->kind, rows, Rows(*plan.inputs[1]),
                    JoinKeys::Of(Conjuncts(join->condition), left));
  }
  if (const auto* aggregate = NodeOf<AggregateNode>(plan)) {
    Conditions groups(aggregate->groups.size());
    std::ranges::transform(aggregate->groups, groups.begin(), &NamedExpression::expression);
    return std::max(1.0, std::min(rows, Distinct(groups, rows * kUnknownSelectivity)));
  }
  for (const PlanPtr& input : std::span(plan.inputs).subspan(1)) {
    rows += Rows(*input) * (IsRecursive(plan) ? kUnknownDistinct : 1);
  }
  return LimitedRows(plan, rows);
}

double RowsOfTables(const Plan& plan) {
  const auto* scan = NodeOf<ScanNode>(plan);
  double rows = scan != nullptr ? static_cast<double>(scan->table->row_count()) : 0;
  for (const PlanPtr& input : plan.inputs) {
    rows += RowsOfTables(*input);
  }
  return rows;
}

double MostRows(const Plan& plan) {
  if (IsRecursive(plan)) {
    return std::numeric_limits<double>::infinity();
  }
  if (plan.inputs.empty()) {
    return SourceRows(plan);
  }
  if (const auto* expand = NodeOf<ExpandNode>(plan)) {
    const std::optional<SetLength> length = LengthOfSets(*expand);
    return length ? MostRows(*plan.inputs[0]) * 2 * static_cast<double>(length->rows + 1)
                  : std::numeric_limits<double>::infinity();
  }
  double rows = MostRows(*plan.inputs[0]);
  if (const auto* join = NodeOf<JoinNode>(plan)) {
    const bool may_repeat = join->kind == JoinKind::kInner || join->kind == JoinKind::kLeft ||
                            join->kind == JoinKind::kFull;
    return may_repeat ? (rows + 1) * (MostRows(*plan.inputs[1]) + 1) : rows;
  }
  if (const auto* aggregate = NodeOf<AggregateNode>(plan)) {
    return std::min(rows + 1, MostGroups(*aggregate, *plan.inputs[0])) *
           std::max<double>(aggregate->grouping_sets.size(), 1);
  }
  for (const PlanPtr& input : std::span(plan.inputs).subspan(1)) {
    rows += MostRows(*input);
  }
  return LimitedRows(plan, rows);
}

}  // namespace orrery::planning
