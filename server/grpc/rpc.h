#pragma once

#include <grpcpp/server_context.h>
#include <functional>
#include <string>
#include <string_view>
#include "server/admission/gate.h"

namespace orrery {

/// Takes one RPC through the gate, and turns its error into a status. Its messages should be read
/// within `body`, so that a caller who is refused costs no memory.
grpc::Status ServeRpc(Gate& gate, grpc::ServerContext& context, const RequestPolicy& policy,
                      const std::function<void(Request&)>& body);

/// The one message of an RPC that does not stream its request.
template <typename Message, typename Stream>
[[nodiscard]] Message ReadMessage(Request& request, Stream& stream,
                                  ErrorCode if_missing = ErrorCode::kInvalidArgument) {
  Message message;
  if (!request.AwaitClient([&] { return stream.Read(&message); })) {
    Fail(if_missing, "The request's message is missing or malformed, or its text is not UTF-8.");
  }
  request.HoldMessage(message.ByteSizeLong());
  return message;
}

/// Names a commit that the call must see. Every gRPC service takes it.
inline constexpr std::string_view kMinCommitHeader = "orrery-min-commit";

/// In headers and cookies, what stands for no transaction.
inline constexpr std::string_view kNoTransaction = "none";
inline constexpr std::string_view kTransactionHeader = "orrery-transaction";

/// For a client that has sent one of those.
void TakeTransactionId(std::string_view sent, Session& session);
[[nodiscard]] std::string TransactionIdToSend(const Session& session);

/// The rest of a session, its settings and the id of its temporary tables, travels in the same way.
inline constexpr std::string_view kSessionHeader = "orrery-session";
inline constexpr std::string_view kNewSession = "none";

/// Throws: as `Settings::Set`, and kInvalidArgument for text that the server did not write.
void TakeSessionState(std::string_view sent, Session& session);
[[nodiscard]] std::string SessionStateToSend(const Session& session);

}  // namespace orrery
