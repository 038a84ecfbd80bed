#pragma once

#include <memory>
#include <string>

#include "proto/orrery/v1/orrery.grpc.pb.h"
#include "runtime/cancellation.h"
#include "server/replica/follow_options.h"
#include "storage/replication/snapshot_copy.h"

namespace orrery {

/// One connection of a replica to its primary. Every call throws Error: kUnavailable if the primary
/// cannot be reached or falls silent, and kCancelled soon after `stop` is.
///
/// Thread safety: one thread at a time.
class PrimaryLink {
 public:
  /// Reads the token and the certificates. Another machine is reached by TLS, unless the network
  /// `is_trusted` and no option asks for it. Throws: kIo or kInvalidArgument.
  PrimaryLink(const FollowOptions& options, bool is_trusted, const Cancellation& stop);
  ~PrimaryLink();

  /// If `known_commit` is the primary's last, it waits a moment for the next.
  [[nodiscard]] v1::DescribeServerResponse Describe(const std::string& known_commit);
  void Fetch(const Holdings& held, const PieceSink& sink);

 private:
  class Watchdog;
  class Call;

  std::string token_;
  std::unique_ptr<v1::Orrery::Stub> stub_;
  std::unique_ptr<Watchdog> watchdog_;
};

}  // namespace orrery
