#include "client/library/call.h"

#include <absl/strings/ascii.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "proto/wire/batches.h"
#include "proto/wire/status.h"

namespace orrery::transport {
namespace {

/// A service should notice a restarted server within a second, not after minutes of back-off.
constexpr int kMaxReconnectDelayMs = 1000;

std::shared_ptr<grpc::ChannelCredentials> Credentials(const std::optional<TlsOptions>& tls) {
  if (!tls) {
    return grpc::InsecureChannelCredentials();
  }
  if (tls->certificate.empty() != tls->private_key.empty()) {
    Fail(ErrorCode::kInvalidArgument, "Mutual TLS needs both a certificate and its private key.");
  }
  return grpc::SslCredentials({tls->root_certificates, tls->private_key, tls->certificate});
}

/// The environment's proxy would read a token that travels without TLS, and has another loopback.
bool MayUseProxy(const ClientOptions& options) {
  const std::string address = absl::AsciiStrToLower(options.address);
  return options.tls &&
         !std::ranges::any_of(std::array{"127.", "localhost:", "[::1]", "0.0.0.0"},
                              [&](const char* here) { return address.starts_with(here); });
}

}  // namespace

bool EchoedHeader::is_none() const {
  const std::lock_guard lock(mutex_);
  return value_ == kNone;
}

void EchoedHeader::AddTo(grpc::ClientContext& context) const {
  const std::lock_guard lock(mutex_);
  context.AddMetadata(name_, value_);
}

void EchoedHeader::TakeFrom(const grpc::ClientContext& context) {
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto found = trailers.find(name_); found != trailers.end()) {
    const std::lock_guard lock(mutex_);
    value_.assign(found->second.begin(), found->second.end());
  }
}

Connection::Connection(const ClientOptions& options)
    : address(options.address), token(options.token) {
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    Fail(ErrorCode::kInvalidArgument, "A token is printable ASCII, without spaces or line ends.");
  }
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(wire::kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kMaxReconnectDelayMs);
  // Retries would keep a copy of what a load sends.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, MayUseProxy(options) ? 1 : 0);
  stub =
      v1::Orrery::NewStub(grpc::CreateCustomChannel(address, Credentials(options.tls), arguments));
}

Call::Call(std::shared_ptr<const Connection> connection, const CallOptions& options)
    : connection_(std::move(connection)), on_stop_(options.stop, [this] { context_.TryCancel(); }) {
  if (options.timeout) {
    context_.set_deadline(std::chrono::system_clock::now() + *options.timeout);
  }
  if (!connection_->token.empty()) {
    context_.AddMetadata("authorization", "Bearer " + connection_->token);
  }
  if (connection_->session) {
    connection_->session->transaction.AddTo(context_);
    connection_->session->state.AddTo(context_);
  }
}

void Call::Check(const grpc::Status& status) const {
  if (connection_->session) {
    connection_->session->transaction.TakeFrom(context_);
    connection_->session->state.TakeFrom(context_);
  }
  switch (status.error_code()) {
    case grpc::OK:
      return;
    case grpc::UNAVAILABLE:
      Fail(ErrorCode::kUnavailable,
           "The server at {} is not available ({}). Check that orreryd is running there, and "
           "whether it needs TLS.",
           connection_->address, status.error_message());
    case grpc::CANCELLED:
      Fail(ErrorCode::kCancelled, "The request was cancelled.");
    case grpc::DEADLINE_EXCEEDED:
      Fail(ErrorCode::kDeadlineExceeded, "The request ran past its deadline.");
    default:
      throw wire::ToError(status, context_);
  }
}

}  // namespace orrery::transport
