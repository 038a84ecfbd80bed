#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/bind/binding.h"
#include "engine/bind/plan_steps.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

struct OuterSide;

inline constexpr const char* kTableOidColumn = "tableoid";

/// One item of FROM, by its name or alias. The name may be empty.
struct Range {
  std::string name;
  std::vector<NamedValue> columns;
  /// What may stand before the name. Only a table or view without an alias has any.
  std::vector<std::string> schemas;
  /// It is a function of one column, which the range's own name also means.
  bool is_value = false;
  /// Set if an outer join may leave its row missing.
  std::shared_ptr<OuterSide> outer_side;
  /// `tableoid`, which `*` leaves out. Only the tables of pg_catalog have one.
  ExpressionPtr table_oid;
};

/// The names that a FROM clause, or a part of one, makes visible.
struct VisibleNames {
  std::vector<Range> ranges;
  /// What a bare name can mean, and what `*` lists.
  std::vector<NamedValue> columns;
};

struct Scope;
struct CommonTable;
class Grouping;

/// What a query can see of those around it.
struct Environment {
  const Scope* outer = nullptr;
  /// The nearest WITH query, which links to the others.
  CommonTable* common_tables = nullptr;
};

/// Where the names in a clause are looked up.
struct Scope {
  const VisibleNames* names = nullptr;
  /// The plans that give those columns: two for an ON clause. Dotted paths add joins to them.
  std::vector<PlanPtr*> inputs;
  Environment environment;
  /// Takes the aggregates of these rows that subqueries of the clause call. Null if none may.
  Grouping* grouping = nullptr;
  /// The aliases of the SELECT list, for a hint.
  std::span<const ast::SelectItem> select_list;

  /// Null if none of the inputs gives the column.
  [[nodiscard]] PlanPtr* InputOf(ColumnId id) const;
};

/// A column or dotted path, with the name that it was declared with.
[[nodiscard]] NamedValue ResolveColumn(Binding& binding, const Scope& scope,
                                       std::span<const ast::Name> names);

struct FoundRange {
  const Scope* scope = nullptr;
  const Range* range = nullptr;
};
/// The nearest item of FROM that has just these names. Null pointers if there is none.
[[nodiscard]] FoundRange FindWholeRange(const Binding& binding, const Scope& scope,
                                        std::span<const ast::Name> written);

/// The columns of `*`, `t.*` or `path.*`.
[[nodiscard]] std::vector<NamedValue> ExpandStar(Binding& binding, const Scope& scope,
                                                 const ast::Expr& star);

/// Null if there is none. Throws if there are several.
[[nodiscard]] const NamedValue* FindByName(std::span<const NamedValue> columns,
                                           const ast::Name& name);

/// Notes that the statement depends on a column by name.
void NoteDependency(Binding& binding, const Expression& column);

}  // namespace orrery::binder
