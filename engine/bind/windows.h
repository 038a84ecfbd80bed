#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/bind/bind_expression.h"
#include "engine/bind/plan_walk.h"

namespace orrery::binder {

/// These leave out the aggregates, which can also take OVER.
[[nodiscard]] bool IsWindowFunction(std::string_view name);
[[nodiscard]] std::vector<std::string> WindowFunctionNames();

/// The window calls of one SELECT. Those with the same partition and order share a step.
class Windows {
 public:
  /// Checks the WINDOW clause.
  explicit Windows(std::span<const ast::NamedWindow> named);

  /// Returns the call's column.
  ExpressionPtr Bind(const Clause& clause, const ast::Expr& call);

  void VisitExpressions(const ExpressionVisitor& visit);

  /// Comes last.
  void AddSteps(Binding& binding, PlanPtr& plan);

 private:
  /// Until `AddSteps`, the offsets of a RANGE frame are distances.
  struct Step {
    ExpressionList partition;
    ExpressionList order_keys;
    std::vector<SortOrder> orders;
    std::vector<WindowCall> calls;
  };

  /// Fills in what `window` takes from one of `known`.
  [[nodiscard]] static ast::Window Complete(const ast::Window& window,
                                            std::span<const ast::NamedWindow> known);
  [[nodiscard]] static WindowFrame BindFrame(const Clause& clause, const ast::Window& window,
                                             Step& step);

  std::vector<ast::NamedWindow> named_;
  std::vector<Step> steps_;
  std::size_t call_count_ = 0;
};

}  // namespace orrery::binder
