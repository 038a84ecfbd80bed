#include "engine/plan/rollups/terms.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"
#include "engine/expression/operator_names.h"
#include "engine/functions/calls.h"
#include "engine/plan/arrays/codes.h"
#include "engine/plan/key_join.h"
#include "proto/types/enum_type.h"
#include "proto/types/error.h"
#include "storage/files/frames.h"
#include "storage/files/type_fields.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

constexpr std::string_view kCodeFunction = "code";

FrameReader OpenTerm(std::string_view term) { return {term, "a rollup"}; }

void AddType(Type type, FrameWriter& frame) { AddTypeFields(type, TypeForm::kRollupTerm, frame); }

TakenType TakeType(FrameReader& frame) { return TakeTypeFields(TypeForm::kRollupTerm, frame); }

/// Its arguments are NULLs.
Aggregate TakeOutline(FrameReader& frame) {
  Aggregate aggregate{.name = std::string(frame.TakeBytes()),
                      .kind = static_cast<AggregateKind>(frame.TakeNumber())};
  for (std::uint64_t count = frame.TakeNumber(); count > 0; --count) {
    aggregate.arguments.push_back(MakeConstant(Value::Null(TakeType(frame).type)));
  }
  return aggregate;
}

void AddValue(const Value& value, FrameWriter& frame) {
  AddType(value.type(), frame);
  frame.AddNumber(value.is_null() ? 0 : 1);
  if (value.is_null()) {
    return;
  }
  VisitPhysical(value.type(), [&]<typename T>() {
    const T physical = value.As<T>();
    if constexpr (std::is_same_v<T, std::string_view>) {
      frame.AddBytes(physical);
    } else {
      frame.AddBytes({reinterpret_cast<const char*>(&physical), sizeof(T)});
    }
  });
}

Value TakeValue(Type type, FrameReader& frame) {
  if (frame.TakeNumber() == 0) {
    return Value::Null(type);
  }
  const std::string_view bytes = frame.TakeBytes();
  return VisitPhysical(type, [&]<typename T>() {
    T physical{};
    if constexpr (std::is_same_v<T, std::string_view>) {
      physical = bytes;
    } else {
      frame.Expect(bytes.size() == sizeof(T));
      std::memcpy(&physical, bytes.data(), sizeof(T));
    }
    return Value::Of(type, physical);
  });
}

bool Commutes(const Expression& expression) {
  return expression.kind == ExpressionKind::kArithmetic &&
         (expression.arithmetic == ArithmeticOp::kAdd ||
          expression.arithmetic == ArithmeticOp::kMultiply);
}

bool MaySeeZone(const Expression& call) {
  const auto has_zone = [](const Expression& one) {
    return one.type.element().id == TypeId::kTimestampTz;
  };
  return has_zone(call) ||
         std::ranges::any_of(call.arguments, [&](const auto& one) { return has_zone(*one); });
}

std::size_t PositionOfColumn(const TableDefinition& table, std::uint64_t id) {
  const std::optional<std::size_t> column = table.FindColumnById(static_cast<std::uint32_t>(id));
  if (!column) {
    Fail(ErrorCode::kNotFound, "A column that a rollup reads is gone from \"{}\".", table.name);
  }
  return *column;
}

}  // namespace

ExpressionPtr CodeOf(ExpressionPtr column, const KeySpace& keys) {
  const auto kernel = [&keys](const Call& call) {
    const Column values = call.arguments[0].Expanded(call.rows);
    Column result = CodeFinder{&keys}(call);
    for (std::size_t row = 0; row < call.rows; ++row) {
      if (result.IsNull(row) && !values.IsNull(row)) {
        Fail(ErrorCode::kBadValue,
             "A rollup counts distinct texts by their codes, and this column repeats too seldom to "
             "have them. Leave that count out of the materialized view.");
      }
    }
    return result;
  };
  return FoldCall({std::string(kCodeFunction), kernel}, {std::move(column)}, kBigIntType);
}

bool IsCodeOfColumn(const Expression& expression) {
  return expression.kind == ExpressionKind::kCall && expression.function->name == kCodeFunction;
}

Aggregate OutlineOfAggregate(std::string_view term, Type type) {
  FrameReader frame = OpenTerm(term);
  Aggregate aggregate = TakeOutline(frame);
  aggregate.type = type;
  return aggregate;
}

RollupJoin RollupJoinOf(JoinMethod method) {
  switch (method) {
    case JoinMethod::kOrdinal:
      return RollupJoin::kOrdinal;
    case JoinMethod::kAsOf:
      return RollupJoin::kAsOf;
    case JoinMethod::kAttached:
      return RollupJoin::kAttached;
    default:
      return RollupJoin::kLookup;
  }
}

