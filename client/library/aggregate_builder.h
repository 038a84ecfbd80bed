#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "proto/types/aggregate_query.h"

namespace orrery {

/// Builds the argument of `Client::Aggregate`. A path is a column, or a foreign key followed with
/// dots. The server checks the query when it is run.
///
///     AggregateBuilder("sales").GroupBy("store_id.city", "city").Sum("quantity", "units")
///         .OrderByDescending("units").Limit(5).Build()
class AggregateBuilder {
 public:
  using Function = AggregateQuery::Function;
  using Grain = AggregateQuery::Grain;
  using Op = AggregateQuery::Op;

  explicit AggregateBuilder(std::string table) : query_{.table = std::move(table)} {}

  AggregateBuilder& GroupBy(std::string path, std::string name = {}) {
    query_.groups.push_back({std::move(path), std::move(name)});
    return *this;
  }

  /// Any measure, such as a product of two paths, or one with filters of its own.
  AggregateBuilder& Measure(AggregateQuery::Measure measure) {
    query_.measures.push_back(std::move(measure));
    return *this;
  }
  AggregateBuilder& Count(std::string name = {}) {
    return Measure({Function::kCount, {}, std::move(name)});
  }
  AggregateBuilder& CountDistinct(std::string path, std::string name = {}) {
    return Measure({Function::kCountDistinct, std::move(path), std::move(name)});
  }
  AggregateBuilder& Sum(std::string path, std::string name = {}) {
    return Measure({Function::kSum, std::move(path), std::move(name)});
  }
  AggregateBuilder& Min(std::string path, std::string name = {}) {
    return Measure({Function::kMin, std::move(path), std::move(name)});
  }
  AggregateBuilder& Max(std::string path, std::string name = {}) {
    return Measure({Function::kMax, std::move(path), std::move(name)});
  }
  AggregateBuilder& Avg(std::string path, std::string name = {}) {
    return Measure({Function::kAvg, std::move(path), std::move(name)});
  }

  /// Text takes the type of the column, as a quoted literal does.
  AggregateBuilder& Where(std::string path, Op op, std::vector<Value> values = {}) {
    query_.filters.push_back({std::move(path), op, std::move(values)});
    return *this;
  }

  /// Keeps `start <= path < end`, where NULL leaves a side open, and groups by `grain`.
  AggregateBuilder& Time(std::string path, Value start, Value end, Grain grain = Grain::kNone) {
    query_.time = {std::move(path), std::move(start), std::move(end), grain};
    return *this;
  }
  AggregateBuilder& InTimeZone(std::string name) {
    query_.time_zone = std::move(name);
    return *this;
  }

  /// These take the name of a column of the result.
  AggregateBuilder& OrderBy(std::string name) {
    query_.order.push_back({.name = std::move(name)});
    return *this;
  }
  AggregateBuilder& OrderByDescending(std::string name) {
    query_.order.push_back({.name = std::move(name), .descending = true});
    return *this;
  }
  AggregateBuilder& Limit(std::uint64_t row_count) {
    query_.limit = row_count;
    return *this;
  }

  [[nodiscard]] AggregateQuery Build() const { return query_; }

 private:
  AggregateQuery query_;
};

}  // namespace orrery
