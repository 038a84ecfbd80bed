#include "engine/bind/windows.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/aggregates/time_limit.h"
#include "engine/bind/bind_call.h"
#include "engine/bind/subqueries.h"
#include "engine/expression/analysis.h"
#include "engine/expression/json_comparison.h"
#include "engine/functions/calls.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "engine/parse/sql_limits.h"
#include "proto/types/interval.h"

namespace orrery::binder {
namespace {

struct WindowSignature {
  std::string_view name;
  std::size_t least_arguments = 0;
  std::size_t most_arguments = 0;
  /// None for the type of the first argument.
  std::optional<Type> result;
};

constexpr std::string_view kSessionNumber = "session_number";

constexpr auto kWindowSignatures = std::to_array<WindowSignature>({
    {"row_number", 0, 0, kBigIntType},
    {"rank", 0, 0, kBigIntType},
    {"dense_rank", 0, 0, kBigIntType},
    {"percent_rank", 0, 0, kDoubleType},
    {"cume_dist", 0, 0, kDoubleType},
    {"ntile", 1, 1, kIntegerType},
    {kSessionNumber, 1, 1, kBigIntType},
    {"lag", 1, 3},
    {"lead", 1, 3},
    {"first_value", 1, 1},
    {"last_value", 1, 1},
    {"nth_value", 2, 2},
});

const WindowSignature* FindWindowSignature(std::string_view name) {
  const auto* found = std::ranges::find(kWindowSignatures, name, &WindowSignature::name);
  return found == kWindowSignatures.end() ? nullptr : found;
}

ExpressionPtr AsRowCount(ExpressionPtr count, std::string_view what,
                         const ExpressionContext& context) {
  if (!count->untyped && !count->type.is_integer()) {
    Fail(ErrorCode::kInvalidArgument, "{} needs an integer, not {}.", what, count->type.ToString());
  }
  return MakeCast(std::move(count), kBigIntType, context);
}

Aggregate BindWindowFunction(const Clause& clause, const ast::Expr& call,
                             const WindowSignature& signature) {
  const ExpressionContext& context = clause.binding.expressions;
  const ast::CallClauses& clauses = *call.clauses;
  if (clauses.star || clauses.distinct || clauses.filter || !clauses.order.empty()) {
    Reject(call.position, "{}() is not an aggregate, so it takes no *, DISTINCT or FILTER.",
           call.text);
  }
  ExpressionList arguments = BindExpressions(clause, call.arguments);
  if (arguments.size() < signature.least_arguments || arguments.size() > signature.most_arguments) {
    Reject(call.position, "{}() cannot take {} arguments.", call.text, arguments.size());
  }
  if (signature.most_arguments == 3) {
    if (arguments.size() < 2) {
      arguments.push_back(MakeNumberLiteral("1"));
    }
    if (arguments.size() < 3) {
      arguments.push_back(MakeUntypedNull());
    }
    const Type type = CommonType(ExpressionList{arguments[0], arguments[2]}, call.text);
    arguments[0] = MakeCast(arguments[0], type, context);
    arguments[2] = MakeCast(arguments[2], type, context);
  }
  for (std::size_t index = 0; call.text != kSessionNumber && index < arguments.size(); ++index) {
    const bool is_count = index == (signature.result ? 0 : 1);
    arguments[index] = is_count ? AsRowCount(arguments[index], call.text + "()", context)
                                : SettleType(arguments[index]);
  }
  const Type type = signature.result ? *signature.result : arguments[0]->type;
  return {.name = call.text, .arguments = std::move(arguments), .type = type};
}

ExpressionPtr AsDistance(ExpressionPtr offset, Type key, const ExpressionContext& context) {
  if (key.is_time() || key == kIntervalType) {
    if (offset->untyped || offset->type == kIntervalType) {
      return MakeCast(std::move(offset), kIntervalType, context);
    }
  } else if (key.is_number() && (offset->untyped || offset->type.is_number())) {
    return offset->untyped ? MakeCast(std::move(offset), key, context) : offset;
  }
  Fail(ErrorCode::kInvalidArgument,
       "RANGE cannot move a sort key of type {} by a value of type {}.", key.ToString(),
       offset->type.ToString());
}

/// `key` is null for a frame that counts rows or groups.
ExpressionPtr BindFrameOffset(const Clause& clause, const ast::Expr& syntax,
                              const Expression* key) {
  Binding& binding = clause.binding;
  const ExpressionContext& context = binding.expressions;
  return Locating(syntax.position, [&] {
    ExpressionPtr offset = BindRowless(binding, {&clause.scope}, syntax, "a window frame");
    offset = key != nullptr ? AsDistance(offset, key->type, context)
                            : AsRowCount(offset, "A window frame", context);
    offset = MakeConstant(ValueOf(offset, syntax.position));
    const Value negative = ValueOf(
        MakeCompare(CompareOp::kLess, offset, MakeUntypedLiteral("0"), context), syntax.position);
    if (negative.is_null() ? binding.parameter_types.empty() : negative == Value::Boolean(true)) {
      Reject(syntax.position, "A window frame's offset cannot be negative or NULL.");
    }
    return offset;
  });
}

WindowFrame::Edge EdgeOf(ast::FrameEdge::Kind kind) {
  switch (kind) {
    case ast::FrameEdge::Kind::kPreceding:
      return WindowFrame::Edge::kPreceding;
    case ast::FrameEdge::Kind::kCurrent:
      return WindowFrame::Edge::kCurrent;
    case ast::FrameEdge::Kind::kFollowing:
      return WindowFrame::Edge::kFollowing;
    case ast::FrameEdge::Kind::kUnbounded:
      break;
  }
  return WindowFrame::Edge::kUnbounded;
}

WindowFrame::Exclusion ExclusionOf(ast::Frame::Exclusion exclusion) {
  switch (exclusion) {
    case ast::Frame::Exclusion::kCurrentRow:
      return WindowFrame::Exclusion::kCurrentRow;
    case ast::Frame::Exclusion::kGroup:
      return WindowFrame::Exclusion::kGroup;
    case ast::Frame::Exclusion::kTies:
      return WindowFrame::Exclusion::kTies;
    case ast::Frame::Exclusion::kNone:
      break;
  }
  return WindowFrame::Exclusion::kNone;
}

/// Turns the distances of a RANGE frame into the offsets that `WindowFrame` describes.
void PlaceRangeEdges(const Binding& binding, WindowFrame& frame, SortKey key) {
  const Type type = binding.columns[key.id].type;
  const auto place = [&](WindowFrame::Edge edge, ExpressionPtr& offset) {
    if (!offset) {
      return;
    }
    if (!WindowFrame::RangesByDistance(type)) {
      const bool down = (edge == WindowFrame::Edge::kPreceding) != key.order.descending;
      offset = MakeOperator(down ? "-" : "+", binding.Read(key.id), offset, binding.expressions);
    }
    offset = MakeCast(offset, type, binding.expressions);
  };
  place(frame.start, frame.start_offset);
  place(frame.end, frame.end_offset);
}

/// Has a session read the very values that its rows are sorted by, in case they are volatile.
void ReadTimeFrom(const ExpressionPtr& key, Aggregate& session) {
  const ExpressionPtr time = session.arguments[0];
  for (ExpressionPtr& argument : session.arguments) {
    argument = Rewrite(argument, [&](const ExpressionPtr& part) {
      return part->kind != ExpressionKind::kConstant && SameExpression(*part, *time) ? key
                                                                                     : nullptr;
    });
  }
}

}  // namespace

bool IsWindowFunction(std::string_view name) { return FindWindowSignature(name) != nullptr; }

std::vector<std::string> WindowFunctionNames() {
  std::vector<std::string> names;
  names.reserve(kWindowSignatures.size());
  for (const WindowSignature& signature : kWindowSignatures) {
    names.emplace_back(signature.name);
  }
  return names;
}

Windows::Windows(std::span<const ast::NamedWindow> named) {
  for (const auto& [name, window] : named) {
    for (const ast::NamedWindow& earlier : named_) {
      if (SameName(earlier.name.text, name.text)) {
        Reject(name.position, "Window \"{}\" is defined twice.", name.text);
      }
    }
    if (named_.size() == kMaxAggregates) {
      Reject(name.position, "A SELECT has more than {} windows.", kMaxAggregates);
    }
    named_.push_back({name, Complete(window, named_)});
  }
}

ast::Window Windows::Complete(const ast::Window& window, std::span<const ast::NamedWindow> known) {
  if (!window.base) {
    return window;
  }
  const ast::Name& name = *window.base;
  const auto base = std::ranges::find_if(
      known, [&](const ast::NamedWindow& named) { return SameName(named.name.text, name.text); });
  if (base == known.end()) {
    FailAt(name.position, ErrorCode::kNotFound, "There is no window \"{}\".", name.text);
  }
  ast::Window complete = base->window;
  if (!window.partition.empty() || (!window.order.empty() && !complete.order.empty()) ||
      (complete.frame && (window.frame || !window.order.empty()))) {
    Reject(name.position,
           "Window \"{}\" can be given an ORDER BY or a frame that it lacks, but not be changed.",
           name.text);
  }
  if (!window.order.empty()) {
    complete.order = window.order;
  }
  if (window.frame) {
    complete.frame = window.frame;
  }
  return complete;
}

WindowFrame Windows::BindFrame(const Clause& clause, const ast::Window& window, Step& step) {
  if (!window.frame) {
    return {};
  }
  const auto& [unit, start, end, exclusion] = *window.frame;
  WindowFrame frame{
      .start = EdgeOf(start.kind), .end = EdgeOf(end.kind), .exclusion = ExclusionOf(exclusion)};
  const bool by_distance = unit == ast::Frame::Unit::kRange && (start.offset || end.offset);
  if (unit == ast::Frame::Unit::kRows) {
    frame.unit = WindowFrame::Unit::kRows;
  } else if (unit == ast::Frame::Unit::kGroups) {
    frame.unit = WindowFrame::Unit::kGroups;
    if (step.orders.empty()) {
      Reject(window.position, "A GROUPS frame needs an ORDER BY.");
    }
  } else if (by_distance && step.orders.size() != 1) {
    Reject(window.position, "A RANGE frame with an offset needs exactly one ORDER BY expression.");
  }
  // A time of day would wrap around at midnight, so it is moved as an interval.
  const bool is_clock = by_distance && step.order_keys[0]->type.id == TypeId::kTime;
  if (is_clock) {
    step.order_keys[0] = MakeCast(step.order_keys[0], kIntervalType, clause.binding.expressions);
  }
  const auto bind_offset = [&](const std::optional<ast::Expr>& syntax) -> ExpressionPtr {
    if (!syntax) {
      return nullptr;
    }
    ExpressionPtr offset =
        BindFrameOffset(clause, *syntax, by_distance ? step.order_keys[0].get() : nullptr);
    if (is_clock && !offset->constant.is_null()) {
      // As in PostgreSQL's arithmetic on times, days and months count for nothing.
      const Interval clock{.micros = Interval::Unpack(offset->constant.As<Int128>()).micros};
      if (clock.micros < 0) {
        Reject(syntax->position, "A window frame's offset cannot be negative or NULL.");
      }
      offset = MakeConstant(Value::Of(kIntervalType, clock.Pack()));
    }
    if (by_distance) {
      // The key is widened to the type of its edges, so that they are not rounded.
      const ExpressionContext& context = clause.binding.expressions;
      ExpressionPtr& key = step.order_keys[0];
      key = MakeCast(key, MakeOperator("+", key, offset, context)->type, context);
    }
    return offset;
  };
  frame.start_offset = bind_offset(start.offset);
  frame.end_offset = bind_offset(end.offset);
  return frame;
}

ExpressionPtr Windows::Bind(const Clause& clause, const ast::Expr& call) {
  if (++call_count_ > kMaxAggregates) {
    Reject(call.position, "A SELECT has more than {} window calls.", kMaxAggregates);
  }
  const Clause inside{clause.binding, clause.scope, "another window function", clause.grouping};
  const WindowSignature* signature = FindWindowSignature(call.text);
  Aggregate function = signature != nullptr ? BindWindowFunction(inside, call, *signature)
                                            : BindAggregateCall(inside, call);
  const ast::Window window = Complete(*call.clauses->over, named_);
  Step wanted;
  for (const ast::Expr& key : window.partition) {
    wanted.partition.push_back(AsSortKey(SettleType(BindExpression(inside, key))));
  }
  for (const ast::OrderItem& item : window.order) {
    wanted.order_keys.push_back(AsSortKey(SettleType(BindExpression(inside, item.value))));
    wanted.orders.push_back({item.descending, item.nulls_first});
  }
  WindowFrame frame = BindFrame(inside, window, wanted);
  if (call.text == kSessionNumber) {
    if (wanted.order_keys.empty()) {
      Reject(call.position,
             "session_number() needs the time as its window's first ORDER BY, as in "
             "OVER (PARTITION BY visitor ORDER BY time).");
    }
    const ExpressionPtr& time = wanted.order_keys[0];
    function.arguments = {
        time, BindTimeLimit(call.text, time, function.arguments[0], clause.binding.expressions)};
  }

  auto step = std::ranges::find_if(steps_, [&](const Step& other) {
    return AreSameExpressions(other.partition, wanted.partition) &&
           AreSameExpressions(other.order_keys, wanted.order_keys) &&
           std::ranges::equal(other.orders, wanted.orders, [](SortOrder a, SortOrder b) {
             return a.descending == b.descending && a.nulls_first == b.nulls_first;
           });
  });
  if (step == steps_.end()) {
    clause.binding.CountRelation(call.position);
    step = steps_.insert(step, std::move(wanted));
  }
  const ColumnId id = clause.binding.columns.Add(call.text, function.type);
  step->calls.push_back({id, std::move(function), std::move(frame)});
  return clause.binding.Read(id);
}

void Windows::VisitExpressions(const ExpressionVisitor& visit) {
  for (Step& step : steps_) {
    std::ranges::for_each(step.partition, visit);
    std::ranges::for_each(step.order_keys, visit);
    for (WindowCall& call : step.calls) {
      VisitAggregate(call.function, visit);
    }
  }
}

void Windows::AddSteps(Binding& binding, PlanPtr& plan) {
  VisitExpressions([&](ExpressionPtr& part) { part = AttachSubqueries(binding, plan, part); });
  for (Step& step : steps_) {
    WindowNode node{AddColumns(binding, plan, step.partition), {}, std::move(step.calls)};
    for (const ColumnId id : AddColumns(binding, plan, step.order_keys)) {
      node.order.push_back({id, step.orders[node.order.size()]});
    }
    for (WindowCall& call : node.calls) {
      if (call.function.name == kSessionNumber) {
        ReadTimeFrom(binding.Read(node.order[0].id), call.function);
      }
      if (call.frame.unit == WindowFrame::Unit::kRange && !node.order.empty()) {
        PlaceRangeEdges(binding, call.frame, node.order[0]);
      }
    }
    plan = MakePlan(std::move(node), std::move(plan));
  }
}

}  // namespace orrery::binder
