#include "engine/plan/rollups/star_question.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/choice.h"
#include "engine/expression/folding.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/key_join.h"
#include "engine/plan/rewrites.h"
#include "engine/plan/rollups/fact_blocks.h"
#include "engine/plan/rollups/parts.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

bool GivesSameRowsEachTime(Plan& plan) {
  const auto* set = NodeOf<SetNode>(plan);
  return !IsVolatileStep(plan) && NodeOf<LastRoundNode>(plan) == nullptr &&
         (set == nullptr || !set->recursion) &&
         std::ranges::all_of(plan.inputs, [](PlanPtr& one) { return GivesSameRowsEachTime(*one); });
}

constexpr const char* kOtherJoin = "a join that is not from stored columns to a primary key";

bool IsInner(const JoinInput& input) { return input.join.kind == JoinKind::kInner; }

bool StartsOnDisk(const JoinInput& input) {
  return IsInner(input) && input.star &&
         !input.star->tables[0].scan.table->definition().is_resident();
}

/// Gives what is in the way, if anything.
std::string TakeStar(PlanPtr rows, StarQuestion& question) {
  if (AnyStep(*rows, IsFence)) {
    RaiseFences(rows);
    for (question.fenced.emplace(); IsFence(*rows); rows = std::move(rows->inputs[0])) {
      const Conditions inner = Conjuncts(NodeOf<FilterNode>(*rows)->condition);
      question.fenced->insert(question.fenced->begin(), inner.begin(), inner.end());
    }
  }
  JoinGraph graph = JoinGraph::Of(std::move(rows));
  GrowStars(graph);
  const bool has_facts = std::ranges::any_of(graph.inputs, StartsOnDisk);
  for (JoinInput& input : graph.inputs) {
    // A dimension that joins by something computed, as a calendar by `at::date`, can join groups.
    if (!IsInner(input) ||
        (has_facts && input.star && input.star->tables.size() == 1 && !StartsOnDisk(input))) {
      const auto place = IsInner(input) ? question.others.begin() : question.others.end();
      question.others.insert(place, std::move(input));
    } else if (!input.star) {
      return "a subquery in FROM that is more than joins and filters";
    } else if (!question.tables.empty()) {
      return kOtherJoin;
    } else {
      question.tables = std::move(input.star->tables);
      question.conditions = std::move(input.star->filters);
    }
  }
  AppendConditions(graph.conditions, question.conditions);
  if (question.facts().definition().is_resident()) {
    return "facts that are a dimension, and so in memory already";
  }
  for (const StarTable& table : question.tables) {
    if (table.scan.table->definition().is_temporary()) {
      return "a temporary table";
    }
    question.terms.AddTable(table);
  }
  return "";
}

/// A left join with a condition gives the columns of one without, where the condition holds. This
/// fills `guarded` with those, for that table and the tables that it leads to.
std::string DropJoinConditions(StarQuestion& question, Substitution& guarded) {
  std::vector<Conditions> guards(question.tables.size());
  Conditions required;
  for (std::size_t index = 1; index < question.tables.size(); ++index) {
    StarTable& table = question.tables[index];
    if ((table.condition && MayFail(*table.condition)) ||
        Substitute(table.time, guarded) != table.time) {
      return "a left join whose condition is more than a plain test";
    }
    guards[index] = guards[table.parent];
    AppendConditions(Conjuncts(std::exchange(table.condition, nullptr)), guards[index]);
    if (guards[index].empty()) {
      continue;
    }
    if (table.required) {
      AppendConditions(guards[index], required);
    }
    for (const auto& [column, id] : table.scan.columns) {
      const ExpressionPtr value = question.Read({index, column});
      guarded[id] = MakeChoice(MakeAnd(guards[index]), MakeColumn(id, value->type));
    }
  }
  for (const ExpressionPtr& condition : question.conditions) {
    required.push_back(Substitute(condition, guarded));
  }
  question.conditions = std::move(required);
  return "";
}

bool AggregatesOthers(const StarQuestion& question) {
  return std::ranges::any_of(question.parts, [&](const NamedAggregate& part) {
    Aggregate unfiltered = part.aggregate;
    unfiltered.filter = nullptr;
    return question.terms.TermOf(unfiltered).empty();
  });
}

}  // namespace

