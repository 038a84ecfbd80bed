#include <absl/synchronization/mutex.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <thread>

#include "server/access/token_file.h"
#include "server/daemon/daemon.h"
#include "server/main/command_line.h"
#include "server/main/version.h"
#include "server/telemetry/request_log.h"

namespace orrery {
namespace {

/// Must come before any thread starts, so that only `sigwait` sees these.
sigset_t BlockSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, as on a full disk.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
    sigaddset(&signals, number);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

/// The usual soft limit of 1,024 is below what `--max-connections` allows.
void RaiseOpenFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// The client holds the other end of the pipe, which closes however the client ends.
void StopAtEndOfInput() {
  std::thread([] {
    for (char byte = 0; read(STDIN_FILENO, &byte, 1) > 0;) {
    }
    kill(getpid(), SIGTERM);
  }).detach();
}

int Run(ServeCommand command) {
  const sigset_t signals = BlockSignals();
  RaiseOpenFileLimit();
  if (command.is_private) {
    // The client prints the errors that it gets, and nobody is left to wait for when it has gone.
    command.log_level = "critical";
    command.daemon.shutdown_grace_seconds = 0;
  }
  StartLogging(command.log_level);
  spdlog::info("starting version={} threads={} memory_limit={}", kVersion, command.daemon.threads,
               command.daemon.memory_limit_bytes);
  Daemon daemon(command.daemon);
  spdlog::info("listening on {}", daemon.address());
  if (command.is_private) {
    std::puts("ready");
    std::fflush(stdout);
    StopAtEndOfInput();
  }
  // A terminal's Ctrl-C reaches a private daemon too, but is meant for its client.
  for (int number = 0; number != SIGTERM && (number != SIGINT || command.is_private);) {
    sigwait(&signals, &number);
    if (number == SIGHUP) {
      daemon.ReloadTokens();
    }
  }
  spdlog::info("shutting down");
  return 0;
}

int Run(const AddTokenCommand& command) {
  umask(S_IRWXG | S_IRWXO);
  std::puts(TokenFile::Add(command.file, command.name, command.role).c_str());
  return std::fflush(stdout) == 0 ? 0 : 1;
}

int Run(ExitCommand command) { return command.status; }

}  // namespace
}  // namespace orrery

int main(int argc, char** argv) {
  // Distributions leave this check on. It takes one global lock inside each of gRPC's own.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  try {
    return std::visit([](const auto& command) { return orrery::Run(command); },
                      orrery::ParseCommandLine(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "orreryd: %s\n", error.what());
    return 1;
  }
}
