#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>

#include <string_view>

#include "proto/types/error.h"

namespace orrery::wire {

/// The code's name in the `orrery-error` trailer, in logs and in metrics, such as `bad_value`.
[[nodiscard]] std::string_view ErrorName(ErrorCode code);

/// Adds trailers to `context` for what a status cannot say.
[[nodiscard]] grpc::Status ToStatus(const Error& error, grpc::ServerContext& context);

/// Requires: the call of `context` has finished, with `status`, which is not OK.
[[nodiscard]] Error ToError(const grpc::Status& status, const grpc::ClientContext& context);

}  // namespace orrery::wire