void TermWriter::AddTable(const StarTable& table) {
  const TableDefinition& definition = table.scan.table->definition();
  FrameWriter frame;
  frame.AddNumber(NumberOf(definition.id));
  bool has_term = true;
  if (!tables_.empty()) {
    const std::string time = table.time ? TermOf(*table.time) : "";
    has_term = !tables_[table.parent].empty() && (!table.time || !time.empty());
    frame.AddBytes(tables_[table.parent]);
    frame.AddNumber(static_cast<std::uint64_t>(RollupJoinOf(table.method)));
    frame.AddBytes(time);
    for (std::size_t part = 0; part < table.key.size(); ++part) {
      frame.AddNumber(definitions_[table.parent]->columns[table.key[part]].id);
      frame.AddNumber(definition.columns[definition.primary_key[part]].id);
    }
  }
  tables_.push_back(has_term ? frame.Finish() : "");
  definitions_.push_back(&definition);
  for (const auto& [column, id] : table.scan.columns) {
    if (has_term && column < definition.columns.size()) {
      AddColumn(tables_.size() - 1, id, definition.columns[column]);
    }
  }
}

void TermWriter::AddColumn(std::size_t table, ColumnId id, const ColumnDefinition& column) {
  FrameWriter frame;
  frame.AddNumber(static_cast<std::uint64_t>(ExpressionKind::kColumn));
  frame.AddBytes(tables_[table]);
  frame.AddNumber(column.id);
  AddType(column.type, frame);
  columns_[id] = frame.Finish();
}

std::string TermWriter::TermOf(const Expression& expression) const {
  if (expression.kind == ExpressionKind::kColumn) {
    const auto found = columns_.find(expression.column);
    return found == columns_.end() ? "" : found->second;
  }
  FrameWriter frame;
  frame.AddNumber(static_cast<std::uint64_t>(expression.kind));
  frame.AddNumber(expression.arguments.size());
  std::vector<std::string> arguments;
  for (const ExpressionPtr& argument : expression.arguments) {
    if (arguments.emplace_back(TermOf(*argument)).empty()) {
      return "";
    }
  }
  if (Commutes(expression)) {
    std::ranges::sort(arguments);
  }
  for (const std::string& argument : arguments) {
    frame.AddBytes(argument);
  }
  AddType(expression.type, frame);
  frame.AddNumber(static_cast<std::uint64_t>(expression.compare));
  frame.AddNumber(static_cast<std::uint64_t>(expression.arithmetic));
  if (expression.kind == ExpressionKind::kConstant) {
    AddValue(expression.constant, frame);
  } else if (expression.kind == ExpressionKind::kCall) {
    frame.AddBytes(expression.function->name);
    frame.AddBytes(MaySeeZone(expression) ? expression.function->zone.name() : "");
  } else {
    for (const Value& item : expression.list) {
      AddValue(item, frame);
    }
  }
  return frame.Finish();
}

std::string TermWriter::TermOf(const Aggregate& aggregate) const {
  FrameWriter frame;
  frame.AddBytes(aggregate.name);
  frame.AddNumber(static_cast<std::uint64_t>(aggregate.kind));
  frame.AddNumber(aggregate.arguments.size());
  for (const ExpressionPtr& argument : aggregate.arguments) {
    AddType(argument->type, frame);
  }
  ExpressionList read = aggregate.arguments;
  if (aggregate.filter) {
    read.push_back(aggregate.filter);
  }
  frame.AddNumber(read.size());
  for (const ExpressionPtr& expression : read) {
    const std::string term = TermOf(*expression);
    if (term.empty()) {
      return "";
    }
    frame.AddBytes(term);
  }
  AddType(aggregate.type, frame);
  return frame.Finish();
}

TermReader::TermReader(TableId facts, TableFinder find, ColumnRegistry& columns)
    : find_(std::move(find)), columns_(columns) {
  tables_.push_back({{&FindTable(NumberOf(facts))}});
  writer_.AddTable(tables_.back());
}

const Table& TermReader::FindTable(std::uint64_t id) const {
  const Table* table = find_(TableId{id});
  if (table == nullptr) {
    Fail(ErrorCode::kNotFound, "A table that a rollup reads is gone.");
  }
  return *table;
}

std::size_t TermReader::ReadTable(std::string_view term) {
  const std::vector<std::string>& known = writer_.tables();
  if (const auto found = std::ranges::find(known, term); found != known.end()) {
    return found - known.begin();
  }
  FrameReader frame = OpenTerm(term);
  StarTable table{{&FindTable(frame.TakeNumber())}};
  table.parent = ReadTable(frame.TakeBytes());
  for (const std::uint64_t join = frame.TakeNumber();
       const JoinMethod method : {JoinMethod::kAsOf, JoinMethod::kAttached, JoinMethod::kLookup}) {
    table.method = join == static_cast<std::uint64_t>(RollupJoinOf(method)) ? method : table.method;
  }
  if (const std::string_view time = frame.TakeBytes(); !time.empty()) {
    table.time = ReadExpression(time);
    table.scan.versions = Versions::kAll;
  }
  const TableDefinition& target = table.scan.table->definition();
  for (; !frame.at_end(); frame.TakeNumber()) {
    table.key.push_back(
        PositionOfColumn(tables_[table.parent].scan.table->definition(), frame.TakeNumber()));
    Scanned(table.parent, table.key.back());
  }
  frame.Expect(table.key.size() == target.primary_key.size() && (!table.time || target.time_key));
  writer_.AddTable(table);
  frame.Expect(known.back() == term);
  tables_.push_back(std::move(table));
  for (const std::size_t column : target.primary_key) {
    Scanned(tables_.size() - 1, column);
  }
  return tables_.size() - 1;
}

