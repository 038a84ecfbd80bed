#include "client/library/routing.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "proto/types/error.h"

namespace orrery::transport {
namespace {

constexpr std::chrono::seconds kProbeTimeout(3);

std::string_view WithoutLeadingComments(std::string_view sql) {
  int depth = 0;
  while (!sql.empty()) {
    if (sql.starts_with("/*") || (depth > 0 && sql.starts_with("*/"))) {
      depth += sql.front() == '/' ? 1 : -1;
      sql.remove_prefix(2);
    } else if (depth == 0 && sql.starts_with("--")) {
      sql.remove_prefix(std::min(sql.find_first_of("\r\n"), sql.size()));
    } else if (depth > 0 || absl::ascii_isspace(sql.front()) || sql.front() == '(') {
      sql.remove_prefix(1);
    } else {
      break;
    }
  }
  return sql;
}

/// Removes the next run of letters from `text`. Digits part words, as in `SELECT 1into t`.
std::string TakeWord(std::string_view& text) {
  const auto is_letter = [](char c) { return absl::ascii_isalpha(c) || c == '_'; };
  const auto* const first = std::ranges::find_if(text, is_letter);
  const auto* const last = std::find_if_not(first, text.end(), is_letter);
  text = {last, text.end()};
  return absl::AsciiStrToLower(std::string(first, last));
}

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

v1::DescribeServerResponse Probe(Route route) {
  // A session's settings and losses are for the call itself to run into.
  const auto bare = std::make_shared<Connection>(*route.connection);
  bare->session = nullptr;
  route.connection = bare;
  route.deadline = std::min(route.deadline, std::chrono::system_clock::now() + kProbeTimeout);
  Call call(route);
  v1::DescribeServerResponse answer;
  call.Check(call.stub().DescribeServer(call.context(), {}, &answer));
  return answer;
}

/// One call's search for a server.
class Search {
 public:
  explicit Search(Route route) : route_(std::move(route)), servers_(*route_.connection->servers) {}

  [[nodiscard]] Route To(std::size_t server) const {
    Route route = route_;
    route.server = server;
    return route;
  }

  /// Nothing if the server is down, or does not get the wanted commit in time.
  std::optional<v1::DescribeServerResponse> Ask(std::size_t server) {
    Route probe = To(server);
    probe.may_write = false;
    try {
      v1::DescribeServerResponse answer = Probe(probe);
      servers_.NoteAnswer(server, route_.min_commit, answer);
      return answer;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kNotFound) {
        servers_.ForgetCommit(route_.min_commit);
      }
      if (error.code() == ErrorCode::kDeadlineExceeded &&
          std::chrono::system_clock::now() < route_.deadline) {
        NoteFailure(
            server,
            fmt::format("The server at {} did not answer{} within {} s.", servers_[server].address,
                        route_.min_commit.empty() ? "" : ", or catch up,", kProbeTimeout.count()));
      } else if (error.code() == ErrorCode::kUnavailable) {
        NoteFailure(server, error.what());
      } else if (WasCancelledByServer(error)) {
        NoteFailure(server,
                    fmt::format("The server at {} dropped the call.", servers_[server].address));
      } else {
        throw;
      }
      return std::nullopt;
    }
  }

  void NoteFailure(std::size_t server, std::string_view problem) {
    servers_.NoteFailure(server);
    problems_ += fmt::format("\n{}", problem);
  }

  void TryEach(const std::vector<std::size_t>& order,
               const std::function<void(const Route&)>& attempt) {
    for (const std::size_t server : order) {
      if (!servers_.IsFresh(server, route_.min_commit) && !Ask(server)) {
        continue;
      }
      try {
        attempt(To(server));
        return;
      } catch (const Error& error) {
        if (error.code() == ErrorCode::kUnavailable) {
          NoteFailure(server, error.what());
        } else if (!WasCancelledByServer(error) || Ask(server)) {
          throw;
        }
      }
    }
    Fail(ErrorCode::kUnavailable, "No server can answer.{}", problems_);
  }

  std::size_t FindPrimary(bool accepts_replica) {
    std::optional<std::size_t> replica;
    for (const std::size_t server : servers_.InOrder(servers_.last_known_primary())) {
      const auto answer = Ask(server);
      if (answer && answer->primary().empty()) {
        return server;
      }
      if (answer) {
        replica = replica.value_or(server);
        problems_ += fmt::format("\nThe server at {} is a replica of {}.", servers_[server].address,
                                 answer->primary());
      }
    }
    if (!replica || !accepts_replica) {
      Fail(ErrorCode::kUnavailable, "No primary is up, so nothing was sent.{}", problems_);
    }
    return *replica;
  }

 private:
  /// By an admin, or by gRPC itself as the server shuts down. Only a server that answers again is
  /// up.
  [[nodiscard]] bool WasCancelledByServer(const Error& error) const {
    return error.code() == ErrorCode::kCancelled && !route_.stop.stop_requested();
  }

  Route route_;
  Servers& servers_;
  std::string problems_;
};

}  // namespace

Purpose PurposeOf(std::string_view sql) {
  sql = WithoutLeadingComments(sql);
  const std::string first = TakeWord(sql);
  if (IsOneOf(first, {"rollback", "abort", "discard"})) {
    return Purpose::kLetGo;
  }
  if (!IsOneOf(first, {"select", "with", "values", "table", "show", "explain"})) {
    return Purpose::kStatement;
  }
  while (!sql.empty()) {
    if (IsOneOf(TakeWord(sql), {"into", "update", "delete", "create", "refresh", "execute",
                                "pg_cancel_backend", "pg_terminate_backend"})) {
      return Purpose::kStatement;
    }
  }
  return Purpose::kRead;
}

void Send(const std::shared_ptr<const Connection>& connection, Purpose purpose,
          const CallOptions& options, const std::function<void(const Route&)>& attempt) {
  const Servers& servers = *connection->servers;
  Route route{.connection = connection,
              .stop = options.stop,
              .min_commit = options.min_commit,
              .may_write = purpose == Purpose::kStatement || purpose == Purpose::kWrite};
  if (options.timeout) {
    route.deadline = std::chrono::system_clock::now() + *options.timeout;
  }
  if (!std::ranges::all_of(route.min_commit, absl::ascii_isgraph)) {
    Fail(ErrorCode::kInvalidArgument, "Give min_commit as Client::last_commit returned it.");
  }
  const std::optional<std::size_t> home =
      connection->session ? connection->session->home() : std::nullopt;
  if (servers.size() == 1 || (home && purpose != Purpose::kLetGo)) {
    route.server = home.value_or(0);
    attempt(route);
    return;
  }
  if (connection->reads != Reads::kAnyAge && purpose != Purpose::kLetGo) {
    route.min_commit = LaterCommit(route.min_commit, servers.own_commit());
  }
  Search search(route);
  const bool needs_primary = purpose == Purpose::kWrite || connection->reads == Reads::kPrimaryOnly;
  if (purpose == Purpose::kLetGo) {
    search.TryEach(servers.InOrder(home), attempt);
  } else if (purpose == Purpose::kRead && !needs_primary) {
    search.TryEach(servers.InOrder(), attempt);
  } else {
    attempt(search.To(search.FindPrimary(!needs_primary)));
  }
}

Route RouteToPrimary(const std::shared_ptr<const Connection>& connection,
                     const CallOptions& options) {
  Route found;
  Send(connection, Purpose::kWrite, options, [&](const Route& route) { found = route; });
  return found;
}

void FetchCommit(const Route& route) {
  if (route.may_write && route.connection->servers->size() > 1) {
    Probe(route);
  }
}

}  // namespace orrery::transport
