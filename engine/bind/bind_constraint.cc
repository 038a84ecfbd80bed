#include "engine/bind/bind_constraint.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "engine/bind/bind_expression.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/constraint_formulas.h"
#include "engine/bind/plan_walk.h"
#include "engine/bind/session_calls.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "engine/parse/sql_limits.h"
#include "proto/types/calendar.h"
#include "proto/types/sql_states.h"
#include "storage/catalog/constraint_names.h"

namespace orrery::binder {
namespace {

/// The table, as it is to be, and the others whose indexes share their names with its own.
std::vector<const TableDefinition*> TableAndNeighbours(const Snapshot& snapshot,
                                                       const TableDefinition& table) {
  std::vector<const TableDefinition*> tables = {&table};
  for (const Table* other : snapshot.tables()) {
    if (other->definition().id != table.id && other->definition().schema == table.schema) {
      tables.push_back(&other->definition());
    }
  }
  return tables;
}

RowFormula StoredFormula(const TableDefinition& table, const ast::Formula& syntax) {
  RowFormula formula{syntax.pieces};
  for (const ast::Names& names : syntax.references) {
    if (names.size() > 2 || (names.size() == 2 && !SameName(names[0].text, table.name))) {
      Reject(names[0].position, "A constraint or index can read only the columns of \"{}\".",
             table.name);
    }
    formula.columns.push_back(table.columns[ColumnNumber(table, names.back())].name);
  }
  return formula;
}

/// Refuses the calls that a setting or a new label gives another value.
void CheckCallsAreSteady(const ast::Expr& part) {
  const bool is_end_of_enum =
      part.text == "enum_first" || part.text == "enum_last" || part.text == "enum_range";
  if (part.kind == ast::ExprKind::kCall &&
      (is_end_of_enum || std::ranges::count(SessionFunctionNames(), part.text) > 0)) {
    Reject(part.position, "A unique index cannot call {}(), whose value can change.", part.text);
  }
  std::ranges::for_each(part.arguments, CheckCallsAreSteady);
}

/// Returns the enums that they name.
std::vector<SourceName> CheckFormulas(const BindContext& context, const TableDefinition& table,
                                      const ast::Constraint& syntax) {
  std::vector<const ast::Expr*> key;
  key.reserve(syntax.key.size());
  for (const ast::Formula& part : syntax.key) {
    key.push_back(&part.value);
  }
  const ast::Expr* condition = syntax.condition ? &syntax.condition->value : nullptr;
  const BoundConstraint bound = BindFormulas(table, key, condition, context);
  if (syntax.kind != ast::Constraint::Kind::kUniqueIndex) {
    return bound.enums;
  }
  for (const ast::Expr* part : key) {
    CheckCallsAreSteady(*part);
  }
  if (condition != nullptr) {
    CheckCallsAreSteady(*condition);
  }
  // Calls such as now() have become constants, so they show only as a difference.
  BindContext later = context;
  later.transaction_start = context.now + 400 * kMicrosPerDay + kMicrosPerDay / 7;
  later.user += '*';
  const BoundConstraint again = BindFormulas(table, key, condition, later);
  if (!AreSameExpressions(bound.key, again.key) ||
      (condition != nullptr && !AreSameExpressions({bound.condition}, {again.condition}))) {
    Reject(syntax.position, "A unique index cannot depend on the time or on the user.");
  }
  return bound.enums;
}

TableConstraint UnnamedConstraint(const BindContext& context, const TableDefinition& table,
                                  const ast::Constraint& syntax) {
  static_assert(static_cast<int>(ast::Constraint::Kind::kIndex) ==
                static_cast<int>(ConstraintKind::kIndex));
  TableConstraint constraint{.kind = static_cast<ConstraintKind>(syntax.kind),
                             .nulls_are_equal = syntax.nulls_are_equal,
                             .zone = context.zone.name()};
  if (syntax.key.size() + syntax.included.size() > kMaxIndexColumns) {
    Reject(syntax.position, "A unique key or an index has at most {} columns.", kMaxIndexColumns);
  }
  for (const ast::Formula& part : syntax.key) {
    const RowFormula formula = StoredFormula(table, part);
    if (!constraint.is_index() && std::ranges::count(constraint.key, formula) > 0) {
      Reject(part.value.position, "Column \"{}\" is listed twice.", formula.columns[0]);
    }
    constraint.key.push_back(formula);
  }
  static_cast<void>(ColumnNumbers(table, syntax.included));
  if (syntax.condition) {
    constraint.condition = StoredFormula(table, *syntax.condition);
  }
  // A plain index is never computed, so it may call what only PostgreSQL has.
  if (constraint.kind != ConstraintKind::kIndex) {
    constraint.enums = CheckFormulas(context, table, syntax);
  }
  return constraint;
}

/// What stands between the table's name and the suffix in a constraint's default name.
std::string MiddleOfName(const TableConstraint& constraint, const ast::Constraint& syntax) {
  if (constraint.kind == ConstraintKind::kCheck) {
    const std::vector<std::string> columns = constraint.Columns();
    return columns.size() == 1 ? columns.front() : "";
  }
  std::vector<std::string> parts;
  const auto add = [&](const std::string& label) {
    std::string part = label;
    for (int number = 1; std::ranges::count(parts, part) > 0; ++number) {
      part = label + std::to_string(number);
    }
    parts.push_back(std::move(part));
  };
  for (std::size_t index = 0; index < syntax.key.size(); ++index) {
    const std::string label = constraint.key[index].is_plain_column()
                                  ? constraint.key[index].columns.front()
                                  : DefaultLabel(syntax.key[index].value);
    add(label == "?column?" ? "expr" : label);
  }
  for (const ast::Name& column : syntax.included) {
    add(column.text);
  }
  return fmt::to_string(fmt::join(parts, "_"));
}

std::string DefaultConstraintName(const Snapshot& snapshot, const TableDefinition& table,
                                  const TableConstraint& constraint, const ast::Constraint& syntax,
                                  const std::set<std::string>& taken) {
  const bool is_check = constraint.kind == ConstraintKind::kCheck;
  const std::string kind = constraint.is_index() ? "idx" : (is_check ? "check" : "key");
  return MakeConstraintName(
      table.name, MiddleOfName(constraint, syntax), kind, [&](const std::string& name) {
        return taken.contains(name) || (!is_check && NameConflict(snapshot, {table.schema, name}));
      });
}

void CheckConstraintName(const Snapshot& snapshot, const TableDefinition& table,
                         const ast::Constraint& syntax) {
  const ast::Name& name = *syntax.name;
  if (syntax.kind != ast::Constraint::Kind::kCheck) {
    if (const std::optional<std::string> conflict = IndexNameConflict(snapshot, table, name.text)) {
      FailAt(name.position, sqlstate::kDuplicateTable, "{}", *conflict);
    }
  }
  if (table.FindConstraint(name.text) != nullptr) {
    FailAt(name.position, ErrorCode::kAlreadyExists, R"(Table "{}" already has a constraint "{}".)",
           table.name, name.text);
  }
}

bool RepeatsPrimaryKey(const TableDefinition& table, const TableConstraint& unique) {
  return !unique.nulls_are_equal &&
         std::ranges::equal(unique.key, table.primary_key, {}, {}, [&](std::size_t column) {
           return RowFormula::OfColumn(table.columns[column].name);
         });
}

}  // namespace

std::optional<std::string> IndexNameConflict(const Snapshot& snapshot, const TableDefinition& table,
                                             std::string_view name) {
  for (const TableDefinition* owner : TableAndNeighbours(snapshot, table)) {
    const TableConstraint* found = owner->FindConstraint(name);
    if (found != nullptr && found->kind != ConstraintKind::kCheck) {
      return fmt::format(R"({} "{}" already exists, on table "{}".)",
                         found->is_index() ? "Index" : "Constraint", found->name, owner->name);
    }
  }
  return NameConflict(snapshot, {table.schema, std::string(name)});
}

void CopyConstraint(const Snapshot& snapshot, TableConstraint constraint, TableDefinition& table) {
  if (table.constraints.size() == kMaxConstraints) {
    Fail(ErrorCode::kInvalidArgument, "A table has at most {} constraints and indexes.",
         kMaxConstraints);
  }
  if (constraint.kind != ConstraintKind::kCheck) {
    constraint.name = MakeConstraintName(
        table.name, fmt::to_string(fmt::join(constraint.Columns(), "_")),
        constraint.is_index() ? "idx" : "key", [&](const std::string& name) {
          return table.FindConstraint(name) != nullptr || IndexNameConflict(snapshot, table, name);
        });
  }
  table.constraints.push_back(std::move(constraint));
}

void AddConstraints(const Binding& binding, std::span<const ast::Constraint> syntax,
                    TableDefinition& table) {
  if (syntax.empty()) {
    return;
  }
  if (table.constraints.size() + syntax.size() > kMaxConstraints) {
    Reject(syntax.back().position, "A table has at most {} constraints and indexes.",
           kMaxConstraints);
  }
  std::set<std::string> taken;
  for (const TableDefinition* owner : TableAndNeighbours(binding.snapshot(), table)) {
    for (const TableConstraint& constraint : owner->constraints) {
      taken.insert(LowerCase(constraint.name));
    }
  }
  const std::size_t first_new = table.constraints.size();
  for (const ast::Constraint& written : syntax) {
    TableConstraint constraint = UnnamedConstraint(binding.context, table, written);
    const auto is_same = [&](const TableConstraint& earlier) {
      return earlier.key == constraint.key && earlier.nulls_are_equal == constraint.nulls_are_equal;
    };
    if (constraint.kind == ConstraintKind::kUnique && !written.name &&
        ((table.id == kNoTable && RepeatsPrimaryKey(table, constraint)) ||
         std::ranges::any_of(std::span(table.constraints).subspan(first_new), is_same))) {
      continue;
    }
    if (written.name) {
      CheckConstraintName(binding.snapshot(), table, written);
    }
    constraint.name =
        written.name ? written.name->text
                     : DefaultConstraintName(binding.snapshot(), table, constraint, written, taken);
    if (constraint.kind != ConstraintKind::kIndex) {
      // Every later write depends on the stored text.
      static_cast<void>(BindConstraint(table, constraint, binding.context));
    }
    taken.insert(LowerCase(constraint.name));
    table.constraints.push_back(std::move(constraint));
  }
}

}  // namespace orrery::binder
