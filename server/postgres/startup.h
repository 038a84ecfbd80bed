#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "server/postgres/client.h"
#include "server/postgres/service.h"

namespace orrery::postgres {

/// A connection's first messages: encryption, the version, settings and the password. Or else a
/// cancel request.
class Startup {
 public:
  Startup(Client& client, Service& service, Welcome welcome)
      : client_(client), service_(service), welcome_(welcome) {}

  enum class Progress { kGoesOn, kLoggedIn, kEnded };
  /// Throws: an Error that ends the connection.
  Progress Answer(const Message& message);

 private:
  void AnswerEncryptionRequest(bool& was_asked, const TlsContext* tls);
  Progress Introduce(std::int32_t version, MessageReader parameters);
  void LogIn();

  Client& client_;
  Service& service_;
  const Welcome welcome_;
  bool was_asked_for_tls_ = false;
  bool was_asked_for_gss_ = false;
  /// Checked only once the client is known.
  std::vector<std::pair<std::string, std::string>> parameters_;
};

}  // namespace orrery::postgres
