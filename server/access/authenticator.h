#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/system/activity.h"
#include "server/access/access_options.h"
#include "server/access/token_file.h"

namespace grpc {
class ServerContext;
class ServerCredentials;
}  // namespace grpc

namespace orrery {

/// From the header `authorization`: a Bearer token, or the password of Basic. Empty if none.
[[nodiscard]] std::string PresentedToken(const grpc::ServerContext& context);

/// Says who is calling. With a token file that is the token's owner. Without one, every caller is
/// an admin, named by its client certificate if it has one.
///
/// Thread safety: safe.
class Authenticator {
 public:
  /// Reads and checks the files that `options` names. Throws: Error, naming the file.
  explicit Authenticator(const AccessOptions& options);

  [[nodiscard]] const std::shared_ptr<grpc::ServerCredentials>& transport() const {
    return transport_;
  }

  /// Throws: kUnauthenticated.
  [[nodiscard]] Caller Identify(const grpc::ServerContext& context) const;

  /// Reads the token file again, and logs the outcome.
  void Reload();

 private:
  std::shared_ptr<grpc::ServerCredentials> transport_;
  std::optional<TokenFile> tokens_;
  bool has_client_certificates_;
};

}  // namespace orrery
