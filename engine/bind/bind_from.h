#pragma once

#include <span>
#include <vector>

#include "engine/bind/domain_filters.h"
#include "engine/bind/scope.h"

namespace orrery::binder {

/// The rows and the names of a FROM clause, or of a part of one.
struct FromRows {
  PlanPtr plan;
  VisibleNames names;
  /// Whether it holds a LATERAL subquery, and so may read the items to its left.
  bool lateral = false;
  /// The domains of its LATERAL items that a condition on its rows may filter.
  std::vector<DomainHandle> domains;
};

/// Without items, one row of no columns.
[[nodiscard]] FromRows BindFrom(Binding& binding, const Environment& environment,
                                std::span<const ast::FromItem> items);

/// Joins `items` to `left`, as commas do.
void AddFromItems(Binding& binding, const Environment& environment,
                  std::span<const ast::FromItem> items, FromRows& left);

/// Joins two relations as `join` says, whose own two sides are ignored.
[[nodiscard]] FromRows JoinRelations(Binding& binding, const Environment& environment,
                                     FromRows left, FromRows right, const ast::Join& join,
                                     std::size_t position);

/// Filters the scope's one input. The equality of a time key makes its join as-of.
void ApplyWhere(Binding& binding, const Scope& scope, const ast::Expr& where,
                std::span<const DomainHandle> domains = {});

}  // namespace orrery::binder
