#include "engine/plan/rollups/rollup_rows.h"

#include <algorithm>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/plan/planner.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/rewrites.h"
#include "engine/plan/rollups/bound_shape.h"
#include "engine/plan/rollups/parts.h"
#include "engine/plan/rollups/wanted_shape.h"
#include "proto/types/error.h"

namespace orrery::planning {
namespace {

[[noreturn]] void RefuseDefinition(std::string_view obstacle) {
  Fail(ErrorCode::kUnsupported,
       "A materialized view must be a star aggregate, and this one has {}. Use CREATE VIEW, or "
       "CREATE TABLE AS for a copy of its rows.",
       obstacle);
}

Plan& AggregateOfView(Plan& step) {
  if (NodeOf<AggregateNode>(step) != nullptr) {
    return step;
  }
  if (NodeOf<LimitNode>(step) != nullptr) {
    RefuseDefinition("a LIMIT or OFFSET");
  }
  if (NodeOf<WindowNode>(step) != nullptr) {
    RefuseDefinition("a window function");
  }
  if (NodeOf<SetNode>(step) != nullptr) {
    RefuseDefinition("a UNION, INTERSECT or EXCEPT");
  }
  if (NodeOf<ExpandNode>(step) != nullptr) {
    RefuseDefinition("a set-returning function");
  }
  if (IsVolatileStep(step)) {
    RefuseDefinition("a volatile function");
  }
  if (step.inputs.size() != 1) {
    const bool aggregates =
        AnyStep(step, [](const Plan& one) { return NodeOf<AggregateNode>(one) != nullptr; });
    RefuseDefinition(aggregates ? "a join or a subquery outside its aggregate"
                                : "no GROUP BY or aggregate");
  }
  return AggregateOfView(*step.inputs[0]);
}

/// A count takes little room, and lets a sum serve the average too.
void CountWhatIsSummed(AggregateNode& node, ColumnRegistry& columns) {
  for (const NamedAggregate& named : std::vector(node.aggregates)) {
    if (const Aggregate& sum = named.aggregate; sum.Is(AggregateKind::kSum) && !sum.distinct) {
      node.aggregates.push_back(
          {columns.Add("count", kBigIntType),
           BindAggregate({.name = "count", .arguments = sum.arguments, .filter = sum.filter}, {})});
    }
  }
}

StarQuestion QuestionOfView(Query& view_query) {
  Normalise(view_query);
  Plan& aggregate = AggregateOfView(*view_query.plan);
  CountWhatIsSummed(*NodeOf<AggregateNode>(aggregate), view_query.columns);
  std::string obstacle;
  std::optional<StarQuestion> question = StarQuestion::Of(aggregate, view_query.columns, obstacle);
  if (!question || !question->others.empty()) {
    RefuseDefinition(question
                         ? "a subquery, or a join that is not from stored columns to a primary key"
                         : obstacle);
  }
  return *std::move(question);
}

Shape ShapeOf(const RollupDefinition& definition) {
  std::optional<Shape> shape = Shape::Parse(definition.shape);
  if (!shape) {
    Fail(ErrorCode::kUnsupported, "Another version of Orrery wrote this rollup.");
  }
  return *std::move(shape);
}

TableFinder FinderAmong(std::vector<const Table*> tables) {
  return [tables = std::move(tables)](TableId id) {
    // The facts may show only some blocks, and be joined to themselves whole.
    const auto found = std::find_if(tables.rbegin(), tables.rend(),
                                    [&](const Table* one) { return one->definition().id == id; });
    return found == tables.rend() ? nullptr : *found;
  };
}

void RunInto(Query query, const TaskContext& context, const RollupRowSink& sink) {
  RunningQuery running(std::move(query), context);
  while (std::optional<Batch> batch = running.Next()) {
    sink(*std::move(batch));
  }
}

}  // namespace
}  // namespace orrery::planning

namespace orrery {

RollupDefinition DefineRollup(Query view_query, Query for_another) {
  using namespace planning;
  const StarQuestion question = QuestionOfView(view_query);
  const StarQuestion other = QuestionOfView(for_another);
  return BoundShape(ShapeToDeclare(question, other), FinderAmong(ScannedTables(*view_query.plan)))
      .Definition();
}

void ComputePiece(const RollupDefinition& definition, std::span<const Table* const> tables,
                  std::int64_t now, const TaskContext& context, const RollupRowSink& sink) {
  using namespace planning;
  const BoundShape bound(ShapeOf(definition), FinderAmong({tables.begin(), tables.end()}));
  RunInto(bound.RowsOf(*tables[0], now), context, sink);
}

void MergePieces(const RollupDefinition& definition, const Table& rows, const TaskContext& context,
                 const RollupRowSink& sink) {
  using namespace planning;
  const Shape shape = ShapeOf(definition);
  ColumnRegistry columns;
  ScanNode scan{&rows};
  AggregateNode node;
  for (std::size_t index = 0; index < definition.columns.size(); ++index) {
    const RollupColumn& column = definition.columns[index];
    scan.columns.push_back({index, columns.Add(column.name, column.type)});
    const ExpressionPtr value = ColumnFor(scan.columns.back().id, columns);
    const ColumnId id = columns.Add(column.name, column.type);
    if (index < shape.groups.size()) {
      node.groups.push_back({id, value});
    } else {
      const Aggregate part =
          OutlineOfAggregate(shape.measures[index - shape.groups.size()], column.type);
      node.aggregates.push_back({id, MergeOf(part, value)});
    }
  }
  RunInto(SortedGroups(std::move(node), PlanOf(std::move(scan)), std::move(columns)), context,
          sink);
}

}  // namespace orrery
