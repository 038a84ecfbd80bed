#include "engine/plan/arrays/key_codes.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/logical/plan_visits.h"
#include "engine/operators/join_keys.h"
#include "engine/operators/sequences/code_values.h"
#include "engine/plan/arrays/codes.h"
#include "engine/plan/key_join.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/rewrites.h"
#include "engine/scan/arrays/table_with_codes.h"

namespace orrery::planning {
namespace {

// So few texts are joined as quickly as their codes.
constexpr Code kMinCodes = 1000;

const KeySpace* SpaceOnDisk(const Table& table, std::size_t column) {
  return table.definition().is_resident() ? nullptr : CodeSpaceOf(table, column);
}

/// Null also where the values themselves serve a join better: they may find a row by its key, or
/// skip and merge blocks.
const KeySpace* SpaceForJoins(const Table& table, std::size_t column) {
  const TableDefinition& definition = table.definition();
  const std::vector<std::size_t> order = StoredOrder(table);
  const bool is_ordered = definition.parent_key ? std::ranges::count(order, column) > 0
                                                : !order.empty() && order.front() == column;
  if (is_ordered || std::ranges::count(definition.primary_key, column) > 0 ||
      column >= definition.columns.size() ||
      definition.columns[column].type.physical() == Physical::kInt64) {
    return nullptr;
  }
  const KeySpace* space = SpaceOnDisk(table, column);
  return space != nullptr && space->size() >= kMinCodes ? space : nullptr;
}

/// The key that one term of a join's condition compares, if both sides are bare columns.
std::optional<JoinKeys> ColumnKeyOf(const ExpressionPtr& term, const ColumnSet& left) {
  JoinKeys keys = JoinKeys::Of({&term, 1}, left);
  return keys.size() == 1 && keys.left[0]->kind == ExpressionKind::kColumn &&
                 keys.right[0]->kind == ExpressionKind::kColumn
             ? std::optional(std::move(keys))
             : std::nullopt;
}

class CodeReader {
 public:
  CodeReader(ColumnRegistry& columns, MemoryBudget& memory) : columns_(columns), memory_(memory) {}

  /// Returns whether any codes are of use.
  bool NoteSpaces(Plan& plan) {
    for (const PlanPtr& input : plan.inputs) {
      NoteSpaces(*input);
    }
    if (const auto* join = NodeOf<JoinNode>(plan)) {
      NoteJoinedSpaces(plan, join->condition);
      NoteJoinedSpaces(plan, join->membership);
    } else if (const auto* window = NodeOf<WindowNode>(plan)) {
      KeepAsValues(plan, window->partition);
    } else if (const auto* node = NodeOf<AggregateNode>(plan)) {
      for (const auto& [id, aggregate] : node->aggregates) {
        if (aggregate.is_funnel()) {
          KeepAsValues(plan, OutputsOf(plan));
        }
        for (const ExpressionPtr& argument : aggregate.arguments) {
          if (const CodeFinder* finder = CodeFinder::Of(*argument)) {
            asked_.insert(finder->space);
          }
        }
      }
    }
    return !joined_.empty() || !asked_.empty();
  }

  /// A column that holds the codes of another.
  struct Twin {
    ExpressionPtr code;
    const KeySpace* space = nullptr;
    bool serves_joins = false;
  };
  using Twins = std::map<ColumnId, Twin>;

  /// The plan gives what it did, and the twins that this returns.
  Twins AddTwins(PlanPtr& plan) {
    if (auto* scan = NodeOf<ScanNode>(*plan)) {
      return AddToScan(*scan);
    }
    if (NodeOf<SetNode>(*plan) != nullptr) {
      return AddToSet(plan);
    }
    Twins twins;
    for (PlanPtr& input : plan->inputs) {
      twins.merge(AddTwins(input));
    }
    if (auto* project = NodeOf<ProjectNode>(*plan)) {
      return AddToProject(*project, twins);
    }
    if (NodeOf<AggregateNode>(*plan) != nullptr) {
      return AddToAggregate(plan, twins);
    }
    if (auto* join = NodeOf<JoinNode>(*plan); join != nullptr && !twins.empty()) {
      const ColumnSet left(OutputsOf(*plan->inputs[0]));
      CompareCodes(join->condition, left, twins);
      CompareCodes(join->membership, left, twins);
    }
    return twins;
  }

