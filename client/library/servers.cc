#include "client/library/servers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>

#include "proto/types/error.h"
#include "proto/wire/channel.h"

namespace orrery::transport {
namespace {

/// A machine that vanishes closes no connection, so after a pause it is asked first.
constexpr std::chrono::seconds kFreshFor(1);
constexpr std::chrono::seconds kAvoidedFor(5);

std::vector<std::string> SplitAddresses(const std::string& list) {
  std::vector<std::string> addresses;
  for (const absl::string_view piece : absl::StrSplit(list, ',')) {
    const bool is_in_path = !addresses.empty() && addresses.back().starts_with("unix:") &&
                            piece.find(':') == piece.npos;
    if (is_in_path) {
      addresses.back() += "," + std::string(piece);
    } else {
      addresses.emplace_back(absl::StripAsciiWhitespace(piece));
    }
  }
  if (addresses.size() > 1 && std::ranges::any_of(addresses, &std::string::empty)) {
    Fail(ErrorCode::kInvalidArgument,
         "The list of servers \"{}\" has an empty address. Write HOST:PORT,HOST:PORT.", list);
  }
  return addresses;
}

std::uint64_t NumberOfCommit(const std::string& commit) {
  std::uint64_t number = 0;
  std::from_chars(commit.data(), commit.data() + commit.size(), number);
  return number;
}

}  // namespace

Servers::Servers(const ClientOptions& options) {
  std::optional<grpc::SslCredentialsOptions> tls;
  if (options.tls) {
    tls = {options.tls->root_certificates, options.tls->private_key, options.tls->certificate};
  }
  for (const std::string& address : SplitAddresses(options.address)) {
    servers_.push_back({address, v1::Orrery::NewStub(wire::OpenChannel(address, tls))});
  }
  health_.resize(servers_.size());
}

std::vector<std::size_t> Servers::InOrder(std::optional<std::size_t> first) const {
  std::vector<std::size_t> order;
  std::vector<std::size_t> avoided;
  if (first) {
    order.push_back(*first);
  }
  const MutexLock lock(mutex_);
  for (std::size_t server = 0; server < size(); ++server) {
    if (server != first) {
      (health_[server].avoided_until > Clock::now() ? avoided : order).push_back(server);
    }
  }
  order.insert(order.end(), avoided.begin(), avoided.end());
  return order;
}

std::size_t Servers::last_known_primary() const {
  const MutexLock lock(mutex_);
  return primary_;
}

bool Servers::IsFresh(std::size_t server, const std::string& commit) const {
  const MutexLock lock(mutex_);
  return health_[server].fresh_until > Clock::now() && health_[server].has_commit == commit;
}

void Servers::NoteAnswer(std::size_t server, const std::string& commit,
                         const v1::DescribeServerResponse& answer) {
  const MutexLock lock(mutex_);
  if (database_id_.empty()) {
    database_id_ = answer.database_id();
  }
  if (answer.database_id() != database_id_) {
    Fail(ErrorCode::kInvalidArgument,
         "The server at {} holds another database than the others. List only a primary and its "
         "replicas.",
         servers_[server].address);
  }
  health_[server] = {.fresh_until = Clock::now() + kFreshFor, .has_commit = commit};
  if (answer.primary().empty()) {
    primary_ = server;
  }
}

void Servers::NoteFailure(std::size_t server) {
  const MutexLock lock(mutex_);
  health_[server] = {.avoided_until = Clock::now() + kAvoidedFor};
}

std::string Servers::own_commit() const {
  const MutexLock lock(mutex_);
  return own_commit_;
}

void Servers::NoteCommit(const std::string& commit) {
  const MutexLock lock(mutex_);
  own_commit_ = LaterCommit(commit, own_commit_);
}

void Servers::ForgetCommit(const std::string& commit) {
  const MutexLock lock(mutex_);
  if (own_commit_ == commit) {
    own_commit_.clear();
  }
}

std::string LaterCommit(const std::string& left, const std::string& right) {
  return left.empty() || NumberOfCommit(left) < NumberOfCommit(right) ? right : left;
}

}  // namespace orrery::transport
