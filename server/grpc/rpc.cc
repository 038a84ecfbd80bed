#include "server/grpc/rpc.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <grpc/grpc.h>
#include <grpcpp/grpcpp.h>
#include <chrono>
#include <optional>
#include <vector>
#include "proto/types/sql_states.h"
#include "proto/wire/status.h"
#include "server/grpc/credentials.h"
#include "storage/replication/replication.h"

namespace orrery {
namespace {

Cancellation::Clock::time_point DeadlineOf(const grpc::ServerContext& context) {
  constexpr std::chrono::years kNever(10);
  const auto left = context.deadline() - std::chrono::system_clock::now();
  return left > kNever ? Cancellation::Clock::time_point::max() : Cancellation::Clock::now() + left;
}

void AwaitCommitOfHeader(const grpc::ServerContext& context, const Replication& replication,
                         Request& request) {
  const auto& headers = context.client_metadata();
  if (const auto header = headers.find({kMinCommitHeader.data(), kMinCommitHeader.size()});
      header != headers.end() && !header->second.empty()) {
    replication.AwaitCommit(CommitPosition::Parse({header->second.data(), header->second.size()}),
                            request.activity().cancellation());
  }
}

class RpcPeer final : public Peer {
 public:
  RpcPeer(const Gate& gate, grpc::ServerContext& context, std::string_view address)
      : gate_(gate), context_(context), address_(address) {}

  [[nodiscard]] bool HasGone() const override { return context_.IsCancelled(); }
  [[nodiscard]] bool WasCutOff() const override {
    return grpc_call_failed_before_recv_message(context_.c_call()) != 0;
  }
  void Disconnect() override { context_.TryCancel(); }
  /// Cancelling does not end a write that waits for room in the socket.
  void Sever() override { gate_.Sever(address_); }

 private:
  const Gate& gate_;
  grpc::ServerContext& context_;
  std::string_view address_;
};

}  // namespace

grpc::Status ServeRpc(Gate& gate, grpc::ServerContext& context, const RequestPolicy& policy,
                      const std::function<void(Request&)>& body) {
  // All the clients of a Unix socket have one address.
  const std::string address = context.peer();
  RpcPeer peer(gate, context, address);
  const Replication& replication = gate.engine().replication();
  const std::optional<Error> error =
      gate.Serve({policy,
                  CredentialsOf(context),
                  {.connection = address.starts_with("ipv") ? address : ""},
                  DeadlineOf(context)},
                 peer, [&](Request& request) {
                   AwaitCommitOfHeader(context, replication, request);
                   body(request);
                 });
  if (!error) {
    context.AddTrailingMetadata("orrery-commit", replication.last_commit().ToString());
    return grpc::Status::OK;
  }
  if (sqlstate::Is(*error, sqlstate::kReadOnlyTransaction) && !replication.primary().empty()) {
    context.AddTrailingMetadata("orrery-primary", replication.chain().origin);
  }
  return wire::ToStatus(*error, context);
}

void TakeTransactionId(std::string_view sent, Session& session) {
  session.keeps_transaction_id = true;
  session.transaction_id = sent == kNoTransaction ? "" : sent;
}

std::string TransactionIdToSend(const Session& session) {
  return session.transaction_id.empty() ? std::string(kNoTransaction) : session.transaction_id;
}

// The state is the id, and then each setting's name and value, with zero bytes between, in base 64.
void TakeSessionState(std::string_view sent, Session& session) {
  session.keeps_state = true;
  if (sent == kNewSession) {
    return;
  }
  std::string bytes;
  const bool is_decoded = absl::WebSafeBase64Unescape({sent.data(), sent.size()}, &bytes);
  const std::vector<std::string> fields = absl::StrSplit(bytes, '\0');
  if (!is_decoded || fields.size() % 2 == 0) {
    Fail(ErrorCode::kInvalidArgument, "Send {} as the server last gave it, or as {}.",
         kSessionHeader, kNewSession);
  }
  session.temporary_id = fields[0];
  for (std::size_t name = 1; name < fields.size(); name += 2) {
    session.settings.Set(fields[name], fields[name + 1]);
  }
}

std::string SessionStateToSend(const Session& session) {
  std::string bytes = session.temporary_id;
  for (const auto& [name, value] : session.settings.values()) {
    bytes += fmt::format("{0}{1}{0}{2}", '\0', name, value);
  }
  return bytes.empty() ? std::string(kNewSession) : absl::WebSafeBase64Escape(bytes);
}

}  // namespace orrery
