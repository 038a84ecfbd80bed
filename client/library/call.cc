#include "client/library/call.h"

#include <absl/strings/escaping.h>
#include <grpcpp/grpcpp.h>

#include <utility>

#include "proto/wire/channel.h"
#include "proto/wire/status.h"

namespace orrery::transport {
namespace {

std::optional<std::string> TrailerOf(const grpc::ClientContext& context, const char* name) {
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto found = trailers.find(name);
  if (found == trailers.end()) {
    return std::nullopt;
  }
  return std::string(found->second.begin(), found->second.end());
}

}  // namespace

bool EchoedHeader::is_none() const { return value() == kNone; }

std::string EchoedHeader::value() const {
  const MutexLock lock(mutex_);
  return value_;
}

void EchoedHeader::AddTo(grpc::ClientContext& context) const {
  context.AddMetadata(name_, value());
}

void EchoedHeader::TakeFrom(const grpc::ClientContext& context) {
  if (std::optional<std::string> sent = TrailerOf(context, name_)) {
    const MutexLock lock(mutex_);
    value_ = *std::move(sent);
  }
}

std::optional<std::size_t> SessionHeaders::home() const {
  // The state starts with the id of the temporary tables, which a zero byte ends.
  std::string bytes;
  const bool has_tables = !state.is_none() && absl::WebSafeBase64Unescape(state.value(), &bytes) &&
                          !bytes.starts_with('\0');
  return has_tables || !transaction.is_none() ? std::optional(home_.load()) : std::nullopt;
}

void SessionHeaders::TakeFrom(const grpc::ClientContext& context, std::size_t server) {
  if (!home()) {
    home_ = server;
  }
  transaction.TakeFrom(context);
  state.TakeFrom(context);
}

Connection::Connection(const ClientOptions& options)
    : token(options.token), reads(options.reads), servers(std::make_shared<Servers>(options)) {
  wire::CheckToken(token);
}

Call::Call(Route route)
    : route_(std::move(route)), on_stop_(route_.stop, [this] { context_.TryCancel(); }) {
  const Connection& connection = *route_.connection;
  context_.set_deadline(route_.deadline);
  if (!connection.token.empty()) {
    context_.AddMetadata("authorization", "Bearer " + connection.token);
  }
  if (!route_.min_commit.empty()) {
    context_.AddMetadata("orrery-min-commit", route_.min_commit);
  }
  if (connection.session) {
    connection.session->transaction.AddTo(context_);
    connection.session->state.AddTo(context_);
  }
}

void Call::Check(const grpc::Status& status) const {
  const Connection& connection = *route_.connection;
  if (connection.session) {
    connection.session->TakeFrom(context_, route_.server);
  }
  if (route_.may_write) {
    connection.servers->NoteCommit(TrailerOf(context_, "orrery-commit").value_or(""));
  }
  if (connection.servers->size() > 1 && TrailerOf(context_, "orrery-primary")) {
    Fail(ErrorCode::kUnavailable, "No primary was up, so nothing was written. {} says: {}",
         server().address, status.error_message());
  }
  switch (status.error_code()) {
    case grpc::OK:
      return;
    case grpc::UNAVAILABLE:
      Fail(ErrorCode::kUnavailable, "The server at {} is not available ({}).{}", server().address,
           status.error_message(),
           TrailerOf(context_, "orrery-error")
               ? ""
               : " Check that orreryd is running there, and whether it needs TLS.");
    case grpc::CANCELLED:
      Fail(ErrorCode::kCancelled, "The request was cancelled.");
    case grpc::DEADLINE_EXCEEDED:
      Fail(ErrorCode::kDeadlineExceeded, "The request ran past its deadline.");
    default:
      throw wire::ToError(status, context_);
  }
}

}  // namespace orrery::transport
