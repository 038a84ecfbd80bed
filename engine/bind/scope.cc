#include "engine/bind/scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/bind/paths.h"
#include "engine/bind/plan_walk.h"
#include "engine/bind/records.h"
#include "engine/bind/view_text.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

using NameSpan = std::span<const ast::Name>;

/// The item of FROM that a reference starts with, if any, and the names from its own on.
struct NamedRange {
  const Range* range = nullptr;
  NameSpan names;
};

/// `least_rest` is how many names must follow the table's.
NamedRange FindRange(const Binding& binding, const VisibleNames& visible, NameSpan names,
                     std::size_t least_rest) {
  const std::size_t schema =
      names.size() > 2 + least_rest && SameName(names[0].text, kCatalogName) ? 1 : 0;
  for (const Range& range : visible.ranges) {
    if (names.size() > schema + 1 + least_rest && SameName(range.name, names[schema + 1].text) &&
        std::ranges::any_of(range.schemas, [&](const std::string& name) {
          return SameName(name, names[schema].text);
        })) {
      if (ViewRespelling* respelling = ViewRespelling::Of(binding)) {
        respelling->NoteQualifier(names.first(schema + 1), names[schema + 1]);
      }
      return {&range, names.subspan(schema + 1)};
    }
  }
  NamedRange found{nullptr, names};
  for (const Range& range : visible.ranges) {
    if (names.size() > least_rest && SameName(range.name, names[0].text) &&
        std::exchange(found.range, &range) != nullptr) {
      Reject(names[0].position, "FROM has two tables \"{}\". Write the schema too, or use aliases.",
             names[0].text);
    }
  }
  return found;
}

std::vector<std::string> NamesOf(std::span<const NamedValue> columns) {
  std::vector<std::string> names;
  for (const NamedValue& column : columns) {
    names.push_back(column.name);
  }
  return names;
}

[[noreturn]] void FailOnMissingColumn(std::string_view table, const ast::Name& name,
                                      std::span<const std::string> candidates) {
  FailAt(name.position, sqlstate::kUndefinedColumn, "Table \"{}\" has no column \"{}\".{}", table,
         name.text, Suggestion(name.text, candidates));
}

[[noreturn]] void FailOnUnknownName(const Binding& binding, const Scope& scope,
                                    const ast::Name& name, bool before_dot) {
  std::vector<std::string> candidates;
  for (const Scope* level = &scope; level != nullptr; level = level->environment.outer) {
    for (const NamedValue& column : level->names->columns) {
      candidates.push_back(column.name);
    }
    for (const Range& range : level->names->ranges) {
      if (before_dot) {
        candidates.push_back(range.name);
      }
    }
  }
  if (before_dot) {
    FailAt(name.position, sqlstate::kUndefinedTable,
           "There is no table or column \"{}\" here.{} A table with an alias goes by its alias.",
           name.text, Suggestion(name.text, candidates));
  }
  if (FindWholeRange(binding, scope, {&name, 1}).range != nullptr) {
    FailAt(name.position, sqlstate::kUndefinedColumn,
           "There is no column \"{0}\". A table's whole row can only be given to a JSON function, "
           "as in to_jsonb({0}).",
           name.text);
  }
  for (const ast::SelectItem& item : scope.select_list) {
    if (item.alias && SameName(item.alias->text, name.text) &&
        item.alias->position < name.position) {
      FailAt(name.position, sqlstate::kUndefinedColumn,
             "There is no column \"{}\". An alias of the SELECT list can only stand alone in "
             "GROUP BY or ORDER BY: repeat its expression here.",
             name.text);
    }
  }
  const std::vector<Range>& ranges = scope.names->ranges;
  if (ranges.size() == 1 && !ranges[0].name.empty() && scope.environment.outer == nullptr) {
    FailOnMissingColumn(ranges[0].name, name, candidates);
  }
  FailAt(name.position, sqlstate::kUndefinedColumn, "There is no column \"{}\".{}", name.text,
         Suggestion(name.text, candidates));
}

void CheckUnambiguous(const VisibleNames& visible, const ast::Name& name) {
  const auto is_named = [&](const NamedValue& column) { return SameName(column.name, name.text); };
  if (std::ranges::count_if(visible.columns, is_named) < 2) {
    return;
  }
  std::vector<std::string> choices;
  for (const Range& range : visible.ranges) {
    if (!range.name.empty() && std::ranges::any_of(range.columns, is_named)) {
      const bool needs_schema = std::ranges::count_if(visible.ranges, [&](const Range& other) {
                                  return SameName(other.name, range.name);
                                }) > 1;
      choices.push_back((needs_schema ? range.schemas[0] + "." : "") + range.name + "." +
                        name.text);
    }
  }
  if (choices.size() > 1) {
    FailAt(name.position, sqlstate::kAmbiguousColumn, "Column \"{}\" is ambiguous. Write {}.",
           name.text, fmt::join(choices, " or "));
  }
}

/// The column that a reference starts from, and the names that follow it.
struct PathStart {
  const Scope* scope = nullptr;
  NamedValue column;
  NameSpan rest;
};

