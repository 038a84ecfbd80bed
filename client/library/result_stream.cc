#include "client/library/result_stream.h"

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <utility>

#include "client/library/client.h"
#include "client/library/routing.h"
#include "proto/wire/aggregates.h"
#include "proto/wire/batches.h"
#include "proto/wire/utf8.h"
#include "proto/wire/values.h"

namespace orrery {
namespace {

using transport::Route;
using ResultCall = transport::StreamingCall<grpc::ClientReader<v1::ExecuteResponse>>;

void Encode(const SqlQuery& query, v1::ExecuteRequest& request) {
  request.set_sql(wire::Utf8(query.sql, "The statement"));
  request.set_time_zone(wire::Utf8(query.time_zone, "The time zone"));
  for (const Value& parameter : query.parameters) {
    wire::Encode(parameter, *request.add_parameters());
  }
}

Batch EmptyBatch(const Schema& schema) {
  Batch batch;
  for (const Field& field : schema) {
    batch.columns.emplace_back(field.type);
  }
  return batch;
}

Batch DecodeRows(const v1::Batch& message, const Schema& schema) {
  Batch batch = wire::Decode(message);
  Require(
      std::ranges::equal(
          batch.columns, schema, {}, [](const Column& column) { return column.type().physical(); },
          [](const Field& field) { return field.type.physical(); }),
      "a batch has the columns of its result");
  return batch;
}

std::vector<QueryResult> ResultsOfBatch(const Route& route,
                                        const v1::ExecuteBatchRequest& request) {
  ResultCall call(route);
  call.stream = call.stub().ExecuteBatch(call.context(), request);
  std::vector<QueryResult> results;
  for (v1::ExecuteResponse response; call.Read(response);) {
    if (response.has_header()) {
      const Schema schema = wire::Decode(response.header().fields());
      results.push_back({schema, EmptyBatch(schema)});
    }
    Require(!results.empty(), "a result starts with its header");
    if (response.has_batch()) {
      results.back().rows.Append(DecodeRows(response.batch(), results.back().schema));
    }
  }
  return results;
}

}  // namespace

struct ResultStream::State : ResultCall {
  using ResultCall::ResultCall;

  void ReadHeader() {
    Require(Read(response), "a result starts with its header");
    header = response.header();
    schema = wire::Decode(header.fields());
    if (!header.returns_rows()) {
      Require(!Read(response), "a statement without rows has only a header");
    }
  }

  v1::ResultHeader header;
  Schema schema;
  v1::ExecuteResponse response;  ///< Its batch, if any, has not been returned yet.
};

ResultStream Client::Execute(std::string_view sql, const QueryOptions& options) const {
  v1::ExecuteRequest request;
  Encode({std::string(sql), options.parameters, options.time_zone}, request);
  std::unique_ptr<ResultStream::State> state;
  transport::Send(connection_, transport::PurposeOf(sql), options.call, [&](const Route& route) {
    state = std::make_unique<ResultStream::State>(route);
    state->stream = state->stub().Execute(state->context(), request);
    state->ReadHeader();
    if (!state->finished()) {
      transport::FetchCommit(route);
    }
  });
  return ResultStream(std::move(state));
}

ResultStream Client::Aggregate(const AggregateQuery& query, const CallOptions& options) const {
  v1::AggregateRequest request;
  wire::Encode(query, *request.mutable_query());
  std::unique_ptr<ResultStream::State> state;
  transport::Send(connection_, transport::Purpose::kRead, options, [&](const Route& route) {
    state = std::make_unique<ResultStream::State>(route);
    state->stream = state->stub().Aggregate(state->context(), request);
    state->ReadHeader();
  });
  return ResultStream(std::move(state));
}

std::vector<QueryResult> Client::ExecuteBatch(const std::vector<BatchQuery>& queries,
                                              const CallOptions& options) const {
  v1::ExecuteBatchRequest request;
  for (const BatchQuery& query : queries) {
    v1::ExecuteBatchRequest::Query& encoded = *request.add_queries();
    if (const auto* sql = std::get_if<SqlQuery>(&query)) {
      Encode(*sql, *encoded.mutable_sql());
    } else {
      wire::Encode(std::get<AggregateQuery>(query), *encoded.mutable_aggregate()->mutable_query());
    }
  }
  std::vector<QueryResult> results;
  transport::Send(connection_, transport::Purpose::kRead, options,
                  [&](const Route& route) { results = ResultsOfBatch(route, request); });
  Require(results.size() == queries.size(), "each query of a batch has a result");
  return results;
}

ResultStream::ResultStream(std::unique_ptr<State> state) : state_(std::move(state)) {}
ResultStream::ResultStream(ResultStream&&) noexcept = default;
ResultStream& ResultStream::operator=(ResultStream&&) noexcept = default;
ResultStream::~ResultStream() = default;

bool ResultStream::returns_rows() const { return state_->header.returns_rows(); }
const Schema& ResultStream::schema() const { return state_->schema; }
const std::string& ResultStream::tag() const { return state_->header.tag(); }
const std::string& ResultStream::notice() const { return state_->header.notice(); }
const std::string& ResultStream::time_zone() const { return state_->header.time_zone(); }
std::uint64_t ResultStream::query_id() const { return state_->header.query_id(); }

std::optional<std::uint64_t> ResultStream::rows_affected() const {
  const v1::ResultHeader& header = state_->header;
  return header.has_rows_affected() ? std::optional(header.rows_affected()) : std::nullopt;
}

std::optional<Batch> ResultStream::Next() {
  while (state_->response.batch().row_count() == 0) {
    if (!state_->Read(state_->response)) {
      return std::nullopt;
    }
  }
  Batch batch = DecodeRows(state_->response.batch(), schema());
  state_->response.clear_batch();
  return batch;
}

Batch ResultStream::ReadAll() {
  Batch all = EmptyBatch(schema());
  while (const std::optional<Batch> batch = Next()) {
    all.Append(*batch);
  }
  return all;
}

}  // namespace orrery
