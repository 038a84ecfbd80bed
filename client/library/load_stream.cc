#include "client/library/load_stream.h"

#include <grpcpp/grpcpp.h>

#include <utility>

#include "client/library/client.h"
#include "client/library/routing.h"
#include "proto/wire/batches.h"
#include "proto/wire/descriptions.h"

namespace orrery {
struct EncodedBatch::Messages : std::vector<v1::LoadRequest> {};

EncodedBatch::EncodedBatch(std::size_t target, const Batch& rows)
    : messages_(std::make_unique<Messages>()) {
  for (const RowStretch range : wire::SplitIntoMessages(rows)) {
    v1::LoadRequest::Rows& message = *messages_->emplace_back().mutable_rows();
    message.set_target(static_cast<std::uint32_t>(target));
    wire::Encode(rows, range, *message.mutable_batch());
  }
}

EncodedBatch::EncodedBatch(EncodedBatch&&) noexcept = default;
EncodedBatch& EncodedBatch::operator=(EncodedBatch&&) noexcept = default;
EncodedBatch::~EncodedBatch() = default;

struct LoadStream::State
    : transport::StreamingCall<grpc::ClientReaderWriter<v1::LoadRequest, v1::LoadResponse>> {
  using StreamingCall::StreamingCall;

  void Write(const v1::LoadRequest& request) {
    if (!finished() && stream->Write(request)) {
      return;
    }
    for (v1::LoadResponse unread; Read(unread);) {
    }
    Fail(ErrorCode::kInvalidArgument, "The load has already been committed.");
  }

  v1::LoadResponse Ask(const v1::LoadRequest& request) {
    Write(request);
    v1::LoadResponse response;
    Require(Read(response), "the server answers each step of a load");
    return response;
  }

  bool already_loaded = false;
  std::vector<TableDescription> tables;
};

LoadStream Client::BeginLoad(const LoadRequest& request, const CallOptions& options) const {
  v1::LoadRequest begin;
  wire::Encode(request, *begin.mutable_begin());
  auto state = std::make_unique<LoadStream::State>(transport::RouteToPrimary(connection_, options));
  state->stream = state->stub().Load(state->context());
  const v1::LoadResponse response = state->Ask(begin);
  state->already_loaded = response.accepted().already_loaded();
  for (const v1::Table& table : response.accepted().tables()) {
    state->tables.push_back(wire::Decode(table));
  }
  return LoadStream(std::move(state));
}

LoadStream::LoadStream(std::unique_ptr<State> state) : state_(std::move(state)) {}
LoadStream::LoadStream(LoadStream&&) noexcept = default;
LoadStream& LoadStream::operator=(LoadStream&&) noexcept = default;
LoadStream::~LoadStream() = default;

bool LoadStream::already_loaded() const { return state_->already_loaded; }
const std::vector<TableDescription>& LoadStream::tables() const { return state_->tables; }

void LoadStream::Send(const EncodedBatch& batch) {
  if (already_loaded()) {
    return;
  }
  for (const v1::LoadRequest& message : *batch.messages_) {
    state_->Write(message);
  }
}

LoadReport LoadStream::Commit() {
  v1::LoadRequest commit;
  commit.mutable_commit();
  v1::LoadResponse response = state_->Ask(commit);
  LoadReport report = wire::Decode(response.report());
  Require(!state_->Read(response), "a load ends with its report");
  return report;
}

}  // namespace orrery