std::optional<StarQuestion> StarQuestion::Of(Plan& step, ColumnRegistry& columns,
                                             std::string& obstacle) {
  StarQuestion question;
  Substitution guarded;
  obstacle = GivesSameRowsEachTime(step) ? TakeStar(CopyOf(*step.inputs[0]), question)
                                         : "a volatile function or a recursion";
  if (obstacle.empty()) {
    obstacle = DropJoinConditions(question, guarded);
  }
  if (!obstacle.empty()) {
    return std::nullopt;
  }
  const auto guard = [&](ExpressionPtr& one) { one = Substitute(one, guarded); };
  if (question.fenced) {
    std::ranges::for_each(*question.fenced, guard);
  }
  for (JoinInput& other : question.others) {
    guard(other.join.condition);
    guard(other.join.membership);
  }
  AggregateNode node = *NodeOf<AggregateNode>(step);
  for (ExpressionPtr* expression : ExpressionsOf(node)) {
    guard(*expression);
  }
  question.groups = std::move(node.groups);
  for (const NamedAggregate& named : node.aggregates) {
    if (!AddParts(named, question, columns)) {
      obstacle = fmt::format("{}, which needs all its rows at once", columns[named.id].name);
      return std::nullopt;
    }
  }
  // Regrouping may yet move these above the join, and leave a plain star.
  if (std::ranges::any_of(question.others, IsInner) && AggregatesOthers(question)) {
    obstacle = kOtherJoin;
    return std::nullopt;
  }
  return question;
}

std::optional<StarColumn> StarQuestion::Find(ColumnId id) const {
  for (std::size_t table = 0; table < tables.size(); ++table) {
    if (const std::optional<std::size_t> column = TableColumnOf(tables[table].scan, id)) {
      return StarColumn{table, *column};
    }
  }
  return std::nullopt;
}

ExpressionPtr StarQuestion::Read(StarColumn column) const {
  const ScanNode& scan = tables[column.table].scan;
  const TableDefinition& definition = scan.table->definition();
  const ColumnId id = std::ranges::find(scan.columns, column.column, &ScanColumn::column)->id;
  if (column.column == ScanColumn::kRowId) {
    return MakeColumn(id, kBigIntType);
  }
  const bool is_valid_to = column.column == ScanColumn::kValidTo;
  return MakeColumn(id,
                    definition.columns[is_valid_to ? *definition.time_key : column.column].type);
}

ExpressionPtr StarQuestion::IsUnmatched(std::size_t table) const {
  if (table == 0 || tables[table].method == JoinMethod::kAttached) {
    return nullptr;
  }
  return MakeIsNull(Read({table, tables[table].scan.table->definition().primary_key[0]}));
}

Grain StarQuestion::GrainSeen(const Expression& expression, const Expression& column) const {
  return planning::GrainSeen(expression, column, [&](absl::TimeZone zone) {
    const auto [bounds, is_new] = time_bounds.try_emplace(column.column);
    if (is_new) {
      const StarColumn place = *Find(column.column);
      bounds->second = TimeBounds(*tables[place.table].scan.table, place.column);
    }
    return StepOfZone(zone, bounds->second.min, bounds->second.max);
  });
}

PlanPtr LeftJoin(PlanPtr rows, StarTable table, const ExpressionList& key,
                 ColumnRegistry& columns) {
  const TableDefinition& target = table.scan.table->definition();
  const auto scanned = [&](std::size_t column, const ColumnDefinition& like) {
    auto found = std::ranges::find(table.scan.columns, column, &ScanColumn::column);
    if (found == table.scan.columns.end()) {
      found = table.scan.columns.insert(found, {column, columns.Add(like.name, like.type)});
    }
    return MakeColumn(found->id, like.type);
  };
  Conditions on;
  for (std::size_t part = 0; part < key.size(); ++part) {
    const std::size_t column = target.primary_key[part];
    on.push_back(
        FoldCompare(CompareOp::kEqual, key[part], scanned(column, target.columns[column])));
  }
  if (table.time) {
    const ColumnDefinition& time_key = target.columns[*target.time_key];
    const ExpressionPtr valid_to = scanned(ScanColumn::kValidTo, time_key);
    const ExpressionPtr infinity = MakeConstant(Value::Of(time_key.type, kTimeInfinity));
    on.push_back(
        MakeCompare(CompareOp::kLessEqual, scanned(*target.time_key, time_key), table.time, {}));
    on.push_back(MakeOr({MakeCompare(CompareOp::kLess, table.time, valid_to, {}),
                         FoldCompare(CompareOp::kEqual, valid_to, infinity)}));
  }
  return PlanOf(JoinNode{JoinKind::kLeft, MakeAnd(std::move(on))}, std::move(rows),
                PlanOf(std::move(table.scan)));
}

}  // namespace orrery::planning
