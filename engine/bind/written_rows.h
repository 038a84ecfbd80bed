#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/bind/bind_query.h"

// Ends the query of a statement that writes rows, and adds what RETURNING asks for.

namespace orrery::binder {

/// Computes each value once, as a new column of the plan, and makes it read that column.
void ComputeOnce(Binding& binding, PlanPtr& plan, std::span<ExpressionPtr> values);

[[nodiscard]] std::vector<NamedValue> BindReturning(Binding& binding, const Scope& scope,
                                                    std::span<const ast::SelectItem> items);

/// Requires: `column` is one. Refuses a RETURNING that reads it, for the reason given.
void RefuseToReturn(Binding& binding, std::span<const NamedValue> returned,
                    const NamedValue& column, std::size_t position, std::string_view reason);

/// Gives `written`, and then `returned`.
[[nodiscard]] Query FinishWrittenRows(Binding& binding, WithClause& with, PlanPtr plan,
                                      const ExpressionList& written,
                                      std::span<const NamedValue> returned = {});

}  // namespace orrery::binder
