#pragma once

#include <csignal>
#include <mutex>
#include <stop_token>
#include <thread>

namespace orrery::cli {

/// While it lives, Ctrl-C requests a stop and interrupts system calls, instead of ending the
/// program. There is at most one at a time.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  /// The token that the next Ctrl-C stops.
  [[nodiscard]] std::stop_token NewToken();

 private:
  struct sigaction previous_{};
  std::mutex mutex_;
  std::stop_source current_;
  std::jthread watcher_;
};

}  // namespace orrery::cli
