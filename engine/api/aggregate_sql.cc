#include "engine/api/aggregate_sql.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>

#include "proto/types/error.h"

namespace orrery {
namespace {

using Function = AggregateQuery::Function;
using Grain = AggregateQuery::Grain;
using Op = AggregateQuery::Op;

/// Indexed by the enums.
constexpr std::array kOps = {
    "=", "<>", "<", "<=", ">", ">=", "LIKE", "IN", "NOT IN", "IS NULL", "IS NOT NULL"};
constexpr std::array kFunctions = {"count", "count", "sum", "min", "max", "avg"};
constexpr std::array kGrains = {"",     "second", "minute",  "hour", "day",
                                "week", "month",  "quarter", "year"};

std::vector<std::string> SplitPath(std::string_view path) {
  std::optional<std::vector<std::string>> names = SplitAtDots(path);
  if (!names) {
    Fail(ErrorCode::kInvalidArgument,
         "\"{}\" is not a path. Give a column's name, or several joined by dots.", path);
  }
  return std::move(*names);
}

class SqlWriter {
 public:
  SqlWriter(const AggregateQuery& query, const QualifiedName& table)
      : query_(query), table_(table) {}

  AggregateSql Write() && {
    if (query_.table.empty()) {
      Fail(ErrorCode::kInvalidArgument, "The query names no table.");
    }
    AddGroups();
    std::vector<std::size_t> group_positions;
    while (group_positions.size() < outputs_.size()) {
      group_positions.push_back(group_positions.size() + 1);
    }
    for (const AggregateQuery::Measure& measure : query_.measures) {
      AddMeasure(measure);
    }
    if (outputs_.empty()) {
      Fail(ErrorCode::kInvalidArgument, "The query needs a measure, a group or a time grain.");
    }
    AddClause("SELECT", outputs_, ", ");
    sql_.text += fmt::format(" FROM {} {}", table_.Quoted(), QuoteIdentifier(table_.name));
    AddClause(" WHERE", Conditions(AllFilters()), " AND ");
    AddClause(" GROUP BY", group_positions, ", ");
    AddClause(" ORDER BY", SortKeys(), ", ");
    if (query_.limit) {
      sql_.text += fmt::format(
          " LIMIT {}",
          std::min<std::uint64_t>(*query_.limit, std::numeric_limits<std::int64_t>::max()));
    }
    return std::move(sql_);
  }

 private:
  template <typename T>
  void AddClause(std::string_view keyword, const std::vector<T>& items,
                 std::string_view separator) {
    if (!items.empty()) {
      sql_.text += fmt::format("{} {}", keyword, fmt::join(items, separator));
    }
  }

  /// A table may have a foreign key of its own name. Naming the table only in front of that one
  /// keeps either from being taken for the other.
  [[nodiscard]] std::string Path(std::string_view path) const {
    std::vector<std::string> names = SplitPath(path);
    if (absl::EqualsIgnoreCase(names.front(), table_.name)) {
      names.insert(names.begin(), table_.name);
    }
    std::ranges::transform(names, names.begin(), QuoteIdentifier);
    return fmt::format("{}", fmt::join(names, "."));
  }

  void AddOutput(std::string expression, const std::string& name, std::string default_name) {
    outputs_.push_back(std::move(expression));
    sql_.column_names.push_back(name.empty() ? std::move(default_name) : std::string(name));
  }

  void AddGroups() {
    if (query_.time && query_.time->grain != Grain::kNone) {
      AddOutput(
          fmt::format("date_trunc('{}', {})", kGrains.at(static_cast<int>(query_.time->grain)),
                      Path(query_.time->path)),
          "", query_.time->path);
    }
    for (const AggregateQuery::Group& group : query_.groups) {
      AddOutput(Path(group.path), group.name, group.path);
    }
  }