ExpressionPtr TermReader::Scanned(std::size_t table, std::size_t column) {
  ScanNode& scan = tables_[table].scan;
  const TableDefinition& definition = scan.table->definition();
  const ColumnDefinition& defined = definition.columns[column];
  auto found = std::ranges::find(scan.columns, column, &ScanColumn::column);
  if (found == scan.columns.end()) {
    const std::string name = table == 0 ? defined.name : definition.name + "." + defined.name;
    found = scan.columns.insert(found, {column, columns_.Add(name, defined.type)});
    writer_.AddColumn(table, found->id, defined);
  }
  return MakeColumn(found->id, defined.type);
}

Type TermReader::ReadType(FrameReader& frame) const {
  auto [type, enum_id] = TakeType(frame);
  if (enum_id == 0) {
    return type;
  }
  for (const StarTable& table : tables_) {
    for (const ColumnDefinition& column : table.scan.table->definition().columns) {
      if (column.type.labels.definition != nullptr &&
          column.type.labels.definition->id() == enum_id) {
        type.labels = column.type.labels;
        return type;
      }
    }
  }
  Fail(ErrorCode::kUnsupported, "A rollup cannot use an enum that none of its tables has.");
}

ExpressionPtr TermReader::BindCall(const std::string& name, const std::string& zone,
                                   const Expression& node) const {
  const ExpressionList& arguments = node.arguments;
  ExpressionContext context;
  // The labels of an enum change while no row does.
  if ((!zone.empty() && !absl::LoadTimeZone(zone, &context.zone)) || arguments.empty() ||
      name == "enum_range") {
    return nullptr;
  }
  if (name == kCodeFunction) {
    for (const StarTable& table : tables_) {
      const std::optional<std::size_t> column = TableColumnOf(table.scan, arguments[0]->column);
      if (const KeySpace* keys = column ? table.scan.table->key_space(*column) : nullptr) {
        return CodeOf(arguments[0], *keys);
      }
    }
    return nullptr;
  }
  if (name == "cast") {
    return MakeCast(arguments[0], node.type, context);
  }
  if (name == "IS DISTINCT FROM") {
    return MakeIsDistinctFrom(arguments.front(), arguments.back(), context);
  }
  if (IsOperatorName(name)) {
    return MakeOperator(name, arguments.size() == 2 ? arguments[0] : nullptr, arguments.back(),
                        context);
  }
  return IsScalarFunction(name) ? MakeCall(name, arguments, context) : nullptr;
}

ExpressionPtr TermReader::ReadExpression(std::string_view term) {
  FrameReader frame = OpenTerm(term);
  Expression node{.kind = static_cast<ExpressionKind>(frame.TakeNumber())};
  if (node.kind == ExpressionKind::kColumn) {
    const std::size_t table = ReadTable(frame.TakeBytes());
    ExpressionPtr column = Scanned(
        table, PositionOfColumn(tables_[table].scan.table->definition(), frame.TakeNumber()));
    if (writer_.TermOf(*column) != term) {
      Fail(ErrorCode::kNotFound, "A column that a rollup reads has another type.");
    }
    return column;
  }
  for (std::uint64_t count = frame.TakeNumber(); count > 0; --count) {
    node.arguments.push_back(ReadExpression(frame.TakeBytes()));
  }
  node.type = ReadType(frame);
  node.compare = static_cast<CompareOp>(frame.TakeNumber());
  node.arithmetic = static_cast<ArithmeticOp>(frame.TakeNumber());
  if (node.kind != ExpressionKind::kCall) {
    while (!frame.at_end()) {
      Value& value =
          node.kind == ExpressionKind::kConstant ? node.constant : node.list.emplace_back();
      value = TakeValue(ReadType(frame), frame);
    }
    return std::make_shared<const Expression>(std::move(node));
  }
  const std::string name(frame.TakeBytes());
  ExpressionPtr call = BindCall(name, std::string(frame.TakeBytes()), node);
  if (!call || IsVolatile(*call) || writer_.TermOf(*call) != term) {
    Fail(ErrorCode::kUnsupported, "A rollup cannot store this use of \"{}\".", name);
  }
  return call;
}

Aggregate TermReader::ReadAggregate(std::string_view term) {
  FrameReader frame = OpenTerm(term);
  Aggregate aggregate = TakeOutline(frame);
  for (std::uint64_t index = 0, count = frame.TakeNumber(); index < count; ++index) {
    (index < aggregate.arguments.size() ? aggregate.arguments[index] : aggregate.filter) =
        ReadExpression(frame.TakeBytes());
  }
  aggregate.type = ReadType(frame);
  return aggregate;
}

}  // namespace orrery::planning
