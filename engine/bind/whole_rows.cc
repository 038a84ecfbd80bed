#include "engine/bind/whole_rows.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/bind/plan_walk.h"
#include "engine/functions/json_functions.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/sql_limits.h"

namespace orrery::binder {

struct OuterSide {
  Plan& join;
  std::size_t input;
  /// True where the side has a row, and else NULL. Added on first use.
  std::optional<ColumnId> marker;
};

namespace {

struct RowTaker {
  std::string_view name;
  Type type;
  /// Its arguments are keys and values in turn, and a key is no row.
  bool has_keys = false;
};

constexpr auto kRowTakers = std::to_array<RowTaker>({
    {"to_json", kJsonType},
    {"to_jsonb", kJsonbType},
    {"array_to_json", kJsonType},
    {"json_agg", kJsonType},
    {"jsonb_agg", kJsonbType},
    {"json_build_array", kJsonType},
    {"jsonb_build_array", kJsonbType},
    {"json_build_object", kJsonType, true},
    {"jsonb_build_object", kJsonbType, true},
    {"json_object_agg", kJsonType, true},
    {"jsonb_object_agg", kJsonbType, true},
});

bool HasStep(const Plan& plan, const Plan& step) {
  return &plan == &step || std::ranges::any_of(plan.inputs, [&](const PlanPtr& input) {
    return HasStep(*input, step);
  });
}

/// Null if the row is always there. A row of NULLs is not a missing row.
ExpressionPtr PresenceOf(Binding& binding, const FoundRange& found) {
  OuterSide* side = found.range->outer_side.get();
  if (side == nullptr) {
    return nullptr;
  }
  // A table's key serves as well, and a GROUP BY may have it.
  if (auto* scan = std::get_if<ScanNode>(&side->join.inputs[side->input]->node);
      scan != nullptr && !scan->table->definition().primary_key.empty()) {
    const Origin key{scan, scan->table->definition().primary_key[0]};
    for (const NamedValue& column : found.range->columns) {
      if (const Origin* origin = binding.OriginOf(*column.value);
          origin != nullptr && *origin == key) {
        return MakeNot(MakeIsNull(column.value));
      }
    }
  }
  if (!side->marker) {
    side->marker = AddColumns(binding, side->join.inputs[side->input],
                              std::array{MakeConstant(Value::Boolean(true))})[0];
  }
  const auto holder = std::ranges::find_if(
      found.scope->inputs, [&](const PlanPtr* input) { return HasStep(**input, side->join); });
  Require(holder != found.scope->inputs.end(), "a visible table's join is in its scope");
  return CarryUp(binding, ***holder, *side->marker);
}

ExpressionPtr BindRowAsObject(const Clause& clause, const ast::Expr& syntax, Type type,
                              ExpressionPtr pretty) {
  Binding& binding = clause.binding;
  const NestingLevel level(binding.expression_depth, kMaxNesting, "Expressions", syntax.position);
  std::vector<std::string> names;
  ExpressionList fields;
  const auto add_columns = [&](const ast::Expr& star) {
    for (NamedValue& column : ExpandStar(binding, clause.scope, star)) {
      names.push_back(std::move(column.name));
      fields.push_back(std::move(column.value));
    }
  };
  if (syntax.kind != ast::ExprKind::kRow) {
    const FoundRange found = FindWholeRange(clause.binding, clause.scope, syntax.names);
    if (found.range == nullptr) {
      Reject(syntax.position, "A whole row must name an item of FROM, as in t.*.");
    }
    add_columns(syntax);
    if (ExpressionPtr present = PresenceOf(binding, found)) {
      pretty = MakeCase({{std::move(present), std::move(pretty)}}, nullptr, binding.expressions);
    }
    return MakeJsonRow(names, std::move(fields), type, std::move(pretty), binding.expressions);
  }
  for (const ast::Expr& field : syntax.arguments) {
    if (field.kind == ast::ExprKind::kStar) {
      add_columns(field);
    } else if (IsWholeRow(clause, field)) {
      fields.push_back(BindRowAsObject(clause, field, type, MakeConstant(Value::Boolean(false))));
    } else {
      fields.push_back(BindExpression(clause, field));
    }
  }
  names.clear();
  while (names.size() < fields.size()) {
    names.push_back(fmt::format("f{}", names.size() + 1));
  }
  return MakeJsonRow(names, std::move(fields), type, std::move(pretty), binding.expressions);
}

/// `array_agg(t)` or `ARRAY[ROW(...)]` as an array of objects. Null for anything else.
ExpressionPtr BindArrayOfRows(const Clause& clause, const ast::Expr& syntax, Type type) {
  const bool is_array = syntax.kind == ast::ExprKind::kArray ||
                        (syntax.kind == ast::ExprKind::kCall && syntax.text == "array_agg");
  const auto is_row = [&](const ast::Expr& item) { return IsWholeRow(clause, item); };
  if (!is_array || std::ranges::none_of(syntax.arguments, is_row)) {
    return nullptr;
  }
  ast::Expr objects = syntax;
  for (ast::Expr& item : objects.arguments) {
    if (is_row(item)) {
      ast::Expr call{ast::ExprKind::kCall, item.position, "to_" + type.ToString()};
      call.arguments.push_back(std::move(item));
      item = std::move(call);
    }
  }
  return BindExpression(clause, objects);
}

}  // namespace

bool IsWholeRow(const Clause& clause, const ast::Expr& syntax) {
  if (syntax.kind != ast::ExprKind::kColumn) {
    return syntax.kind == ast::ExprKind::kRow || syntax.kind == ast::ExprKind::kStar;
  }
  for (const Scope* level = &clause.scope; level != nullptr; level = level->environment.outer) {
    if (syntax.names.size() > 1 || FindByName(level->names->columns, syntax.names[0]) != nullptr) {
      return false;
    }
  }
  const Range* range = FindWholeRange(clause.binding, clause.scope, syntax.names).range;
  return range != nullptr && !range->is_value;
}

ExpressionPtr BindRowToJson(const Clause& clause, const ast::Expr& call) {
  const std::span<const ast::Expr> arguments = call.arguments;
  if (call.text != "row_to_json" || arguments.empty() || arguments.size() > 2 ||
      !IsWholeRow(clause, arguments[0])) {
    return nullptr;
  }
  return BindRowAsObject(clause, arguments[0], kJsonType,
                         arguments.size() == 1
                             ? MakeConstant(Value::Boolean(false))
                             : MakeCondition(BindExpression(clause, arguments[1]), call.text));
}

ExpressionPtr BindRowArgument(const Clause& clause, const ast::Expr& call, std::size_t argument) {
  const ast::Expr& syntax = call.arguments[argument];
  const auto* taker = std::ranges::find(kRowTakers, call.text, &RowTaker::name);
  if (taker == kRowTakers.end()) {
    return nullptr;
  }
  if (!IsWholeRow(clause, syntax)) {
    return BindArrayOfRows(clause, syntax, taker->type);
  }
  if (taker->has_keys && argument % 2 == 0) {
    Reject(syntax.position, "The key of a JSON object cannot be a row.");
  }
  return BindRowAsObject(clause, syntax, taker->type, MakeConstant(Value::Boolean(false)));
}

ExpressionPtr BindTrueType(const Clause& clause, const ast::Expr& call) {
  if (call.text != "_pg_truetypid" && call.text != "_pg_truetypmod") {
    return nullptr;
  }
  const auto is_range = [&](const ast::Expr& row) {
    return IsWholeRow(clause, row) &&
           FindWholeRange(clause.binding, clause.scope, row.names).range != nullptr;
  };
  if (call.arguments.size() != 2 || !std::ranges::all_of(call.arguments, is_range)) {
    Reject(call.position, "{}() takes a row of pg_attribute and one of pg_type: (a.*, t.*).",
           call.text);
  }
  // They look through a domain, and there are none.
  ast::Names column = call.arguments[0].names;
  column.push_back({call.text == "_pg_truetypid" ? "atttypid" : "atttypmod", call.position});
  return ResolveColumn(clause.binding, clause.scope, column).value;
}

void BindCountedRow(const Clause& clause, const ast::Expr& row, AggregateCall& count) {
  count.counts_rows = true;
  if (row.kind == ast::ExprKind::kRow) {
    count.arguments = BindExpressions(clause, row.arguments);
    return;
  }
  const FoundRange found = FindWholeRange(clause.binding, clause.scope, row.names);
  if (found.range == nullptr) {
    Reject(row.position, "A whole row must name an item of FROM, as in t.*.");
  }
  for (const NamedValue& column : found.range->columns) {
    if (count.distinct || count.arguments.empty()) {
      NoteDependency(clause.binding, *column.value);
      count.arguments.push_back(column.value);
    }
  }
  count.filter = PresenceOf(clause.binding, found);
}

void NoteOuterSide(Plan& join, std::size_t input, std::span<Range> ranges) {
  const auto side = std::make_shared<OuterSide>(OuterSide{join, input});
  for (Range& range : ranges) {
    // The nearest outer join tells, since those above it make its marker NULL too.
    range.outer_side = range.outer_side ? range.outer_side : side;
  }
}

}  // namespace orrery::binder
