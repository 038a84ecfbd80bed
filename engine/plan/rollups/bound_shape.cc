#include "engine/plan/rollups/bound_shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/operators/group_table.h"
#include "engine/plan/key_join.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/rollups/star_question.h"
#include "proto/types/calendar.h"

namespace orrery::planning {

BoundShape::BoundShape(Shape shape, const TableFinder& find) : shape_(std::move(shape)) {
  TermReader reader(shape_.facts, find, columns_);
  const auto name_of = [&](ColumnId id) { return columns_[id].name; };
  for (const ShapeGroup& group : shape_.groups) {
    const ExpressionPtr value = BucketOf(reader.ReadExpression(group.term), group.grain);
    node_.groups.push_back({columns_.Add(ExpressionText(*value, name_of), value->type), value});
  }
  for (const std::string& measure : shape_.measures) {
    const Aggregate part = reader.ReadAggregate(measure);
    node_.aggregates.push_back({columns_.Add(AggregateText(part, name_of), part.type), part});
  }
  for (const std::string& filter : shape_.filters) {
    filters_.push_back(reader.ReadExpression(filter));
  }
  tables_ = reader.tables();
}

BoundShape::BoundShape(Shape shape, const Snapshot& snapshot)
    : BoundShape(std::move(shape), [&](TableId id) { return snapshot.TableWithId(id); }) {}

std::optional<InputColumn> BoundShape::InputOf(const Expression& expression) const {
  for (std::size_t table = 0; expression.kind == ExpressionKind::kColumn && table < tables_.size();
       ++table) {
    const ScanNode& scan = tables_[table].scan;
    if (const std::optional<std::size_t> column = TableColumnOf(scan, expression.column)) {
      return InputColumn{table, scan.table->definition().columns[*column].id};
    }
  }
  return std::nullopt;
}

RollupDefinition BoundShape::Definition() const {
  RollupDefinition definition{.shape = shape_.Bytes()};
  for (const StarTable& table : tables_) {
    const TableDefinition& own = table.scan.table->definition();
    RollupTable input{.id = own.id, .parent = table.parent, .join = RollupJoinOf(table.method)};
    for (const ScanColumn& column : table.scan.columns) {
      input.column_ids.push_back(own.columns[column.column].id);
    }
    for (const std::size_t column : table.key) {
      input.key_ids.push_back(tables_[table.parent].scan.table->definition().columns[column].id);
    }
    if (table.time) {
      const bool is_widened =
          table.time->kind == ExpressionKind::kCast && table.time->type.is_timestamp();
      input.time = InputOf(is_widened ? *table.time->arguments[0] : *table.time);
    }
    definition.tables.push_back(std::move(input));
  }
  std::vector<std::string> groups;
  for (const NamedExpression& group : node_.groups) {
    const Field& field = columns_[group.id];
    definition.columns.push_back({field.name, field.type, InputOf(*group.expression)});
    const std::optional<InputColumn> tested = group.expression->kind == ExpressionKind::kIsNull
                                                  ? InputOf(*group.expression->arguments[0])
                                                  : std::nullopt;
    const auto is_key = [&](std::size_t column) {
      return tables_[tested->table].scan.table->definition().columns[column].id ==
             tested->column_id;
    };
    // Every rollup tells which facts lack a match, so that goes without saying.
    if (!tested ||
        std::ranges::none_of(tables_[tested->table].scan.table->definition().primary_key, is_key)) {
      groups.push_back(field.name);
    }
  }
  std::vector<std::string> measures;
  for (const NamedAggregate& measure : node_.aggregates) {
    definition.columns.push_back({columns_[measure.id].name, measure.aggregate.type});
    measures.push_back(columns_[measure.id].name);
  }
  std::ranges::sort(measures);
  definition.description = fmt::format("{}{}{}", fmt::join(measures, ", "),
                                       groups.empty() ? "" : " by ", fmt::join(groups, ", "));
  for (const ExpressionPtr& filter : filters_) {
    definition.description +=
        (&filter == filters_.data() ? " where " : " and ") +
        ExpressionText(*filter, [&](ColumnId id) { return columns_[id].name; });
  }
  return definition;
}

std::vector<const Table*> BoundShape::tables() const {
  std::vector<const Table*> tables(tables_.size());
  std::ranges::transform(tables_, tables.begin(),
                         [](const StarTable& one) { return one.scan.table; });
  return tables;
}

Query BoundShape::RowsOf(const Table& facts, std::int64_t now) const {
  ColumnRegistry columns = columns_;
  ScanNode first = tables_[0].scan;
  first.table = &facts;
  PlanPtr rows = PlanOf(std::move(first));
  for (StarTable table : std::span(tables_).subspan(1)) {
    ExpressionList key;
    for (const std::size_t column : table.key) {
      const auto& scanned = tables_[table.parent].scan.columns;
      key.push_back(
          ColumnFor(std::ranges::find(scanned, column, &ScanColumn::column)->id, columns));
    }
    table.scan.current_time = CurrentTimeOf(table.scan.table->definition(), now);
    rows = LeftJoin(std::move(rows), std::move(table), key, columns);
  }
  return SortedGroups(node_, Filtered(std::move(rows), filters_), std::move(columns));
}

Query SortedGroups(AggregateNode node, PlanPtr rows, ColumnRegistry columns) {
  SortNode sort;
  for (const NamedExpression& group : node.groups) {
    sort.keys.push_back({group.id});
  }
  Query query{PlanOf(std::move(node), std::move(rows)), std::move(columns)};
  query.output = OutputsOf(*query.plan);
  for (const ColumnId id : query.output) {
    query.schema.push_back(query.columns[id]);
  }
  if (!sort.keys.empty()) {
    query.plan = PlanOf(std::move(sort), std::move(query.plan));
  }
  return query;
}

std::vector<const Table*> TablesOf(const RollupDefinition& definition, const Snapshot& snapshot) {
  std::vector<const Table*> tables;
  for (const RollupTable& table : definition.tables) {
    if (tables.emplace_back(snapshot.TableWithId(table.id)) == nullptr) {
      return {};
    }
  }
  return tables;
}

std::int64_t CurrentTimeOf(const TableDefinition& table, std::int64_t now) {
  const bool has_dates = table.time_key && table.columns[*table.time_key].type.id == TypeId::kDate;
  return has_dates ? TimestampToDate(now) : now;
}

}  // namespace orrery::planning
