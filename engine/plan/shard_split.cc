#include "engine/plan/shard_split.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/plan/plan_tree.h"
#include "engine/plan/rewrites.h"
#include "proto/types/error.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

struct MergeStep {
  std::string_view aggregate;
  std::string_view step;
};

constexpr auto kMergeSteps = std::to_array<MergeStep>({{"count", "count"},
                                                       {"sum", "sum"},
                                                       {"min", "min"},
                                                       {"max", "max"},
                                                       {"bool_and", "min"},
                                                       {"every", "min"},
                                                       {"bool_or", "max"}});

PlanPtr CopyOf(const Plan& plan) {
  auto copy = std::make_unique<Plan>(Plan{plan.node});
  for (const PlanPtr& input : plan.inputs) {
    copy->inputs.push_back(CopyOf(*input));
  }
  return copy;
}

/// Collects the shard keys that the rows read, and refuses rows that one shard cannot compute.
void FindShardColumns(const Plan& plan, std::span<const ShardKey> keys, ColumnSet& found) {
  if (NodeOf<AggregateNode>(plan) != nullptr || NodeOf<WindowNode>(plan) != nullptr ||
      NodeOf<LimitNode>(plan) != nullptr || NodeOf<SetNode>(plan) != nullptr) {
    Fail(ErrorCode::kUnsupported,
         "A query that is split over shards cannot have a subquery with an aggregate, DISTINCT, a "
         "window, LIMIT or a set operation: each shard would see only its own rows. Run the "
         "subquery first.");
  }
  for (const PlanPtr& input : plan.inputs) {
    FindShardColumns(*input, keys, found);
  }
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    const TableDefinition& table = scan->table->definition();
    for (const ScanColumn& read : scan->columns) {
      const auto is_it = [&](const ShardKey& key) {
        return absl::EqualsIgnoreCase(key.table, table.name) &&
               absl::EqualsIgnoreCase(key.column, table.columns[read.column].name);
      };
      if (read.column < table.columns.size() && std::ranges::any_of(keys, is_it)) {
        found.Add(read.id);
      }
    }
  }
}

class Splitter {
 public:
  Splitter(Query& query, std::span<const ShardKey> keys) : query_(query) {
    FlattenProjections(query);
    const Plan& below = *query.plan->inputs[0];
    whole_ = NodeOf<AggregateNode>(below);
    if (whole_ == nullptr || !whole_->grouping_sets.empty()) {
      Fail(ErrorCode::kUnsupported,
           "Only groups and aggregates can be split over shards, without HAVING, ORDER BY, LIMIT "
           "or grouping sets. Apply those to the merged result.");
    }
    rows_ = below.inputs[0].get();
    FindShardColumns(*rows_, keys, shard_columns_);
    branches_.push_back({whole_->groups});
  }

  void Run() {
    const std::vector<NamedExpression>& outputs = NodeOf<ProjectNode>(*query_.plan)->columns;
    ColumnSet shown;
    for (std::size_t index = 0; index < query_.output.size(); ++index) {
      const ExpressionPtr& output =
          std::ranges::find(outputs, query_.output[index], &NamedExpression::id)->expression;
      SplitOutput(index, *output);
      shown.AddReadBy(output);
    }
    if (!std::ranges::all_of(whole_->groups, [&](const auto& key) { return shown.Has(key.id); })) {
      Fail(ErrorCode::kUnsupported, "A query that is split over shards must select every group.");
    }
    Assemble();
  }

 private:
  /// A column of the partial result.
  struct Part {
    Field field;
    ColumnId source = 0;
  };

  void AddPart(std::size_t index, std::string_view step, ColumnId source, Type type) {
    parts_.push_back({{fmt::format("{}:{}", index + 1, step), type}, source});
  }

  void AddMeasure(std::size_t index, std::string_view step, Aggregate aggregate) {
    const ColumnId id = query_.columns.Add(aggregate.name, aggregate.type);
    AddPart(index, step, id, aggregate.type);
    branches_.front().aggregates.push_back({id, std::move(aggregate)});
  }

