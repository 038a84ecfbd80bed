#pragma once

#include <grpcpp/support/sync_stream.h>

#include <optional>

#include "engine/api/result.h"
#include "proto/orrery/v1/orrery.grpc.pb.h"
#include "server/admission/gate.h"

namespace orrery {

/// Streams results. It holds back one message, so that a small result travels as one packet with
/// its header and the call's status.
class ResultSender {
 public:
  ResultSender(Rpc& rpc, grpc::ServerWriter<v1::ExecuteResponse>& stream)
      : rpc_(rpc), stream_(stream) {}

  /// `zone` applies to timestamptz in plain rows.
  void Send(const Result& result, v1::ResultFormat format, absl::TimeZone zone);
  /// Must be the last thing that the call does.
  void Finish();

 private:
  v1::ExecuteResponse& NextMessage();

  Rpc& rpc_;
  grpc::ServerWriter<v1::ExecuteResponse>& stream_;
  std::optional<v1::ExecuteResponse> held_;
};

}  // namespace orrery