  void AddMeasure(const AggregateQuery::Measure& measure) {
    const bool counts_rows = measure.function == Function::kCount && measure.path.empty() &&
                             measure.multiplied_by.empty();
    std::string argument = counts_rows ? "*" : Path(measure.path);
    std::string label = counts_rows ? "*" : measure.path;
    if (!measure.multiplied_by.empty()) {
      argument += " * " + Path(measure.multiplied_by);
      label += " * " + measure.multiplied_by;
    }
    const auto call = [&](const std::string& inside) {
      return fmt::format("{}({}{})", kFunctions.at(static_cast<int>(measure.function)),
                         measure.function == Function::kCountDistinct ? "DISTINCT " : "", inside);
    };
    std::string expression = call(argument);
    if (!measure.filters.empty()) {
      expression +=
          fmt::format(" FILTER (WHERE {})", fmt::join(Conditions(measure.filters), " AND "));
    }
    AddOutput(std::move(expression), measure.name, call(label));
  }

  [[nodiscard]] std::vector<AggregateQuery::Filter> AllFilters() const {
    std::vector<AggregateQuery::Filter> filters = query_.filters;
    if (query_.time && !query_.time->start.is_null()) {
      filters.push_back({query_.time->path, Op::kGreaterOrEqual, {query_.time->start}});
    }
    if (query_.time && !query_.time->end.is_null()) {
      filters.push_back({query_.time->path, Op::kLess, {query_.time->end}});
    }
    return filters;
  }

  std::vector<std::string> Conditions(const std::vector<AggregateQuery::Filter>& filters) {
    std::vector<std::string> conditions(filters.size());
    std::ranges::transform(filters, conditions.begin(),
                           [&](const auto& filter) { return Condition(filter); });
    return conditions;
  }

  std::string Condition(const AggregateQuery::Filter& filter) {
    const std::string path = Path(filter.path);
    const char* op = kOps.at(static_cast<int>(filter.op));
    const bool takes_list = filter.op == Op::kIn || filter.op == Op::kNotIn;
    const bool takes_none = filter.op == Op::kIsNull || filter.op == Op::kIsNotNull;
    if (!takes_list && filter.values.size() != (takes_none ? 0 : 1)) {
      Fail(ErrorCode::kInvalidArgument, "The filter {} {} takes {}, but has {}.", filter.path, op,
           takes_none ? "no values" : "one value", filter.values.size());
    }
    std::vector<std::string> parameters;
    for (const Value& value : filter.values) {
      if (value.is_null()) {
        Fail(ErrorCode::kInvalidArgument,
             "The filter on {} has a NULL value, which nothing equals. Use IS_NULL or IS_NOT_NULL.",
             filter.path);
      }
      sql_.parameters.push_back(value);
      parameters.push_back(fmt::format("${}", sql_.parameters.size()));
    }
    if (takes_none) {
      return fmt::format("{} {}", path, op);
    }
    if (parameters.empty()) {
      // SQL has no empty list. The path is still checked.
      return fmt::format("({} IS NULL {})", path, filter.op == Op::kIn ? "AND FALSE" : "OR TRUE");
    }
    return fmt::format("{} {} ({})", path, op, fmt::join(parameters, ", "));
  }

  [[nodiscard]] std::vector<std::string> SortKeys() const {
    const std::vector<std::string>& names = sql_.column_names;
    std::vector<std::string> keys;
    for (const AggregateQuery::Order& order : query_.order) {
      const auto matches = [&](const std::string& name) {
        return absl::EqualsIgnoreCase(name, order.name);
      };
      if (std::ranges::count_if(names, matches) != 1) {
        Fail(ErrorCode::kInvalidArgument,
             "The order \"{}\" must name exactly one column of the result: {}.", order.name,
             fmt::join(names, ", "));
      }
      keys.push_back(fmt::format("{} {} NULLS LAST",
                                 std::ranges::find_if(names, matches) - names.begin() + 1,
                                 order.descending ? "DESC" : "ASC"));
    }
    return keys;
  }

  const AggregateQuery& query_;
  const QualifiedName& table_;
  std::vector<std::string> outputs_;
  AggregateSql sql_;
};

}  // namespace

AggregateSql WriteAggregateSql(const AggregateQuery& query, const QualifiedName& table) {
  return SqlWriter(query, table).Write();
}

}  // namespace orrery