  [[nodiscard]] std::vector<std::shared_ptr<const Table>> tables() const {
    std::vector<std::shared_ptr<const Table>> tables;
    for (const auto& [table, view] : views_) {
      tables.push_back(view);
    }
    std::erase(tables, nullptr);
    return tables;
  }

 private:
  void KeepAsValues(const Plan& plan, const Layout& ids) {
    for (const ColumnId id : ids) {
      kept_as_values_.insert(TraceCodeSpace(plan, id, SpaceForJoins));
    }
  }

  void NoteJoinedSpaces(const Plan& join, const ExpressionPtr& condition) {
    const Conditions terms = Conjuncts(condition);
    const auto compares_texts = [](const ExpressionPtr& term) {
      const Expression& test = term->kind == ExpressionKind::kNot ? *term->arguments[0] : *term;
      return test.arguments.size() == 2 && test.arguments[0]->type.physical() != Physical::kInt64;
    };
    for (const ExpressionPtr& term : terms) {
      const std::optional<JoinKeys> key =
          compares_texts(term) ? ColumnKeyOf(term, ColumnSet(OutputsOf(*join.inputs[0])))
                               : std::nullopt;
      if (!key) {
        continue;
      }
      const std::array ids{key->left[0]->column, key->right[0]->column};
      const std::array spaces{TraceCodeSpace(*join.inputs[0], ids[0], SpaceForJoins),
                              TraceCodeSpace(*join.inputs[1], ids[1], SpaceForJoins)};
      for (std::size_t side = 0; side < 2; ++side) {
        if (spaces[side] != nullptr && spaces[0] == spaces[1]) {
          joined_.insert(spaces[side]);
        } else if (IsComputedColumn(*join.inputs[side], ids[side])) {
          kept_as_values_.insert(spaces[side]);
        }
      }
    }
  }

  /// All scans of a table get the same view, so that repeated subqueries stay alike.
  const TableWithCodes* ViewOf(const Table& table) {
    const auto [entry, is_new] = views_.try_emplace(&table);
    std::vector<std::size_t> sources;
    for (std::size_t column = 0; is_new && column < table.definition().columns.size(); ++column) {
      if (ServesJoins(table, column) ||
          (asked_.contains(table.key_space(column)) && SpaceOnDisk(table, column) != nullptr)) {
        sources.push_back(column);
      }
    }
    if (!sources.empty()) {
      entry->second = std::make_shared<TableWithCodes>(table, std::move(sources), memory_);
    }
    return entry->second.get();
  }

  [[nodiscard]] bool ServesJoins(const Table& table, std::size_t column) const {
    const KeySpace* space = table.key_space(column);
    return joined_.contains(space) && !kept_as_values_.contains(space) &&
           SpaceForJoins(table, column) != nullptr;
  }

  Twin NewTwin(ColumnId id, Twin like) {
    like.code = MakeColumn(columns_.Add(columns_[id].name, kBigIntType), kBigIntType);
    return like;
  }

  /// Null unless the expression is a column that has one.
  static const Twin* TwinOf(const Expression& expression, const Twins& twins) {
    const auto found =
        expression.kind == ExpressionKind::kColumn ? twins.find(expression.column) : twins.end();
    return found != twins.end() ? &found->second : nullptr;
  }

  Twins AddToScan(ScanNode& scan) {
    const Table& table = *scan.table;
    const TableWithCodes* view = ViewOf(table);
    if (view == nullptr) {
      return {};
    }
    Twins twins;
    scan.table = view;
    for (const auto& [column, id] : std::vector(scan.columns)) {
      if (const std::optional<std::size_t> codes = view->CodesOf(column)) {
        twins[id] = NewTwin(id, {nullptr, table.key_space(column), ServesJoins(table, column)});
        scan.columns.push_back({*codes, twins[id].code->column});
      }
    }
    return twins;
  }

  Twins AddToProject(ProjectNode& project, const Twins& below) {
    Twins twins;
    for (const auto& [id, expression] : std::vector(project.columns)) {
      if (const Twin* twin = TwinOf(*expression, below)) {
        twins[id] = NewTwin(id, *twin);
        project.columns.push_back({twins[id].code->column, twin->code});
      }
    }
    return twins;
  }

