#include "engine/plan/sequences/program_writer.h"

#include <algorithm>
#include <string_view>

#include "engine/expression/choice.h"
#include "engine/expression/folding.h"
#include "engine/functions/calls.h"
#include "engine/logical/plan_visits.h"
#include "engine/operators/sequences/code_values.h"
#include "engine/plan/arrays/codes.h"
#include "proto/types/error.h"

namespace orrery::planning {
namespace {

/// Such a value is NULL if its column is, and costs little to compute again.
bool IsColumnOrItsValue(const ExpressionPtr& value) {
  return value->kind == ExpressionKind::kColumn || CodeOf(value) != nullptr;
}

/// Aggregates that keep no rows skip those with a NULL.
Aggregate WithoutFilter(Aggregate aggregate) {
  if (const ExpressionPtr filter = std::exchange(aggregate.filter, nullptr)) {
    if (aggregate.arguments.empty()) {
      aggregate.arguments = {MakeConstant(Value::Boolean(true))};
    }
    for (ExpressionPtr& argument : aggregate.arguments) {
      argument = MakeChoice(filter, argument);
    }
  }
  return aggregate;
}

ExpressionPtr Share(const ExpressionPtr& part, const ExpressionPtr& whole) {
  return MakeOperator("/", MakeCast(part, kDoubleType, {}), MakeCast(whole, kDoubleType, {}), {});
}

ExpressionPtr Calculate(const ExpressionPtr& left, std::string_view op,
                        const ExpressionPtr& right) {
  return MakeOperator(op, left, right, {});
}

ExpressionPtr One() { return MakeConstant(Value::BigInt(1)); }

ExpressionPtr AtLeastOne(const ExpressionPtr& count) {
  return MakeCall("greatest", {count, One()}, {});
}

/// Of the rows up to the current one.
SequenceStep FrameStep(const Aggregate& aggregate, std::size_t length) {
  return length == 0 ? RunningStep(aggregate) : MovingStep(aggregate, length);
}

}  // namespace

ProgramWriter::ProgramWriter(const StarQuery& star, ColumnRegistry& columns) : columns_(columns) {
  for (const StarTable& table : star.tables) {
    for (const auto& [column, id] : table.scan.columns) {
      const Field field = columns[id];
      const ExpressionPtr value = MakeColumn(id, field.type);
      const KeySpace* space = CodeSpaceOf(*table.scan.table, column);
      if (space == nullptr) {
        scanned_.push_back({id, value});
        continue;
      }
      const ColumnId code = columns.Add(field.name, kBigIntType);
      scanned_.push_back({code, value, true});
      values_[id] = ValueOfCode(MakeColumn(code, kBigIntType), *space, field.type);
    }
  }
}

void ProgramWriter::Define(const Substitution& computed) {
  Substitution defined;
  for (const auto& [id, value] : computed) {
    defined[id] = Translate(value);
  }
  defined.merge(values_);
  values_ = std::move(defined);
}

void ProgramWriter::AddCalls(const OrientedCalls& oriented, const ColumnSet& needed) {
  std::vector<OrientedCall> delayed;
  for (OrientedCall call : oriented.calls) {
    if (call.filter) {
      AddStep({.type = kBooleanType, .arguments = {Translate(call.filter)}, .filters = true});
      shifts_.clear();
    }
    call.function = Translate(std::move(call.function));
    if (call.kind == OrientedCall::Kind::kMoving) {
      call.function = OverOneColumn(call.function);
    }
    if (call.is_delayed) {
      delayed.push_back(std::move(call));
      continue;
    }
    const ExpressionPtr value = Lower(call, oriented.order.front().order);
    values_[call.id] = IsColumnOrItsValue(value) ? value : AddStep({value->type, {value}});
  }
  if (!delayed.empty()) {
    AddDelay(delayed, needed);
  }
}

// A row is given when the furthest row that it reads arrives.
void ProgramWriter::AddDelay(std::span<const OrientedCall> calls, const ColumnSet& needed) {
  const std::size_t rows = std::ranges::max(calls, {}, &OrientedCall::distance).distance;
  const ExpressionPtr mark = RowMark();
  program_.delay = {rows, program_.steps.size()};
  shifts_.clear();
  for (const SequenceColumn& column : scanned_) {
    if (!column.is_code) {
      values_.emplace(column.id, column.value);
    }
  }
  for (auto& [id, value] : values_) {
    if (needed.Has(id)) {
      value = Shifted(value, rows);
    }
  }
  for (const OrientedCall& call : calls) {
    const ExpressionList& arguments = call.function.arguments;
    const std::size_t since = rows - call.distance;
    values_[call.id] = call.kind == OrientedCall::Kind::kMoving
                           ? Shifted(AddStep(FrameStep(call.function, call.length)), since)
                           : Neighbour(arguments[0], since, Shifted(arguments[2], rows));
  }
  program_.filter = MakeNot(MakeIsNull(Shifted(mark, rows)));
}

void ProgramWriter::AddFilter(const ExpressionPtr& condition) {
  Conditions all = Conjuncts(program_.filter);
  AppendConditions(Conjuncts(Translate(condition)), all);
  program_.filter = MakeAnd(std::move(all));
}

ExpressionPtr ProgramWriter::ScanFor(const ExpressionPtr& value) {
  const auto found = std::ranges::find_if(scanned_, [&](const SequenceColumn& column) {
    return !column.is_code && SameExpression(*column.value, *value);
  });
  if (found != scanned_.end()) {
    return MakeColumn(found->id, value->type);
  }
  scanned_.push_back({columns_.Add("scanned", value->type), value});
  return MakeColumn(scanned_.back().id, value->type);
}

ExpressionPtr ProgramWriter::Translate(const ExpressionPtr& value) const {
  return value ? TestCodesForNull(Substitute(value, values_)) : nullptr;
}

Aggregate ProgramWriter::Translate(Aggregate aggregate) const {
  VisitAggregate(aggregate, [&](ExpressionPtr& part) { part = Translate(part); });
  if (aggregate.Is(AggregateKind::kCount)) {
    for (ExpressionPtr& argument : aggregate.arguments) {
      argument = CodeOf(argument) ? CodeOf(argument) : argument;
    }
  }
  return aggregate;
}

void ProgramWriter::Finish(ColumnSet read, SequenceQuery& query, SequenceProgram& program) {
  read.AddReadBy(program_.filter);
  for (const SequenceStep& step : program_.steps) {
    read.AddReadBy(step.arguments);
  }
  std::erase_if(scanned_, [&](const SequenceColumn& column) { return !read.Has(column.id); });
  for (const SequenceColumn& column : scanned_) {
    program_.delay.types.push_back(columns_[column.id].type);
  }
  if (ties_) {
    program_.delay.types.push_back(kBigIntType);
  }
  for (const SequenceStep& step : std::span(program_.steps).first(program_.delay.first_step)) {
    program_.delay.types.push_back(step.type);
  }
  query.columns = std::move(scanned_);
  query.ties = program_.ties = ties_;
  program = std::move(program_);
}

ExpressionPtr ProgramWriter::AddStep(SequenceStep step) {
  const ColumnId id = columns_.Add("step", step.type);
  program_.step_ids.push_back(id);
  return MakeColumn(id, program_.steps.emplace_back(std::move(step)).type);
}

// The expression is computed last, so only for the rows that a call reads.
ExpressionPtr ProgramWriter::Carried(const ExpressionPtr& value, const StepMaker& carry) {
  Substitution carried;
  for (const ColumnId id : orrery::ColumnsOf(*value)) {
    carried[id] = AddStep(carry(MakeColumn(id, columns_[id].type)));
  }
  return Substitute(value, carried);
}

ExpressionPtr ProgramWriter::Shifted(const ExpressionPtr& value, std::size_t distance) {
  Substitution shifted;
  for (const ColumnId id : distance == 0 ? Layout() : orrery::ColumnsOf(*value)) {
    ExpressionPtr& known = shifts_[{id, distance}];
    if (!known) {
      known = AddStep(ShiftStep(MakeColumn(id, columns_[id].type), distance));
    }
    shifted[id] = known;
  }
  return Substitute(value, shifted);
}

ExpressionPtr ProgramWriter::Neighbour(const ExpressionPtr& value, std::size_t distance,
                                       const ExpressionPtr& otherwise) {
  if (IsColumnOrItsValue(value) && IsNullConstant(otherwise)) {
    return Shifted(value, distance);
  }
  const ExpressionPtr exists = MakeNot(MakeIsNull(Shifted(RowMark(), distance)));
  return MakeChoice(exists, Shifted(value, distance), otherwise);
}

ExpressionPtr ProgramWriter::AtLastPeer(const ExpressionPtr& value, std::size_t peer_keys) {
  return peer_keys == 0 ? value : Carried(value, [&](const ExpressionPtr& column) {
    return LastPeerStep(column, IsPeer(peer_keys));
  });
}

ExpressionPtr ProgramWriter::IsPeer(std::size_t peer_keys) {
  if (!ties_) {
    ties_ = columns_.Add("ties", kBigIntType);
  }
  return MakeCompare(CompareOp::kGreaterEqual, MakeColumn(*ties_, kBigIntType),
                     MakeConstant(Value::BigInt(static_cast<std::int64_t>(peer_keys))), {});
}

ExpressionPtr ProgramWriter::RowMark() {
  if (!row_mark_) {
    row_mark_ = AddStep({kBooleanType, {MakeConstant(Value::Boolean(true))}});
  }
  return row_mark_;
}

ExpressionPtr ProgramWriter::RowCount() {
  if (!row_count_) {
    row_count_ =
        AddStep(TotalStep({.name = "count", .type = kBigIntType, .kind = AggregateKind::kCount}));
  }
  return row_count_;
}

Aggregate ProgramWriter::OverOneColumn(const Aggregate& aggregate) {
  Aggregate plain = WithoutFilter(aggregate);
  ExpressionPtr value = plain.arguments.empty() ? RowMark() : plain.arguments[0];
  if (value->type.holds_views()) {
    Require(plain.Is(AggregateKind::kCount), "a moving frame only counts texts");
    value = MakeChoice(MakeNot(MakeIsNull(value)), One());
  }
  plain.arguments = {value->kind == ExpressionKind::kColumn ? value
                                                            : AddStep({value->type, {value}})};
  return plain;
}

ExpressionPtr ProgramWriter::FromEnd(const ExpressionPtr& position) {
  return Calculate(Calculate(RowCount(), "-", position), "+", One());
}

ExpressionPtr ProgramWriter::Position(const OrientedCall& call) {
  const ExpressionPtr number = AddStep(RowNumberStep());
  return call.is_mirrored ? FromEnd(number) : number;
}

ExpressionPtr ProgramWriter::PositionOfFirstPeer(const OrientedCall& call) {
  return call.is_mirrored ? FromEnd(AtLastPeer(AddStep(RowNumberStep()), call.peer_keys))
                          : AddStep(RankStep(IsPeer(call.peer_keys)));
}

ExpressionPtr ProgramWriter::PositionOfLastPeer(const OrientedCall& call) {
  return call.is_mirrored ? FromEnd(AddStep(RankStep(IsPeer(call.peer_keys))))
                          : AtLastPeer(AddStep(RowNumberStep()), call.peer_keys);
}

// The rows that are left over make the first tiles one longer.
ExpressionPtr ProgramWriter::Tile(const OrientedCall& call) {
  const ExpressionPtr tiles = MakeCast(call.function.arguments[0], kBigIntType, {});
  const ExpressionPtr before = Calculate(Position(call), "-", One());
  const ExpressionPtr size = AddStep({kBigIntType, {Calculate(RowCount(), "/", tiles)}});
  const ExpressionPtr left_over = Calculate(RowCount(), "-", Calculate(size, "*", tiles));
  const ExpressionPtr longer = Calculate(size, "+", One());
  const ExpressionPtr is_in_longer =
      MakeCompare(CompareOp::kLess, before, Calculate(left_over, "*", longer), {});
  const ExpressionPtr earlier_tiles =
      MakeChoice(is_in_longer, Calculate(before, "/", longer),
                 Calculate(Calculate(before, "-", left_over), "/", AtLeastOne(size)));
  return MakeCast(Calculate(earlier_tiles, "+", One()), call.function.type, {});
}

ExpressionPtr ProgramWriter::Lower(const OrientedCall& call, SortOrder order) {
  using enum OrientedCall::Kind;
  const ExpressionList& arguments = call.function.arguments;
  switch (call.kind) {
    case kEarlierRow:
      return Neighbour(arguments[0], call.distance, arguments[2]);
    case kFirstRow:
      return Carried(arguments[0], FirstValueStep);
    case kCurrentRow:
      return AtLastPeer(arguments[0], call.peer_keys);
    case kFinalRow:
      return Carried(arguments[0], FinalValueStep);
    case kRunning:
      return AtLastPeer(AddStep(RunningStep(WithoutFilter(call.function))), call.peer_keys);
    case kMoving: {
      Aggregate earlier = call.function;
      earlier.arguments = {Shifted(arguments[0], call.distance)};
      return AddStep(FrameStep(earlier, call.length));
    }
    case kTotal:
      return AddStep(TotalStep(WithoutFilter(call.function)));
    case kRowNumber:
      return Position(call);
    case kRank:
      return PositionOfFirstPeer(call);
    case kDenseRank:
      return AddStep(DenseRankStep(IsPeer(call.peer_keys)));
    case kPercentRank: {
      const ExpressionPtr earlier = Calculate(PositionOfFirstPeer(call), "-", One());
      return Share(earlier, AtLeastOne(Calculate(RowCount(), "-", One())));
    }
    case kCumulativeShare: {
      const ExpressionPtr count = RowCount();
      return Share(PositionOfLastPeer(call), count);
    }
    case kTile:
      return Tile(call);
    case kSession:
    case kLaterRow:
      break;
  }
  Require(call.kind == kSession, "a call that reads a later row is delayed");
  return AddStep(SessionStep(arguments, order));
}

}  // namespace orrery::planning
