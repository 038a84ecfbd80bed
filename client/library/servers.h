#pragma once

// Internal to the library.

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/library/options.h"
#include "proto/orrery/v1/orrery.grpc.pb.h"
#include "runtime/mutex.h"

namespace orrery::transport {

struct Server {
  std::string address;
  std::unique_ptr<v1::Orrery::Stub> stub;
};

/// The servers of one client, and what it has learnt of them. A server is its position in the list.
///
/// Thread safety: safe.
class Servers {
 public:
  /// Throws: kInvalidArgument.
  explicit Servers(const ClientOptions& options);

  [[nodiscard]] std::size_t size() const { return servers_.size(); }
  [[nodiscard]] const Server& operator[](std::size_t server) const { return servers_[server]; }

  /// As they are listed, but with any `first` ahead, and those that have just failed last.
  [[nodiscard]] std::vector<std::size_t> InOrder(std::optional<std::size_t> first = {}) const;
  [[nodiscard]] std::size_t last_known_primary() const;

  /// Whether it has only just been found to be up, and to have `commit`.
  [[nodiscard]] bool IsFresh(std::size_t server, const std::string& commit) const;
  /// Throws: kInvalidArgument if it holds another database than the first that answered.
  void NoteAnswer(std::size_t server, const std::string& commit,
                  const v1::DescribeServerResponse& answer);
  void NoteFailure(std::size_t server);

  /// Empty until the client has written.
  [[nodiscard]] std::string own_commit() const;
  void NoteCommit(const std::string& commit);
  /// Does nothing unless it is `own_commit`.
  void ForgetCommit(const std::string& commit);

 private:
  using Clock = std::chrono::steady_clock;

  struct Health {
    Clock::time_point fresh_until;
    Clock::time_point avoided_until;
    std::string has_commit;
  };

  std::vector<Server> servers_;
  mutable Mutex mutex_;
  std::vector<Health> health_ ABSL_GUARDED_BY(mutex_);
  std::size_t primary_ ABSL_GUARDED_BY(mutex_) = 0;
  std::string database_id_ ABSL_GUARDED_BY(mutex_);
  std::string own_commit_ ABSL_GUARDED_BY(mutex_);
};

/// Either may be empty, for none.
[[nodiscard]] std::string LaterCommit(const std::string& left, const std::string& right);

}  // namespace orrery::transport
