#include "client/cli/private_daemon.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "proto/types/error.h"

namespace orrery::cli {
namespace {

// A signal handler can reach only globals.
std::string socket_folder;
std::string socket_path;

void RemoveSocket() {
  unlink(socket_path.c_str());
  rmdir(socket_folder.c_str());
}

void MakeSocketFolder() {
  socket_folder = std::filesystem::temp_directory_path() / "orrery-XXXXXX";
  if (mkdtemp(socket_folder.data()) == nullptr) {
    Fail(ErrorCode::kIo, "Cannot create {}: {}.", socket_folder, std::strerror(errno));
  }
  socket_path = socket_folder + "/socket";
  struct sigaction action{};
  action.sa_flags = SA_RESETHAND;
  action.sa_handler = [](int number) {
    RemoveSocket();
    raise(number);
  };
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that nohup or a shell has switched off stays off.
    if (std::signal(number, SIG_IGN) != SIG_IGN) {
      sigaction(number, &action, nullptr);
    }
  }
}

}  // namespace

PrivateDaemon::PrivateDaemon(const std::string& data, const std::vector<std::string>& flags) {
  MakeSocketFolder();
  address_ = "unix:" + socket_path;
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("orreryd");
  std::vector<std::string> words = {program, "--private", "--data=" + data, "--listen=" + address_};
  words.insert(words.end(), flags.begin(), flags.end());
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) {
    arguments[i] = words[i].data();
  }

  std::array<int, 2> ends{};
  Require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "sockets are free");
  lifeline_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const int error =
      posix_spawn(&process_, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::array<char, 16> ready{};
  if (error != 0 || read(lifeline_, ready.data(), ready.size()) <= 0) {
    Stop();
    if (error != 0) {
      Fail(ErrorCode::kUnavailable, "Cannot run {}: {}.", program, std::strerror(error));
    }
    Fail(ErrorCode::kUnavailable, "The private server for {} did not start.", data);
  }
}

void PrivateDaemon::Stop() {
  close(lifeline_);
  // Waiting frees the data folder for the next command.
  while (process_ != 0 && waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
  }
  RemoveSocket();
}

}  // namespace orrery::cli
