#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "engine/bind/scope.h"
#include "engine/parse/ast.h"

namespace orrery::binder {

struct OutputColumn {
  std::string name;
  ColumnId id{};
  /// For a quoted literal or NULL, which the column holds as text: it can still take another type.
  ExpressionPtr untyped;

  [[nodiscard]] ExpressionPtr Value(const Binding& binding) const {
    return untyped ? untyped : binding.Read(id);
  }
};

/// The plan may give more columns than these.
struct BoundQuery {
  PlanPtr plan;
  std::vector<OutputColumn> columns;
};

/// The queries of one WITH RECURSIVE, each of which can see them all.
struct RecursiveList {
  CommonTable* last = nullptr;
  const CommonTable* being_bound = nullptr;
};

/// A WITH query. It is bound afresh for each use, as a view is.
struct CommonTable {
  const ast::CommonTable* syntax = nullptr;
  /// What its query can see, which includes the WITH queries before it.
  Environment environment;
  /// Null without RECURSIVE.
  RecursiveList* list = nullptr;
  bool being_bound = false;
  bool used = false;
  /// While its recursive term is bound: the `Recursion::number`, and the columns of a round.
  std::size_t recursion = 0;
  Schema round;
};

/// Makes the queries of a WITH clause visible while it lives.
class WithClause {
 public:
  WithClause(const ast::With& syntax, Environment around);

  [[nodiscard]] const Environment& environment() const { return environment_; }

  /// Binds the queries that nothing has read, only to report their errors.
  void CheckUnused(Binding& binding);

 private:
  std::deque<CommonTable> tables_;
  RecursiveList list_;
  Environment environment_;
};

[[nodiscard]] BoundQuery BindQuery(Binding& binding, const Environment& environment,
                                   const ast::Query& query);

/// A query within an expression, which may read the row of `scope`.
[[nodiscard]] BoundQuery BindSubquery(Binding& binding, const Scope& scope,
                                      const ast::Query& query);

/// Makes each column have its entry of `types`, by `cast`.
using CastFunction = ExpressionPtr (*)(ExpressionPtr, Type, const ExpressionContext&);
void ConvertColumns(Binding& binding, BoundQuery& query, std::span<const Type> types,
                    CastFunction cast);

/// Completes `set` over inputs of as many columns, which it converts to `types`. `operands` are
/// what they were bound from.
[[nodiscard]] BoundQuery CombineInputs(Binding& binding, SetNode set,
                                       std::vector<BoundQuery> inputs, std::span<const Type> types,
                                       std::span<const ast::Query* const> operands);

/// Ends the binding: the result takes its columns.
[[nodiscard]] Query Finish(Binding& binding, BoundQuery query);

}  // namespace orrery::binder