  void SplitOutput(std::size_t index, const Expression& output) {
    if (output.kind != ExpressionKind::kColumn) {
      Fail(
          ErrorCode::kUnsupported,
          "\"{}\" cannot be split over shards, as it is neither a group nor one aggregate. Compute "
          "it from the merged result.",
          query_.schema[index].name);
    }
    const auto named = std::ranges::find(whole_->aggregates, output.column, &NamedAggregate::id);
    if (named == whole_->aggregates.end()) {
      AddPart(index, "key", output.column, query_.schema[index].type);
    } else {
      SplitAggregate(index, named->aggregate);
    }
  }

  void SplitAggregate(std::size_t index, const Aggregate& aggregate) {
    const bool is_average = aggregate.name == "avg" && aggregate.type == kDoubleType;
    const auto* merge = std::ranges::find(kMergeSteps, aggregate.name, &MergeStep::aggregate);
    if (!is_average && merge == kMergeSteps.end()) {
      Fail(ErrorCode::kUnsupported,
           "\"{}\" cannot be split over shards. Use count, sum, avg of numbers, min, max, bool_and "
           "or bool_or.",
           query_.schema[index].name);
    }
    if (aggregate.distinct && !IsShardKey(*aggregate.arguments[0])) {
      AddDistinctValues(index, aggregate);
    } else if (is_average) {
      for (const std::string name : {"sum", "count"}) {
        AddMeasure(index, "avg_" + name,
                   BindAggregate({.name = name,
                                  .arguments = aggregate.arguments,
                                  .distinct = aggregate.distinct,
                                  .filter = aggregate.filter},
                                 {}));
      }
    } else {
      AddMeasure(index, merge->step, aggregate);
    }
  }

  /// Whether no two shards can give it the same value, other than NULL.
  bool IsShardKey(const Expression& expression) const {
    const ExpressionList& arguments = expression.arguments;
    if (expression.kind == ExpressionKind::kCase) {
      return arguments.size() == 3 && IsShardKey(*arguments[1]) &&
             arguments[2]->kind == ExpressionKind::kConstant && arguments[2]->constant.is_null();
    }
    return expression.kind == ExpressionKind::kColumn && shard_columns_.Has(expression.column);
  }

  void AddDistinctValues(std::size_t index, const Aggregate& aggregate) {
    ExpressionPtr value = aggregate.arguments[0];
    if (aggregate.filter) {
      value = MakeCase({{aggregate.filter, value}}, nullptr, {});
    }
    const ColumnId id = query_.columns.Add("value", value->type);
    AddPart(index, aggregate.name + "_distinct", id, value->type);
    branches_.push_back({whole_->groups});
    branches_.back().groups.push_back({id, value});
  }

  void Assemble() {
    SetNode all{.all = true};
    Schema schema;
    for (const Part& part : parts_) {
      all.ids.push_back(query_.columns.Add(part.field.name, part.field.type));
      schema.push_back(part.field);
    }
    std::vector<PlanPtr> inputs;
    for (const AggregateNode& branch : branches_) {
      // Distinct values bring every group with them.
      if (&branch == branches_.data() && branch.aggregates.empty() && branches_.size() > 1) {
        continue;
      }
      inputs.push_back(WithAllParts(PlanOf(branch, CopyOf(*rows_))));
      all.input_ids.push_back(OutputsOf(*inputs.back()));
    }
    query_.output = all.ids;
    query_.schema = std::move(schema);
    query_.plan = std::make_unique<Plan>(Plan{std::move(all), std::move(inputs)});
  }

  PlanPtr WithAllParts(PlanPtr branch) const {
    const ColumnSet own(OutputsOf(*branch));
    ProjectNode project;
    for (const auto& [field, source] : parts_) {
      project.columns.push_back({query_.columns.Add(field.name, field.type),
                                 own.Has(source) ? MakeColumn(source, field.type)
                                                 : MakeConstant(Value::Null(field.type))});
    }
    return PlanOf(std::move(project), std::move(branch));
  }

  Query& query_;
  const AggregateNode* whole_ = nullptr;
  const Plan* rows_ = nullptr;
  ColumnSet shard_columns_;
  /// The partial aggregates, and then the groups with the values of each DISTINCT.
  std::vector<AggregateNode> branches_;
  std::vector<Part> parts_;
};

}  // namespace
}  // namespace orrery::planning

namespace orrery {

Query PartialQuery(Query query, std::span<const ShardKey> keys) {
  planning::Splitter(query, keys).Run();
  return query;
}

}  // namespace orrery
