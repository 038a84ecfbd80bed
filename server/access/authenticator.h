#pragma once

#include <optional>
#include <string>

#include "engine/system/session.h"
#include "server/access/access_options.h"
#include "server/access/token_file.h"

namespace orrery {

/// What a client has shown. Either may be empty.
struct Credentials {
  std::string token;
  /// From a certificate that the transport has verified.
  std::string certificate_name;
};

/// Says who is calling. With a token file that is the token's owner. Without one, every caller is
/// an admin, named by its client certificate if it has one.
///
/// Thread safety: safe.
class Authenticator {
 public:
  /// Reads and checks the token file. Throws: Error, naming the file.
  explicit Authenticator(const AccessOptions& options);

  /// Throws: kUnauthenticated.
  [[nodiscard]] Caller Identify(const Credentials& credentials) const;

  [[nodiscard]] bool IsLimitedToken(std::string_view name) const {
    return tokens_ && tokens_->HasLimited(name);
  }

  /// Reads the token file again, and logs the outcome.
  void Reload();

 private:
  std::optional<TokenFile> tokens_;
  bool has_client_certificates_;
};

}  // namespace orrery
