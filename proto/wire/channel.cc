#include "proto/wire/channel.h"

#include <absl/strings/ascii.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <array>

#include "proto/types/error.h"
#include "proto/wire/batches.h"

namespace orrery::wire {
namespace {

/// A service should notice a restarted server within a second, not after minutes of back-off.
constexpr int kMaxReconnectDelayMs = 1000;

bool IsThisMachine(const std::string& address) {
  const std::string lower = absl::AsciiStrToLower(address);
  return std::ranges::any_of(std::array{"127.", "localhost:", "[::1]", "0.0.0.0"},
                             [&](const char* here) { return lower.starts_with(here); });
}

}  // namespace

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address,
                                           const std::optional<grpc::SslCredentialsOptions>& tls) {
  if (tls && tls->pem_cert_chain.empty() != tls->pem_private_key.empty()) {
    Fail(ErrorCode::kInvalidArgument, "Mutual TLS needs both a certificate and its private key.");
  }
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kMaxReconnectDelayMs);
  // Retries would keep a copy of what a load sends.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // The environment's proxy would read a token that travels without TLS, and has another loopback.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, tls && !IsThisMachine(address) ? 1 : 0);
  return grpc::CreateCustomChannel(
      address, tls ? grpc::SslCredentials(*tls) : grpc::InsecureChannelCredentials(), arguments);
}

void CheckToken(const std::string& token) {
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    Fail(ErrorCode::kInvalidArgument, "A token is printable ASCII, without spaces or line ends.");
  }
}

}  // namespace orrery::wire
