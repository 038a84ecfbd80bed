#include "client/library/result_stream.h"

#include <grpcpp/grpcpp.h>

#include <utility>

#include "client/library/call.h"
#include "client/library/client.h"
#include "proto/wire/batches.h"
#include "proto/wire/values.h"

namespace orrery {

struct ResultStream::State : transport::StreamingCall<grpc::ClientReader<v1::ExecuteResponse>> {
  using StreamingCall::StreamingCall;

  v1::ResultHeader header;
  Schema schema;
  v1::ExecuteResponse response;  ///< Its batch, if any, has not been returned yet.
};

ResultStream Client::Execute(std::string_view sql, const QueryOptions& options) const {
  transport::CheckUtf8(sql, "The statement");
  transport::CheckUtf8(options.time_zone, "The time zone");
  v1::ExecuteRequest request;
  request.set_sql(std::string(sql));
  request.set_time_zone(options.time_zone);
  for (const Value& parameter : options.parameters) {
    v1::Value& encoded = *request.add_parameters();
    wire::Encode(parameter, encoded);
    transport::CheckUtf8(encoded.text(), "A parameter");
  }
  auto state = std::make_unique<ResultStream::State>(connection_, options.call);
  state->stream = state->stub().Execute(state->context(), request);
  Require(state->Read(state->response), "a result starts with its header");
  state->header = state->response.header();
  state->schema = wire::Decode(state->header.fields());
  if (!state->header.returns_rows()) {
    Require(!state->Read(state->response), "a statement without rows has only a header");
  }
  return ResultStream(std::move(state));
}

ResultStream::ResultStream(std::unique_ptr<State> state) : state_(std::move(state)) {}
ResultStream::ResultStream(ResultStream&&) noexcept = default;
ResultStream& ResultStream::operator=(ResultStream&&) noexcept = default;
ResultStream::~ResultStream() = default;

bool ResultStream::returns_rows() const { return state_->header.returns_rows(); }
const Schema& ResultStream::schema() const { return state_->schema; }
const std::string& ResultStream::tag() const { return state_->header.tag(); }
const std::string& ResultStream::notice() const { return state_->header.notice(); }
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
  Batch batch = wire::Decode(state_->response.batch());
  state_->response.clear_batch();
  Require(batch.columns.size() == schema().size(), "a batch has the columns of its result");
  return batch;
}

Batch ResultStream::ReadAll() {
  Batch all;
  for (const Field& field : schema()) {
    all.columns.emplace_back(field.type);
  }
  while (const std::optional<Batch> batch = Next()) {
    all.Append(*batch);
  }
  return all;
}

}  // namespace orrery
