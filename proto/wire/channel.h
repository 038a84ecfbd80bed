#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/security/credentials.h>

#include <memory>
#include <optional>
#include <string>

namespace orrery::wire {

/// A channel to a server, which connects at its first call. Without `tls` it is plain text.
/// Throws: kInvalidArgument for a certificate without its key, or a key without its certificate.
[[nodiscard]] std::shared_ptr<grpc::Channel> OpenChannel(
    const std::string& address, const std::optional<grpc::SslCredentialsOptions>& tls);

/// Throws: kInvalidArgument if no header could carry it.
void CheckToken(const std::string& token);

}  // namespace orrery::wire
