// The input is all that a PostgreSQL client sends. It arrives in small pieces, and the client may
// only read, so that no input changes what the next one meets.

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <future>
#include <string>

#include "server/admission/gate.h"
#include "server/postgres/connection.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sample_folder.h"

namespace orrery {
namespace {

constexpr std::size_t kPieceBytes = 61;
constexpr std::size_t kMaxAnswerBytes = std::size_t{1} << 20;
/// For the password "secret".
constexpr std::string_view kTokenLine =
    "fuzz read sha256:2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b\n";

AccessOptions AccessIn(const std::filesystem::path& folder) {
  const std::filesystem::path tokens = folder / "tokens";
  std::ofstream(tokens) << kTokenLine;
  return {.tokens = tokens};
}

struct Server {
  Server() { spdlog::set_level(spdlog::level::err); }

  const SampleFolder folder;
  Engine engine{folder.options()};
  const Authenticator authenticator{AccessIn(folder.path())};
  Metrics metrics;
  Gate gate{{}, authenticator, engine, metrics, [](std::string_view) {}};
  postgres::Service service{{.asks_for_password = true}, engine, gate};
};

/// Reads until the server closes, or has had enough time. Closing cancels what it still runs.
std::string ReadAnswers(int socket) {
  const timeval patience{.tv_sec = 2};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  std::string answers;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; answers.size() < kMaxAnswerBytes &&
                          (count = recv(socket, piece.data(), piece.size(), 0)) > 0;) {
    answers.append(piece.data(), count);
  }
  shutdown(socket, SHUT_RDWR);
  return answers;
}

}  // namespace

void Fuzz(std::string_view input) {
  static Server server;
  int ends[2];
  Require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "there are sockets");
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  std::future<std::string> answers = std::async(std::launch::async, ReadAnswers, ends[1]);
  {
    const auto connection =
        postgres::MakeConnection(ends[0], server.service, postgres::Welcome::kServed);
    for (std::size_t sent = 0; sent < input.size(); sent += kPieceBytes) {
      const std::string_view piece = input.substr(sent, kPieceBytes);
      if (send(ends[1], piece.data(), piece.size(), MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ||
          connection->Serve().need == Reactor::Need::kNothingMore) {
        break;
      }
    }
    connection->End(Reactor::Ending::kDone);
  }
  using namespace std::string_view_literals;
  const bool is_sound = answers.get().find("ERROR\0CXX000"sv) == std::string::npos;
  close(ends[1]);
  Require(is_sound, "no input meets an internal error");
  Require(server.service.memory.used_bytes() == 0, "a closed connection holds no memory");
}

}  // namespace orrery