/// The nearest table's name wins over a column's, even a nearer one, unless that table lacks the
/// next name.
PathStart FindStart(const Binding& binding, const Scope& scope, NameSpan written,
                    bool before_star) {
  NamedRange table;
  const Scope* table_level = &scope;
  for (; table_level != nullptr; table_level = table_level->environment.outer) {
    table = FindRange(binding, *table_level->names, written, 1);
    if (table.range != nullptr) {
      if (const NamedValue* column = FindByName(table.range->columns, table.names[1])) {
        return {table_level, *column, table.names.subspan(2)};
      }
      if (table.range->table_oid && SameName(table.names[1].text, kTableOidColumn)) {
        return {table_level, {kTableOidColumn, table.range->table_oid}, table.names.subspan(2)};
      }
      break;
    }
  }
  for (const Scope* level = &scope; level != nullptr; level = level->environment.outer) {
    const NameSpan names = level == table_level ? table.names : written;
    CheckUnambiguous(*level->names, names[0]);
    if (const NamedValue* column = FindByName(level->names->columns, names[0])) {
      return {level, *column, names.subspan(1)};
    }
    if (level == table_level) {
      FailOnMissingColumn(table.range->name, names[1], NamesOf(table.range->columns));
    }
  }
  for (const Scope* level = &scope; level != nullptr; level = level->environment.outer) {
    for (const Range& range : level->names->ranges) {
      if (range.is_value && SameName(range.name, written[0].text)) {
        return {level, {range.name, range.columns[0].value}, written.subspan(1)};
      }
      if (range.table_oid && level->names->ranges.size() == 1 &&
          SameName(written[0].text, kTableOidColumn)) {
        return {level, {kTableOidColumn, range.table_oid}, written.subspan(1)};
      }
    }
  }
  FailOnUnknownName(binding, scope, written[0], before_star || written.size() > 1);
}

NamedValue FollowNames(Binding& binding, const PathStart& start) {
  NamedValue column = start.column;
  NoteDependency(binding, *column.value);
  for (const ast::Name& name : start.rest) {
    if (!FieldsOf(binding, column.value).empty()) {
      column = FieldOf(binding, column.value, name);
      continue;
    }
    const Range target = FollowForeignKey(binding, *start.scope, column, name);
    const NamedValue* next = FindByName(target.columns, name);
    if (next == nullptr) {
      FailOnMissingColumn(target.name, name, NamesOf(target.columns));
    }
    column = *next;
    if (ViewRespelling* respelling = ViewRespelling::Of(binding)) {
      respelling->NoteStep(binding, name, column);
    }
    NoteDependency(binding, *column.value);
  }
  return column;
}

NamedValue Mention(Binding& binding, NamedValue column, std::size_t position) {
  NoteDependency(binding, *column.value);
  if (column.value->kind == ExpressionKind::kColumn) {
    column.value = binding.Read(column.value->column);
    binding.mentions.emplace(column.value, position);
  }
  return column;
}

std::vector<NamedValue> StarColumns(Binding& binding, const Scope& scope, const ast::Expr& star) {
  if (star.names.empty()) {
    if (scope.names->columns.empty()) {
      Reject(star.position, "SELECT * needs a FROM clause.");
    }
    return scope.names->columns;
  }
  if (const Range* range = FindWholeRange(binding, scope, star.names).range) {
    return range->columns;
  }
  const PathStart start = FindStart(binding, scope, star.names, true);
  Range target =
      FollowForeignKey(binding, *start.scope, FollowNames(binding, start), {"*", star.position});
  if (ViewRespelling* respelling = ViewRespelling::Of(binding)) {
    respelling->NoteStar(binding, star, target.columns);
  }
  return std::move(target.columns);
}

}  // namespace

PlanPtr* Scope::InputOf(ColumnId id) const {
  const auto found = std::ranges::find_if(
      inputs, [&](const PlanPtr* input) { return OutputSet(**input).contains(id); });
  return found == inputs.end() ? nullptr : *found;
}

FoundRange FindWholeRange(const Binding& binding, const Scope& scope,
                          std::span<const ast::Name> written) {
  for (const Scope* level = &scope; level != nullptr; level = level->environment.outer) {
    const auto [range, names] = FindRange(binding, *level->names, written, 0);
    if (names.size() == 1 && range != nullptr) {
      return {level, range};
    }
  }
  return {};
}

NamedValue ResolveColumn(Binding& binding, const Scope& scope, std::span<const ast::Name> names) {
  const PathStart start = FindStart(binding, scope, names, false);
  if (ViewRespelling* respelling = ViewRespelling::Of(binding)) {
    respelling->NoteColumn(binding, names.first(names.size() - start.rest.size()), start.column);
  }
  return Mention(binding, FollowNames(binding, start), names[0].position);
}

std::vector<NamedValue> ExpandStar(Binding& binding, const Scope& scope, const ast::Expr& star) {
  std::vector<NamedValue> columns = StarColumns(binding, scope, star);
  binding.CountTerms(columns.size(), star.position);
  for (NamedValue& column : columns) {
    column = Mention(binding, column, star.position);
  }
  return columns;
}

const NamedValue* FindByName(std::span<const NamedValue> columns, const ast::Name& name) {
  const NamedValue* found = nullptr;
  for (const NamedValue& column : columns) {
    if (SameName(column.name, name.text)) {
      if (found != nullptr) {
        FailAt(name.position, sqlstate::kAmbiguousColumn,
               "Column \"{}\" is ambiguous: several columns have that name.", name.text);
      }
      found = &column;
    }
  }
  return found;
}

void NoteDependency(Binding& binding, const Expression& column) {
  if (const Origin* origin = binding.OriginOf(column)) {
    binding.dependencies.columns.emplace(origin->scan->table->definition().id, origin->column);
  }
}

}  // namespace orrery::binder
