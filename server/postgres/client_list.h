#pragma once

#include <cstdint>
#include <unordered_map>

#include "engine/bind/backend_signal.h"
#include "runtime/mutex.h"

namespace orrery {
struct Caller;
}

namespace orrery::postgres {

struct Client;

/// The clients that have logged in, by process id, so that another connection can stop them.
///
/// Thread safety: safe.
class ClientList {
 public:
  /// Gives its session a process id, and returns the secret for a cancel request. The client
  /// lives, with the same caller, until `Remove`.
  [[nodiscard]] std::int32_t Add(Client& client);
  void Remove(const Client& client);

  /// Does nothing for a wrong secret.
  void Cancel(std::int32_t process_id, std::int32_t secret);
  /// False if there is no such client, or `sender` does not oversee it.
  bool Send(BackendSignal signal, std::int32_t process_id, const Caller& sender);

 private:
  struct Entry {
    Client* client;
    std::int32_t secret;
  };

  Mutex mutex_;
  std::unordered_map<std::int32_t, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::int32_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace orrery::postgres
