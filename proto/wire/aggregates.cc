#include "proto/wire/aggregates.h"

#include <string>
#include <string_view>
#include <vector>

#include "proto/types/error.h"
#include "proto/wire/utf8.h"
#include "proto/wire/values.h"

namespace orrery::wire {
namespace {

using Filters = google::protobuf::RepeatedPtrField<v1::Filter>;

static_assert(static_cast<int>(AggregateQuery::Op::kIsNotNull) == v1::Filter::Op_MAX);
static_assert(static_cast<int>(AggregateQuery::Function::kAvg) == v1::Measure::Function_MAX);
static_assert(static_cast<int>(AggregateQuery::Grain::kYear) == v1::TimeRange::Grain_MAX);

std::string Name(std::string_view text) { return Utf8(text, "A name or path"); }

template <typename Enum>
Enum DecodeEnum(int number, int last, std::string_view what) {
  if (number < 0 || number > last) {
    Fail(ErrorCode::kInvalidArgument, "There is no {} with number {}.", what, number);
  }
  return static_cast<Enum>(number);
}

void EncodeFilters(const std::vector<AggregateQuery::Filter>& filters, Filters& message) {
  for (const AggregateQuery::Filter& filter : filters) {
    v1::Filter& encoded = *message.Add();
    encoded.set_path(Name(filter.path));
    encoded.set_op(static_cast<v1::Filter::Op>(filter.op));
    for (const Value& value : filter.values) {
      Encode(value, *encoded.add_values());
    }
  }
}

std::vector<AggregateQuery::Filter> DecodeFilters(const Filters& message, absl::TimeZone zone) {
  std::vector<AggregateQuery::Filter> filters;
  for (const v1::Filter& filter : message) {
    filters.push_back(
        {filter.path(), DecodeEnum<AggregateQuery::Op>(filter.op(), v1::Filter::Op_MAX, "op")});
    for (const v1::Value& value : filter.values()) {
      filters.back().values.push_back(Decode(value, zone));
    }
  }
  return filters;
}

}  // namespace

void Encode(const AggregateQuery& query, v1::AggregateQuery& message) {
  message.set_table(Name(query.table));
  for (const AggregateQuery::Group& group : query.groups) {
    v1::Group& encoded = *message.add_groups();
    encoded.set_path(Name(group.path));
    encoded.set_name(Name(group.name));
  }
  for (const AggregateQuery::Measure& measure : query.measures) {
    v1::Measure& encoded = *message.add_measures();
    encoded.set_function(static_cast<v1::Measure::Function>(measure.function));
    encoded.set_path(Name(measure.path));
    encoded.set_name(Name(measure.name));
    encoded.set_multiplied_by(Name(measure.multiplied_by));
    EncodeFilters(measure.filters, *encoded.mutable_filters());
  }
  EncodeFilters(query.filters, *message.mutable_filters());
  if (query.time) {
    v1::TimeRange& encoded = *message.mutable_time();
    encoded.set_path(Name(query.time->path));
    Encode(query.time->start, *encoded.mutable_start());
    Encode(query.time->end, *encoded.mutable_end());
    encoded.set_grain(static_cast<v1::TimeRange::Grain>(query.time->grain));
  }
  for (const AggregateQuery::Order& order : query.order) {
    v1::Order& encoded = *message.add_order();
    encoded.set_name(Name(order.name));
    encoded.set_descending(order.descending);
  }
  if (query.limit) {
    message.set_limit(*query.limit);
  }
  message.set_time_zone(Utf8(query.time_zone, "The time zone"));
}

AggregateQuery Decode(const v1::AggregateQuery& message, absl::TimeZone zone) {
  AggregateQuery query{.table = message.table(),
                       .filters = DecodeFilters(message.filters(), zone),
                       .time_zone = message.time_zone()};
  for (const v1::Group& group : message.groups()) {
    query.groups.push_back({group.path(), group.name()});
  }
  for (const v1::Measure& measure : message.measures()) {
    query.measures.push_back({DecodeEnum<AggregateQuery::Function>(
                                  measure.function(), v1::Measure::Function_MAX, "function"),
                              measure.path(), measure.name(), measure.multiplied_by(),
                              DecodeFilters(measure.filters(), zone)});
  }
  if (message.has_time()) {
    const v1::TimeRange& time = message.time();
    query.time = {
        time.path(), Decode(time.start(), zone), Decode(time.end(), zone),
        DecodeEnum<AggregateQuery::Grain>(time.grain(), v1::TimeRange::Grain_MAX, "grain")};
  }
  for (const v1::Order& order : message.order()) {
    query.order.push_back({order.name(), order.descending()});
  }
  if (message.has_limit()) {
    query.limit = message.limit();
  }
  return query;
}

}  // namespace orrery::wire
