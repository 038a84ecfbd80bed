#include "engine/shard/spread.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"
#include "engine/plan/plan_tree.h"
#include "proto/types/error.h"

namespace orrery::shard {
namespace {

using planning::Conditions;

/// Integers hash alike at every width.
const Expression& WithoutIntegerCasts(const Expression& value) {
  const Expression* bare = &value;
  while (bare->kind == ExpressionKind::kCast && bare->type.is_integer() &&
         bare->arguments[0]->type.is_integer()) {
    bare = bare->arguments[0].get();
  }
  return *bare;
}

bool IsEquality(const ExpressionPtr& condition) {
  return condition->kind == ExpressionKind::kCompare && condition->compare == CompareOp::kEqual;
}

[[noreturn]] void RefuseStep(std::string_view step, const Spread& input) {
  Fail(ErrorCode::kUnsupported,
       "{} needs rows of \"{}\" from several shards, so shards can do it only by the shard key. "
       "Query the rows before that step, and do the rest in Spark.",
       step, input.split_table);
}

class SpreadFinder {
 public:
  /// `above` are conditions that the plan's rows must meet later.
  SpreadFinder(const Plan& plan, const ShardRecord& record, Conditions above = {})
      : plan_(plan), record_(record), above_(std::move(above)) {}

  [[nodiscard]] Spread Find() const { return std::visit(*this, plan_.node); }

  Spread operator()(const ValuesNode& /*node*/) const { return {}; }
  Spread operator()(const LastRoundNode& /*node*/) const { return {}; }
  Spread operator()(const SortNode& /*node*/) const { return Input(0); }
  Spread operator()(const ExpandNode& /*node*/) const { return Input(0); }
  Spread operator()(const ProjectNode& node) const { return Computed(Input(0), node.columns); }
  Spread operator()(const FilterNode& node) const { return Input(0, AboveAnd(node.condition)); }

  Spread operator()(const ScanNode& node) const {
    const TableDefinition& table = node.table->definition();
    const std::optional<std::size_t> key = record_.KeyOf(table);
    if (!key) {
      return {};
    }
    std::set<ColumnId> keys;
    for (const ScanColumn& column : node.columns) {
      if (column.column == *key) {
        keys.insert(column.id);
      }
    }
    return {table.name, keys, keys};
  }

  Spread operator()(const LimitNode& /*node*/) const {
    if (const Spread input = Input(0); input.is_split()) {
      Fail(ErrorCode::kUnsupported,
           "On shards, a LIMIT over \"{}\" can only be that of the outermost query.",
           input.split_table);
    }
    return {};
  }

  Spread operator()(const AggregateNode& node) const {
    const Spread input = Input(0);
    if (input.is_split() && !input.KeepsGroupsWhole(node)) {
      RefuseStep("A grouping that a join, a window or another grouping reads", input);
    }
    Spread output = Computed(input, node.groups);
    if (!node.grouping_sets.empty()) {
      output.keys_with_nulls.clear();
    }
    return output;
  }

  Spread operator()(const WindowNode& node) const {
    Spread input = Input(0);
    const auto is_key = [&](ColumnId id) { return input.keys_with_nulls.contains(id); };
    if (input.is_split() && std::ranges::none_of(node.partition, is_key)) {
      RefuseStep("A window function, DISTINCT ON or WITH TIES", input);
    }
    return input;
  }

  Spread operator()(const SetNode& node) const {
    const std::set<ColumnId> ids(node.ids.begin(), node.ids.end());
    Spread output{{}, ids, ids};
    bool has_whole_input = false;
    for (std::size_t index = 0; index < plan_.inputs.size(); ++index) {
      const Spread input = Input(index);
      has_whole_input |= !input.is_split();
      output.split_table = std::max(output.split_table, input.split_table);
      for (std::size_t column = 0; column < node.ids.size(); ++column) {
        if (!input.keys.contains(node.input_ids[index][column])) {
          output.keys.erase(node.ids[column]);
        }
        if (!input.keys_with_nulls.contains(node.input_ids[index][column])) {
          output.keys_with_nulls.erase(node.ids[column]);
        }
      }
    }
    if (output.is_split() && node.recursion) {
      Fail(ErrorCode::kUnsupported,
           "On shards, a recursive query can read only copied tables, and \"{}\" is split.",
           output.split_table);
    }
    const bool compares_rows = node.kind != SetKind::kUnion || !node.all;
    if (output.is_split() &&
        (has_whole_input || (compares_rows && output.keys_with_nulls.empty()))) {
      RefuseStep("This UNION, INTERSECT or EXCEPT", output);
    }
    return output;
  }