  Twins AddToAggregate(PlanPtr& plan, const Twins& below) {
    AggregateNode& node = *NodeOf<AggregateNode>(*plan);
    for (auto& [id, aggregate] : node.aggregates) {
      for (ExpressionPtr& argument : aggregate.arguments) {
        const bool finds_code = CodeFinder::Of(*argument) != nullptr;
        const Twin* twin = TwinOf(finds_code ? *argument->arguments[0] : *argument, below);
        if (twin != nullptr &&
            (finds_code || (twin->serves_joins && aggregate.Is(AggregateKind::kCount)))) {
          argument = twin->code;
        }
      }
    }
    Twins twins;
    for (NamedExpression& group : node.groups) {
      if (const Twin* twin = TwinOf(*group.expression, below); twin && twin->serves_joins) {
        const Twin& own = twins[group.id] = NewTwin(group.id, *twin);
        group = {own.code->column, twin->code};
      }
    }
    RestoreValues(plan, twins);
    return twins;
  }

  Twins AddToSet(PlanPtr& plan) {
    std::vector<Twins> inputs;
    for (PlanPtr& input : plan->inputs) {
      inputs.push_back(AddTwins(input));
    }
    SetNode& set = *NodeOf<SetNode>(*plan);
    Twins twins;
    for (std::size_t position = 0; position < set.ids.size() && !set.recursion; ++position) {
      std::vector<Twin> found;
      for (std::size_t input = 0; input < inputs.size(); ++input) {
        const auto twin = inputs[input].find(set.input_ids[input][position]);
        if (twin != inputs[input].end() && twin->second.serves_joins &&
            (found.empty() || found[0].space == twin->second.space)) {
          found.push_back(twin->second);
        }
      }
      if (found.size() == inputs.size()) {
        ColumnId& id = set.ids[position];
        const Twin& own = twins[id] = NewTwin(id, found[0]);
        id = own.code->column;
        for (std::size_t input = 0; input < inputs.size(); ++input) {
          set.input_ids[input][position] = found[input].code->column;
        }
      }
    }
    RestoreValues(plan, twins);
    return twins;
  }

  /// For a plan that gives the twins in place of their columns.
  void RestoreValues(PlanPtr& plan, const Twins& twins) const {
    if (twins.empty()) {
      return;
    }
    const Layout passed = OutputsOf(*plan);
    ProjectNode project{ColumnsAs(passed, passed, columns_)};
    for (const auto& [id, twin] : twins) {
      project.columns.push_back({id, ValueOfCode(twin.code, *twin.space, columns_[id].type)});
    }
    plan = PlanOf(std::move(project), std::move(plan));
  }

  static void CompareCodes(ExpressionPtr& condition, const ColumnSet& left_columns,
                           const Twins& twins) {
    Conditions terms = Conjuncts(condition);
    for (ExpressionPtr& term : terms) {
      const std::optional<JoinKeys> key = ColumnKeyOf(term, left_columns);
      const Twin* left = key ? TwinOf(*key->left[0], twins) : nullptr;
      const Twin* right = key ? TwinOf(*key->right[0], twins) : nullptr;
      if (left == nullptr || right == nullptr || left->space != right->space ||
          !left->serves_joins || !right->serves_joins) {
        continue;
      }
      // No value has the code 0, and a plain equality makes the quicker join.
      const auto side = [&](const ExpressionPtr& code) {
        return key->nulls_match[0] ? MakeCoalesce({code, MakeConstant(Value::BigInt(0))}, {})
                                   : code;
      };
      term = MakeCompare(CompareOp::kEqual, side(left->code), side(right->code), {});
      condition = MakeAnd(terms);
    }
  }

  ColumnRegistry& columns_;
  MemoryBudget& memory_;
  /// Those whose values a join compares, and those in which an aggregate asks for codes.
  std::set<const KeySpace*> joined_;
  std::set<const KeySpace*> asked_;
  /// A join to other texts needs them as bare columns, and so does a pass in stored order.
  std::set<const KeySpace*> kept_as_values_;
  /// Null for a table that needs none.
  std::map<const Table*, std::shared_ptr<const TableWithCodes>> views_;
};

}  // namespace

std::vector<std::shared_ptr<const Table>> ReadKeysAsCodes(Query& query,
                                                          const TaskContext& context) {
  CodeReader reader(query.columns, context.memory);
  if (reader.NoteSpaces(*query.plan)) {
    reader.AddTwins(query.plan);
    FlattenProjections(query);
    PrunePlan(query);
  }
  return reader.tables();
}

}  // namespace orrery::planning