  Spread operator()(const JoinNode& node) const {
    const bool is_inner = node.kind == JoinKind::kInner;
    const Conditions conditions = is_inner ? AboveAnd(node.condition) : Conjuncts(node.condition);
    const Conditions none;
    const Conditions& for_left = node.kind == JoinKind::kFull ? none : above_;
    Spread left = Input(0, is_inner ? conditions : for_left);
    const Spread right = Input(1, is_inner ? conditions : none);
    CheckJoin(node.kind, left, right, conditions);

    Spread output = std::move(left);
    output.split_table = std::max(output.split_table, right.split_table);
    output.keys.insert(right.keys.begin(), right.keys.end());
    if (is_inner) {
      output.keys_with_nulls.insert(right.keys_with_nulls.begin(), right.keys_with_nulls.end());
      AddEqualColumns(conditions, output);
    } else if (node.kind == JoinKind::kFull) {
      output.keys_with_nulls.clear();
    }
    return output;
  }

 private:
  [[nodiscard]] Spread Input(std::size_t index, Conditions conditions = {}) const {
    const Plan& input = *plan_.inputs[index];
    const ColumnSet columns(planning::OutputsOf(input));
    std::erase_if(conditions, [&](const ExpressionPtr& term) { return !columns.Covers(term); });
    return SpreadFinder(input, record_, std::move(conditions)).Find();
  }

  [[nodiscard]] Conditions AboveAnd(const ExpressionPtr& condition) const {
    Conditions conditions = Conjuncts(condition);
    planning::AppendConditions(above_, conditions);
    return conditions;
  }

  static Spread Computed(const Spread& input, const std::vector<NamedExpression>& columns) {
    Spread output{input.split_table};
    for (const auto& [id, value] : columns) {
      if (input.IsKey(*value)) {
        output.keys.insert(id);
      }
      if (input.IsKeyWithNulls(*value)) {
        output.keys_with_nulls.insert(id);
      }
    }
    return output;
  }

  static void CheckJoin(JoinKind kind, const Spread& left, const Spread& right,
                        const Conditions& conditions) {
    const auto joins_keys = [&](const ExpressionPtr& term) {
      const std::vector<ExpressionPtr>& sides = term->arguments;
      return IsEquality(term) && ((left.IsKey(*sides[0]) && right.IsKey(*sides[1])) ||
                                  (left.IsKey(*sides[1]) && right.IsKey(*sides[0])));
    };
    if (left.is_split() && right.is_split()) {
      if (std::ranges::none_of(conditions, joins_keys)) {
        Fail(ErrorCode::kUnsupported,
             R"("{}" and "{}" are both split, so shards can join them only on their shard keys.)",
             left.split_table, right.split_table);
      }
    } else if (right.is_split() ? kind != JoinKind::kInner
                                : left.is_split() && kind == JoinKind::kFull) {
      RefuseStep("An outer join or subquery from a copied table", left.is_split() ? left : right);
    }
  }

  static void AddEqualColumns(const Conditions& conditions, Spread& spread) {
    for (const ExpressionPtr& term : conditions) {
      for (std::size_t side = 0; IsEquality(term) && side < 2; ++side) {
        const Expression& column = WithoutIntegerCasts(*term->arguments[side]);
        const Expression& other = *term->arguments[1 - side];
        if (column.kind == ExpressionKind::kColumn && column.type.id != TypeId::kNumeric &&
            spread.IsKey(other)) {
          spread.keys.insert(column.column);
          spread.keys_with_nulls.insert(column.column);
        }
      }
    }
  }

  const Plan& plan_;
  const ShardRecord& record_;
  const Conditions above_;
};

}  // namespace

bool Spread::IsKey(const Expression& value) const {
  const Expression& bare = WithoutIntegerCasts(value);
  if (bare.kind != ExpressionKind::kCase) {
    return bare.kind == ExpressionKind::kColumn && keys.contains(bare.column);
  }
  for (std::size_t index = 0; index < bare.arguments.size(); ++index) {
    const bool is_result = index % 2 == 1 || index + 1 == bare.arguments.size();
    if (is_result && !IsNullConstant(bare.arguments[index]) && !IsKey(*bare.arguments[index])) {
      return false;
    }
  }
  return true;
}

bool Spread::IsKeyWithNulls(const Expression& value) const {
  const Expression& bare = WithoutIntegerCasts(value);
  return bare.kind == ExpressionKind::kColumn && keys_with_nulls.contains(bare.column);
}

bool Spread::KeepsGroupsWhole(const AggregateNode& node) const {
  const auto is_key = [&](const NamedExpression& group) {
    return IsKeyWithNulls(*group.expression);
  };
  return std::ranges::any_of(node.groups, is_key) &&
         std::ranges::all_of(node.grouping_sets, [&](const std::vector<std::size_t>& set) {
           return std::ranges::any_of(
               set, [&](std::size_t group) { return is_key(node.groups[group]); });
         });
}

Spread SpreadOf(const Plan& plan, const ShardRecord& record) {
  return SpreadFinder(plan, record).Find();
}

}  // namespace orrery::shard
